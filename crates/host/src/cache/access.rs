//! How commands take effect on logical pages, in order for each page.

use flashlane_base::store::{List, Timers, ones};
use flashlane_base::{Lpn, reached};
use flashlane_flash::{Data, Ended, HostRead, HostWrite, Outcome, Wait};
use flashlane_workload::Op;

use super::lines::{Extent, LINE_PAGES};
use super::state::{Access, Backend, Cache, Kind};
use crate::command::{Command, Waiter};

impl Cache {
    /// Gives a command that has started its place in the order of each page.
    #[inline(always)]
    pub(crate) fn admit(&mut self, id: u32, below: &mut Backend) {
        let Command { op, run, ready_ns, .. } = below.commands.records[id];
        if !below.flash.probes().is_empty() {
            self.show_admission(id, below);
        }
        // A command that meets no other needs no place, if it takes effect before a later one can.
        let may_go_alone = op == Op::Read
            || op == Op::Write && run.sectors == [0; 2] && ready_ns <= below.flash.now_ns();
        let mut needs_place = !may_go_alone;
        if may_go_alone && !self.lines.table.is_empty() {
            self.for_each_extent(
                run,
                false,
                #[inline(always)]
                |cache, _, extent| {
                    let line = cache.lines.find(extent);
                    needs_place |= line
                        .is_some_and(|line| cache.lines.table[line].touched & extent.mask() != 0);
                },
            );
        }
        if needs_place {
            self.order(id, false, below);
        }
    }

    /// Gives a place to each read that a write or trim which leaves the controller at this time could pass.
    #[inline(always)]
    pub(crate) fn order_reads_from(
        &mut self,
        exit_ns: u64,
        arriving: &Timers<u32>,
        below: &mut Backend,
    ) {
        for (_, id) in arriving.latest_first().take_while(|&(ready_ns, _)| ready_ns >= exit_ns) {
            let read = &mut below.commands.records[id];
            if std::mem::replace(&mut read.is_guarded, true) {
                return;
            } else if !read.is_ordered {
                self.order(id, true, below);
            }
        }
    }

    /// A read that is ordered late met nothing when it was admitted, so it `is_first` on its pages.
    #[inline(never)]
    pub(super) fn order(&mut self, id: u32, is_first: bool, below: &mut Backend) {
        let command = &mut below.commands.records[id];
        command.is_ordered = true;
        let Command { op, run, .. } = *command;
        self.for_each_extent(
            run,
            op == Op::Write,
            #[inline(always)]
            |cache, index, extent| {
                let kind = match op {
                    Op::Read => Kind::Read,
                    Op::Trim => Kind::Trim,
                    _ if run.sectors_of(index, extent.pages) == [0; 2] => Kind::Write,
                    _ => Kind::PartialWrite,
                };
                let first_index = index.wrapping_sub((extent.lpn.0 % LINE_PAGES) as u32);
                let line = cache.lines.find_or_insert(extent);
                cache.add_access(
                    line,
                    Access {
                        command: id,
                        first_index,
                        waiting: extent.mask(),
                        kind,
                        ..Access::default()
                    },
                    is_first,
                );
            },
        );
    }

    #[inline(always)]
    pub(super) fn add_access(&mut self, line: u32, access: Access, is_first: bool) {
        let (line, id) = (&mut self.lines.table[line], self.accesses.insert(access));
        line.touched |= access.waiting;
        match is_first {
            true => self.accesses.push_front(&mut line.accesses, id),
            false => self.accesses.push(&mut line.accesses, id),
        }
    }

    #[cold]
    fn show_admission(&self, id: u32, below: &mut Backend) {
        let Command { number, op, run, .. } = below.commands.records[id];
        for (index, lpn) in (0..).zip(self.addresses.lpns(run)) {
            let is_read = op == Op::Read || op == Op::Write && run.sectors_of(index, 1) != [0; 2];
            let reader = is_read.then(|| Waiter::Page { command: id, index }.tag());
            let data = Data::written_by(number).plus(index);
            below.flash.probes().tell(|probe| probe.page_admitted(reader, op, lpn, data));
        }
    }

