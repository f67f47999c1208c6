//! How reads and writes take effect on logical pages, in the order of their admission for each page.

use flashlane_base::reached;

use super::Unbuffered;
use super::accesses::{Hazard, Kind};
use crate::cache::{Backend, LINE_PAGES};
use crate::drive::Drive;

/// Marks the waiter of a read that fetches the old page for a partial write. The rest of it is the
/// low bits of that access's counter, which are all that the ring uses. Any other read's is its command.
const FOR_WRITE: u32 = 1 << 31;

impl Unbuffered<'_> {
    #[inline(always)]
    pub(super) fn start_read(&mut self, id: u32) {
        let Drive { interface, reserved, below: Backend { commands, ftl, flash }, .. } = self.0;
        // One part stands for the command's own arrival.
        let (run, now_ns, mut ended_parts) = (commands.records[id].run, interface.now_ns, 1);
        for (index, lpn) in (0..).zip(interface.addresses.lpns(run)) {
            match reserved.accesses.hazard(lpn, now_ns) {
                Hazard::Behind(_) => reserved.accesses.push(lpn, id, Kind::Read, now_ns),
                Hazard::Held => ended_parts += 1,
                Hazard::None => match ftl.locate(lpn) {
                    Some(at) => reserved.flash.read(at, run.sectors_of(index, 1)[0], id, flash),
                    None => {
                        interface.counters.unwritten_pages += 1;
                        ended_parts += 1;
                    }
                },
            }
        }
        commands.end_parts(id, ended_parts, flash);
    }

    #[inline(always)]
    pub(super) fn start_write(&mut self, id: u32) {
        let Drive { interface, reserved, below, .. } = self.0;
        let (command, first) = (&below.commands.records[id], reserved.accesses.next());
        for (index, lpn) in (0..).zip(interface.addresses.lpns(command.run)) {
            let is_whole =
                command.run.sectors == [0; 2] || command.run.sectors_of(index, 1)[0] == 0;
            let kind = if is_whole { Kind::Write } else { Kind::PartialWrite };
            reserved.accesses.push(lpn, id, kind, interface.now_ns);
        }
        if command.ready_ns > interface.now_ns {
            reserved.arriving.set(command.ready_ns, (id, first));
        } else {
            self.write_arrived(id, first);
        }
    }

    /// A write's data has crossed the link. Its accesses start at `first`.
    #[inline(always)]
    pub(super) fn write_arrived(&mut self, id: u32, first: u32) {
        let (pages, mut unwritten) = (self.0.below.commands.records[id].run.pages, [None; 2]);
        for index in 0..pages {
            let counter = first.wrapping_add(index);
            if !self.0.reserved.served.is_empty() {
                self.end_served_line(counter);
            }
            let access = &mut self.0.reserved.accesses[counter];
            access.obstacles -= 1;
            if access.obstacles > 0 {
            } else if access.kind == Kind::Write {
                self.write_page(counter);
            } else {
                unwritten[usize::from(index > 0)] = self.fetch_old_page(counter);
            }
        }
        if !self.0.reserved.served.is_empty() {
            self.end_served();
        }
        // An FTL's answer that a page holds nothing is heard only after the whole command.
        if unwritten != [None; 2] {
            unwritten.into_iter().flatten().for_each(|counter| self.write_fetched(counter));
        }
        let Backend { commands, flash, .. } = &mut self.0.below;
        commands.end_parts(id, 1, flash);
    }

    /// Starts a partial write. Returns its counter if the page has never been written.
    #[inline(never)]
    fn fetch_old_page(&mut self, counter: u32) -> Option<u32> {
        let Drive { interface, reserved, below, .. } = self.0;
        if reserved.accesses.is_held(counter, interface.now_ns) {
            self.write_page(counter);
            return None;
        }
        let Some(at) = below.ftl.locate(reserved.accesses.lpn(counter)) else {
            return Some(counter);
        };
        reserved.flash.read(at, 0, FOR_WRITE | counter, &below.flash);
        None
    }

    #[inline(always)]
    pub(super) fn end_read(&mut self, waiter: u32) {
        if waiter & FOR_WRITE != 0 {
            return self.write_fetched(waiter);
        }
        let Backend { commands, flash, .. } = &mut self.0.below;
        commands.end_parts(waiter, 1, flash);
    }

    #[inline(never)]
    fn write_fetched(&mut self, counter: u32) {
        self.write_page(counter);
        self.end_served();
    }

    /// The cache serves the reads that wait for a write line by line, which decides their turns on the link.
    #[cold]
    fn end_served_line(&mut self, counter: u32) {
        if self.0.reserved.accesses.lpn(counter).0.is_multiple_of(LINE_PAGES) {
            self.end_served();
        }
    }

    #[inline(never)]
    fn end_served(&mut self) {
        let Drive { reserved, below: Backend { commands, flash, .. }, .. } = self.0;
        reserved.served.sort_unstable_by_key(|&id| commands.records[id].number);
        reserved.served.drain(..).for_each(|id| commands.end_parts(id, 1, flash));
    }

    /// Sends a page to the flash. From now on the controller has its newest data.
    #[inline(always)]
    fn write_page(&mut self, counter: u32) {
        let Drive { reserved, below, .. } = self.0;
        reserved.flash.write(reserved.accesses.lpn(counter), counter, &below.flash);
        let access = &mut reserved.accesses[counter];
        access.has_acted = true;
        if access.to_successor != 0 {
            self.release_successors(counter);
        }
    }

    /// Lets the accesses that wait behind a write take effect. Its data serves their reads.
    #[inline(never)]
    fn release_successors(&mut self, mut counter: u32) {
        let Drive { reserved, below: Backend { flash, .. }, .. } = self.0;
        while let step @ 1.. = reserved.accesses[counter].to_successor {
            reached("an access waits behind a write to its page");
            counter = counter.wrapping_add(step);
            let access = &mut reserved.accesses[counter];
            access.obstacles -= 1;
            if access.obstacles > 0 {
                return;
            }
            access.has_acted = true;
            match access.kind {
                Kind::Read => reserved.served.push(reserved.accesses.end_at(counter, 0)),
                _ => reserved.flash.write(reserved.accesses.lpn(counter), counter, flash),
            }
        }
    }
}
