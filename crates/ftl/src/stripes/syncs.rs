//! Who waits for a program unit to reach the flash: flush commands, and FUA writes.

use flashlane_base::Ppn;
use flashlane_flash::{Ended, Flash, Tag};

use super::traffic::Stripes;

impl Stripes {
    /// The program units in memory, by their first units, rising. With `of_host`, only those that hold
    /// data from the write buffer.
    pub fn units_in_memory(&self, of_host: bool) -> Vec<Ppn> {
        let wanted =
            self.in_memory.iter().filter(|it| !of_host || self.program_units[*it.1].buffered > 0);
        let mut firsts: Vec<_> = wanted.map(|it| *it.0).collect();
        firsts.sort_unstable();
        firsts
    }

    /// The same for the program units that hold these units.
    pub fn units_holding(&self, ppns: impl Iterator<Item = Ppn>) -> Vec<Ppn> {
        let in_memory = ppns.filter(|&ppn| self.is_in_memory(ppn));
        let mut firsts: Vec<_> = in_memory.map(|ppn| self.first_of_unit(ppn)).collect();
        firsts.sort_unstable();
        firsts.dedup();
        firsts
    }

    /// Completes the tag once this program unit has been programmed, or is given up.
    pub fn await_unit(&mut self, first: Ppn, tag: Tag) {
        self.awaited.entry(first).or_default().push(tag);
    }

    pub fn is_awaited(&self, first: Ppn) -> bool {
        self.awaited.contains_key(&first)
    }

    /// The tags that wait for a program unit, which the caller then has to complete.
    pub fn take_waiters(&mut self, first: Ppn) -> Vec<Tag> {
        self.awaited.remove(&first).unwrap_or_default()
    }

    #[inline(never)]
    pub(super) fn complete_waiters(&mut self, first: Ppn, ftl_tag: u32, flash: &mut Flash) {
        let program = Ended { ftl_tag: Some(ftl_tag), ..Ended::default() };
        for tag in self.take_waiters(first) {
            flash.probes().tell(|probe| probe.program_awaited(program, tag));
            flash.complete(tag);
        }
    }
}