    /// A command has left the controller and the link, and goes as far as it can.
    #[inline(always)]
    pub(crate) fn arrive(&mut self, id: u32, below: &mut Backend) {
        let Command { op, run, is_ordered, .. } = below.commands.records[id];
        if is_ordered {
            self.arrive_in_order(id, below);
        } else if op == Op::Read {
            self.for_each_extent(
                run,
                false,
                #[inline(always)]
                |cache, index, extent| cache.read_below(id, index, extent, below),
            );
        } else {
            self.for_each_extent(
                run,
                false,
                #[inline(always)]
                |cache, index, extent| {
                    let line = cache.lines.find_or_insert(extent);
                    cache.write(id, index, line, extent, below);
                },
            );
            self.advance_stirred(below);
        }
    }

    #[inline(never)]
    fn arrive_in_order(&mut self, id: u32, below: &mut Backend) {
        let Command { op, run, .. } = below.commands.records[id];
        self.for_each_extent(
            run,
            false,
            #[inline(always)]
            |cache, index, extent| {
                let first_index = index.wrapping_sub((extent.lpn.0 % LINE_PAGES) as u32);
                cache.arrive_in(id, first_index, extent.line(), below)
            },
        );
        if op == Op::Trim {
            self.resume_long_trim(id, below);
        }
        self.advance_stirred(below);
    }

    /// A request that wraps round a tiny drive comes to a line twice, with another `first_index`.
    #[inline(always)]
    pub(super) fn arrive_in(
        &mut self,
        command: u32,
        first_index: u32,
        key: Lpn,
        below: &mut Backend,
    ) {
        let Some(id) = self.lines.table.find(key) else { return };
        let line = &mut self.lines.table[id];
        // Most writes are alone in their line, and so have nothing to wait for.
        if let Some(only) = line.accesses.only()
            && let Access { kind: Kind::Write, is_ready: false, waiting, .. } = self.accesses[only]
            && (self.accesses[only].command, self.accesses[only].first_index)
                == (command, first_index)
        {
            line.accesses = List::default();
            self.accesses.release(only);
            let (first, pages) = (waiting.trailing_zeros(), waiting.ilog2() + 1);
            let extent = Extent { lpn: Lpn(key.0 * LINE_PAGES) + first, pages: pages - first };
            return self.write(command, first_index.wrapping_add(first), id, extent, below);
        }
        let (mut rest, mut has_found) = (line.accesses, false);
        while let Some(access) = self.accesses.pop(&mut rest) {
            let access = &mut self.accesses[access];
            if (access.command, access.first_index) == (command, first_index) {
                line.ready += u32::from(!std::mem::replace(&mut access.is_ready, true));
                has_found = true;
            } else if has_found {
                break;
            }
        }
        self.advance(id, key, below);
    }

    #[inline(always)]
    pub(super) fn advance_stirred(&mut self, below: &mut Backend) {
        while let Some(key) = self.stirred.pop() {
            self.lines.table.find(key).inspect(|&id| self.advance(id, key, below));
        }
    }

    /// Lets each ready access of a line do what no earlier one holds up.
    #[inline(never)]
    fn advance(&mut self, line: u32, key: Lpn, below: &mut Backend) {
        let (mut rest, mut unseen) =
            (self.lines.table[line].accesses, self.lines.table[line].ready);
        let (mut blocked, mut before) = (0, None);
        while unseen > 0
            && let Some(id) = self.accesses.pop(&mut rest)
        {
            let access = self.accesses[id];
            if access.is_ready {
                unseen -= 1;
                self.perform(id, line, key, access.waiting & !blocked, below);
            }
            let Access { waiting, running, .. } = self.accesses[id];
            if waiting | running == 0 {
                let line = &mut self.lines.table[line];
                self.accesses.unlink(&mut line.accesses, before, id);
                self.accesses.release(id);
                line.ready -= 1;
            } else {
                (blocked, before) = (blocked | waiting | running, Some(id));
            }
        }
        self.lines.remove_if_unused(line);
    }

