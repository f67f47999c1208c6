//! The rules for what overlaps on one die: its read groups, and reads during a suspension.

use flashlane_base::{DieId, Ppa};

use crate::command::{Operation, Span, Violation};
use crate::layout::Location;
use crate::spec::Interleave;
use crate::state::{Array, OPEN_ENDED, Overlap, ReadGroup};

impl Array {
    /// The read group of a plane.
    #[inline]
    pub fn group_of(&self, location: Location) -> u32 {
        u32::from(location.plane_in_die) * self.commands.read_groups / self.geometry.planes_per_die
    }

    /// From when a die's running operation may be stopped, if it may be before it ends.
    #[inline]
    pub fn suspendable_from_ns(&self, die: DieId) -> Option<u64> {
        let overlap = &self.overlaps[die];
        let from_ns = overlap.running_since_ns + self.timing.min_run_ns;
        let may_stop = self.dies[die].free_ns == overlap.end_ns
            && self.commands.suspends(overlap.operation)
            && self.commands.max_suspends.is_none_or(|most| overlap.suspends < most);
        (may_stop && from_ns < overlap.end_ns).then_some(from_ns)
    }

    /// Whether a page is in a block that its die's operation, running or suspended, works on.
    #[inline]
    pub fn is_under_operation(&self, now_ns: u64, at: Ppa) -> bool {
        self.busy_blocks[at.plane] == Some(at.block) && {
            let overlap = &self.overlaps[self.layout.of_plane(at.plane).die];
            overlap.remaining_ns.is_some() || overlap.end_ns > now_ns
        }
    }

    #[inline(never)]
    pub(crate) fn note_cells_at_work(&mut self, operation: Operation, pages: &[Ppa], span: Span) {
        let die = self.layout.of_plane(pages[0].plane).die;
        let (running_since_ns, end_ns) = (span.channel_end_ns, span.end_ns);
        let overlap = &mut self.overlaps[die];
        *overlap = Overlap { operation, running_since_ns, end_ns, suspends: 0, ..*overlap };
        self.geometry.planes_of(die).for_each(|plane| self.busy_blocks[plane] = None);
        pages.iter().for_each(|at| self.busy_blocks[at.plane] = Some(at.block));
    }

    pub(crate) fn suspend(&mut self, now_ns: u64, die: DieId) -> Result<Span, Violation> {
        let end_ns = self.overlaps[die].end_ns;
        if !self.suspendable_from_ns(die).is_some_and(|from_ns| (from_ns..end_ns).contains(&now_ns))
        {
            return Err(Violation::BadSuspension(die));
        }
        self.reopen(now_ns, self.layout.of_die(die));
        let overlap = &mut self.overlaps[die];
        (overlap.remaining_ns, overlap.ready_ns) =
            (Some(end_ns - now_ns), now_ns + self.timing.suspend_ns);
        overlap.suspends += 1;
        match overlap.operation {
            Operation::Erase => self.counters.suspended_erases += 1,
            _ => self.counters.suspended_programs += 1,
        }
        Ok(Span { start_ns: now_ns, channel_end_ns: now_ns, end_ns: overlap.ready_ns })
    }

    pub(crate) fn resume(&mut self, now_ns: u64, die: DieId) -> Result<Span, Violation> {
        let overlap = &mut self.overlaps[die];
        let is_quiet = !overlap.is_reading(now_ns) && now_ns >= overlap.ready_ns;
        let remaining_ns = overlap.remaining_ns.take_if(|_| is_quiet);
        let end_ns = now_ns + remaining_ns.ok_or(Violation::BadSuspension(die))?;
        (overlap.running_since_ns, overlap.end_ns) = (now_ns, end_ns);
        self.close(self.layout.of_die(die), end_ns);
        Ok(Span { start_ns: now_ns, channel_end_ns: now_ns, end_ns })
    }

    pub(crate) fn read_group(&mut self, now_ns: u64, pages: &[Ppa]) -> Result<Span, Violation> {
        self.check_pages(Operation::Read, pages, false)?;
        let location = self.layout.of_plane(pages[0].plane);
        let (die, group) = (location.die, self.group_of(location));
        if let Some(&at) =
            pages[1..].iter().find(|at| self.group_of(self.layout.of_plane(at.plane)) != group)
        {
            return Err(Violation::MultiplaneMismatch(at));
        }
        let index = die.0 * self.commands.read_groups + group;
        if self.groups[index].free_ns > now_ns {
            return Err(Violation::DieBusy(die));
        }
        let read_ns = self.timing.read.of_page_ns(pages[0].page);
        let is_idle = self.dies[die].free_ns <= now_ns;
        let span = if is_idle && !self.tied_dies(location).any(|it| it.1.remaining_ns.is_some()) {
            self.start(now_ns, Operation::Read, pages, read_ns)?
        } else {
            self.check_joining(now_ns, location, pages)?;
            self.reopen(now_ns, location);
            let interleaved = self.chips[location.chip].loaded_dies > 1;
            self.counters.count_mix(Operation::Read, pages.len() as u32, interleaved);
            let length_ns = pages.len() as u64 * self.command_ns;
            let (start_ns, channel_end_ns) =
                self.channels[location.channel.into()].take(now_ns, length_ns);
            Span { start_ns, channel_end_ns, end_ns: channel_end_ns + read_ns }
        };
        self.groups[index] = ReadGroup {
            free_ns: OPEN_ENDED,
            sensed_ns: span.end_ns,
            loaded_pages: pages.len() as u32,
        };
        let overlap = &mut self.overlaps[die];
        (overlap.open_groups, overlap.group_issued_ns) = (overlap.open_groups + 1, now_ns);
        self.count_reads(pages);
        Ok(span)
    }

    /// Checks a read for a die that is reading or suspended, or whose chip is suspended.
    fn check_joining(
        &self,
        now_ns: u64,
        location: Location,
        pages: &[Ppa],
    ) -> Result<(), Violation> {
        let is_ready = |die: DieId, overlap: &Overlap| match overlap.remaining_ns {
            Some(_) => now_ns >= overlap.ready_ns,
            None => self.dies[die].free_ns <= now_ns || overlap.is_reading(now_ns),
        };
        if !is_ready(location.die, &self.overlaps[location.die]) {
            return Err(Violation::DieBusy(location.die));
        }
        let is_batch = |it: &Overlap| {
            self.commands.interleave == Interleave::Batch && it.group_issued_ns == now_ns
        };
        let mut others = self.tied_dies(location);
        if !others.all(|(die, it)| is_ready(die, it) && (!it.is_reading(now_ns) || is_batch(it))) {
            return Err(Violation::ChipBusy(location.die));
        }
        let blocked = pages.iter().find(|&&at| self.is_under_operation(now_ns, at));
        blocked.map_or(Ok(()), |&at| Err(Violation::UnderSuspension(at)))
    }

    /// The other dies that a die cannot ignore: none, if dies are independent.
    #[inline]
    fn tied_dies(&self, location: Location) -> impl Iterator<Item = (DieId, &Overlap)> {
        let is_tied = self.commands.interleave != Interleave::Independent;
        let first = DieId(location.die.0 - u32::from(location.die_in_chip));
        let dies =
            (0..if is_tied { self.geometry.dies_per_chip } else { 0 }).map(move |it| first + it);
        dies.filter(move |&die| die != location.die).map(|die| (die, &self.overlaps[die]))
    }

    pub(crate) fn move_group_data_out(
        &mut self,
        now_ns: u64,
        die: DieId,
        group: u32,
        sectors: &[u16],
    ) -> Result<Span, Violation> {
        let index = die.0 * self.commands.read_groups + group;
        let sensed = |it: &&ReadGroup| it.free_ns == OPEN_ENDED && it.sensed_ns <= now_ns;
        let sensed =
            self.groups.get(index as usize).filter(sensed).ok_or(Violation::NothingSensed(die))?;
        let (location, length_ns) =
            (self.layout.of_die(die), self.data_out_ns(sensed.loaded_pages, sectors));
        let (start_ns, end_ns) = self.channels[location.channel.into()].take(now_ns, length_ns);
        self.groups[index].free_ns = end_ns;
        let overlap = &mut self.overlaps[die];
        (overlap.open_groups, overlap.groups_end_ns) = (overlap.open_groups - 1, end_ns);
        if overlap.open_groups == 0 && overlap.remaining_ns.is_none() {
            self.close(location, end_ns);
        }
        Ok(Span { start_ns, channel_end_ns: end_ns, end_ns })
    }

    /// Makes a die busy until further notice, whatever it was.
    #[inline]
    pub(crate) fn reopen(&mut self, now_ns: u64, location: Location) {
        let die = &mut self.dies[location.die];
        match std::mem::replace(&mut die.free_ns, OPEN_ENDED) {
            OPEN_ENDED => return,
            free_ns if free_ns > now_ns => die.busy_ns -= free_ns - die.start_ns,
            _ => die.start_ns = now_ns,
        }
        // It holds nothing that a plain `DataOut` could move.
        die.sensed_ns = OPEN_ENDED;
        self.chips[location.chip].loaded_dies += 1;
    }

    /// Gives that notice.
    #[inline]
    pub(crate) fn close(&mut self, location: Location, end_ns: u64) {
        self.dies[location.die].finish_at(end_ns);
        let chip = &mut self.chips[location.chip];
        (chip.loaded_dies, chip.free_ns) = (chip.loaded_dies - 1, chip.free_ns.max(end_ns));
    }
}

impl Overlap {
    fn is_reading(&self, now_ns: u64) -> bool {
        self.open_groups > 0 || self.groups_end_ns > now_ns
    }
}