    /// Starts these pages of an access, as far as they can go.
    #[inline(always)]
    fn perform(&mut self, id: u32, line: u32, key: Lpn, mut pages: u64, below: &mut Backend) {
        let Access { command, first_index, mut kind, .. } = self.accesses[id];
        let index_of =
            |extent: Extent| first_index.wrapping_add((extent.lpn.0 % LINE_PAGES) as u32);
        if kind == Kind::Trim && pages != 0 {
            self.discard_dirty(line, key, pages, below);
            pages &= !self.lines.table[line].held;
        }
        let (held, ready_ns) =
            (self.lines.table[line].held, below.commands.records[command].ready_ns);
        self.accesses[id].waiting &= !pages;
        let runs = |set: u64| Extent::runs(key, pages & set);
        let tag = |extent| Waiter::Page { command, index: index_of(extent) }.tag();
        if !below.flash.probes().is_empty() && kind != Kind::MergedWrite {
            for lpn in runs(u64::MAX).flat_map(Extent::lpns) {
                below.flash.waited(tag(Extent::page(lpn)), ready_ns, Wait::Contention);
            }
        }
        if matches!(kind, Kind::Read | Kind::PartialWrite) {
            runs(!held)
                .for_each(|extent| self.read_below(command, index_of(extent), extent, below));
            for extent in runs(held) {
                self.count_reads(extent.pages, extent.pages);
                self.show_read(command, index_of(extent), extent, None, below);
                match kind {
                    Kind::Read => {
                        if self.read_cache.is_some() {
                            let tenant = below.commands.records[command].tenant;
                            self.note_dirty_hits(line, extent, tenant);
                        }
                        below.commands.end_pages(tag(extent), extent.pages, false, &mut below.flash)
                    }
                    _ => kind = Kind::MergedWrite,
                }
            }
        }
        match kind {
            Kind::Read => {}
            Kind::PartialWrite => self.accesses[id].running |= pages,
            Kind::Write | Kind::MergedWrite => runs(u64::MAX)
                .for_each(|extent| self.write(command, index_of(extent), line, extent, below)),
            Kind::Trim => {
                self.accesses[id].running |= pages;
                for lpn in runs(u64::MAX).flat_map(Extent::lpns) {
                    self.invalidate(lpn..lpn + 1);
                    below.ftl.trim(lpn, tag(Extent::page(lpn)), &mut below.flash);
                }
            }
        }
    }

    #[inline(always)]
    fn read_below(&mut self, id: u32, index: u32, extent: Extent, below: &mut Backend) {
        let command = &below.commands.records[id];
        let read = HostRead {
            lpn: extent.lpn,
            pages: extent.pages,
            tag: Waiter::Page { command: id, index }.tag(),
            // A partial write needs all of the old page.
            sectors: if command.op == Op::Read {
                command.run.sectors_of(index, extent.pages)
            } else {
                [0; 2]
            },
            precedes_write: command.op != Op::Read,
            key: command.key.filter(|_| index == 0),
            tenant: command.tenant,
        };
        self.count_reads(extent.pages, 0);
        match self.read_cache {
            Some(_) => self.read_clean(read, below),
            None => below.ftl.read(read, &mut below.flash),
        }
    }

    #[inline(always)]
    fn write(&mut self, id: u32, index: u32, line: u32, extent: Extent, below: &mut Backend) {
        let command = &below.commands.records[id];
        let write = HostWrite {
            lpn: extent.lpn,
            pages: extent.pages,
            data: Data::written_by(command.number).plus(index),
            tag: Waiter::Page { command: id, index }.tag(),
            hint: command.hint,
            key: command.key.filter(|_| index == 0),
            tenant: command.tenant,
        };
        if self.read_cache.is_some() {
            self.supersede_clean(extent);
        }
        // A write-back buffer takes the data page by page, and may flush older copies in between.
        let shows_data = below.flash.probes().follow_data() && !self.keeps(extent.lpn);
        self.lines.hold(line, extent, shows_data.then_some(write.data));
        match &self.buffer {
            Some(buffer) if !buffer.is_bypassed(extent.lpn) => {
                self.buffer_write(write, line, below)
            }
            _ => below.ftl.write(&[write], &mut below.flash),
        }
    }

    /// Shows a checker what the pages of a command were found to hold: `data`, or else the cache's.
    #[inline(always)]
    fn show_read(
        &self,
        command: u32,
        index: u32,
        extent: Extent,
        data: Option<Data>,
        below: &mut Backend,
    ) {
        below.flash.probes().ask(move |probe| {
            (index..).zip(extent.lpns()).try_for_each(|(index, lpn)| {
                let data = data.unwrap_or_else(|| self.lines.data_of(lpn));
                probe.page_read(Waiter::Page { command, index }.tag(), lpn, data)
            })
        });
    }

    /// The FTL has ended some pages of a read.
    #[inline(always)]
    pub(crate) fn read_ended(
        &mut self,
        command: u32,
        index: u32,
        ended: Ended,
        below: &mut Backend,
    ) {
        if ended.outcome == Outcome::InMemory {
            self.count_reads(0, ended.pages);
        }
        if below.flash.probes().follow_data() | self.read_cache.is_some() {
            let lpn = self.addresses.page_of(below.commands.records[command].run, index);
            let extent = Extent { lpn, pages: ended.pages };
            if self.read_cache.is_some() {
                let tenant = below.commands.records[command].tenant;
                self.fill(extent, (Waiter::Page { command, index }.tag(), tenant), ended, below);
            }
            if below.flash.probes().follow_data() {
                self.show_read(command, index, extent, Some(ended.data), below);
            }
        }
        below.commands.end_pages(
            Waiter::Page { command, index }.tag(),
            ended.pages,
            false,
            &mut below.flash,
        );
    }

    /// The FTL has ended one page of a write or a trim, or the read of a partial write's old page.
    #[inline(always)]
    pub(crate) fn change_ended(&mut self, id: u32, index: u32, ended: Ended, below: &mut Backend) {
        let (command, tag) =
            (&mut below.commands.records[id], Waiter::Page { command: id, index }.tag());
        if ended.outcome == Outcome::Transferred {
            if command.needs_sync {
                return;
            } else if self.syncs.is_volatile {
                self.syncs.note_transfer(tag);
            }
            command.programs_left += 1;
            return below.commands.end_pages(tag, 1, true, &mut below.flash);
        }
        let extent = Extent::page(match command.run.pages {
            0 => self.page_of_long_trim(id, index),
            _ => self.addresses.page_of(command.run, index),
        });
        let line = self.lines.of_held(extent);
        let accesses = self.lines.table[line].accesses;
        if !accesses.is_empty() && self.end_running(accesses, (id, index), extent, ended, below) {
            self.advance(line, extent.line(), below);
            return self.advance_stirred(below);
        }
        let command = &mut below.commands.records[id];
        if self.acknowledges_transfers && !command.needs_sync {
            command.programs_left -= 1;
            if command.programs_left == 0 && command.is_delivered {
                below.commands.records.release(id);
            }
            if self.syncs.is_volatile {
                self.note_programmed(tag, ended, below);
            }
        } else {
            below.commands.end_pages(tag, 1, false, &mut below.flash);
        }
        self.release(line, extent);
        self.advance_stirred(below);
    }

    /// Returns whether the page was being trimmed, or being read for a partial write.
    #[inline(never)]
    fn end_running(
        &mut self,
        accesses: List,
        (command, index): (u32, u32),
        extent: Extent,
        ended: Ended,
        below: &mut Backend,
    ) -> bool {
        let first_index = index.wrapping_sub((extent.lpn.0 % LINE_PAGES) as u32);
        let is_running = |access: &Access| {
            (access.command, access.first_index) == (command, first_index)
                && access.running & extent.mask() != 0
        };
        // What is running holds up all that follows it on its page, so the search ends there.
        let mut on_page = self.accesses.members(accesses).filter(|&id| {
            (self.accesses[id].waiting | self.accesses[id].running) & extent.mask() != 0
        });
        let Some(id) = on_page.next().filter(|&id| is_running(&self.accesses[id])) else {
            return false;
        };
        drop(on_page);
        let access = &mut self.accesses[id];
        access.running &= !extent.mask();
        if access.kind == Kind::Trim {
            below.commands.end_pages(
                Waiter::Page { command, index }.tag(),
                1,
                false,
                &mut below.flash,
            );
        } else {
            (access.kind, access.waiting) = (Kind::MergedWrite, extent.mask());
            self.count_reads(0, u32::from(ended.outcome == Outcome::InMemory));
            self.show_read(command, index, extent, Some(ended.data), below);
        }
        true
    }

    /// Drops a copy of each page. Follow it with [`Cache::advance_stirred`].
    #[inline(always)]
    pub(super) fn release(&mut self, line: u32, extent: Extent) {
        self.lines.release(line, extent);
        if self.lines.table[line].ready > 0 {
            self.stirred.push(extent.line());
        } else {
            self.lines.remove_if_unused(line);
        }
    }

    /// Drops the pages that a write-back buffer has yet to flush, for a trim.
    fn discard_dirty(&mut self, line: u32, key: Lpn, pages: u64, below: &mut Backend) {
        for page in ones(pages & self.lines.table[line].dirty) {
            reached("a trim drops a dirty page");
            self.discard(line, Lpn(key.0 * LINE_PAGES) + page, below);
        }
    }
}
