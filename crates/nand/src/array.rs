//! The flash array: the one door through which flash state, time and counters change.

use flashlane_base::{DieId, Pba, Ppa};

use crate::command::{Command, Operation, Span, Violation};
use crate::counters::{BusyTime, Counters};
use crate::layout::{Layout, Location};
use crate::spec::{CommandSet, Geometry, Interleave, Suspend, Timing, Use};
use crate::state::{Array, Channel, Die, OPEN_ENDED};

impl Array {
    /// Runs a command, or refuses it and changes nothing.
    ///
    /// The die must be idle at `now_ns`; the command then takes the channel after whatever already
    /// has it. Commands to one chip with the same `now_ns` form an interleaved batch.
    #[inline(always)]
    pub fn execute(&mut self, now_ns: u64, command: Command<'_>) -> Result<Span, Violation> {
        match command {
            Command::Read(pages) => {
                self.check_pages(Operation::Read, pages, false)?;
                let read_ns = self.timing.read.of_page_ns(pages[0].page);
                let span = self.start(now_ns, Operation::Read, pages, read_ns)?;
                self.count_reads(pages);
                Ok(span)
            }
            Command::GroupRead(pages) => self.read_group(now_ns, pages),
            Command::DataOut { die, group: None, sectors } => {
                self.move_data_out(now_ns, die, sectors)
            }
            Command::DataOut { die, group: Some(group), sectors } => {
                self.move_group_data_out(now_ns, die, group, sectors)
            }
            Command::DataIn { die } => self.move_data_in(now_ns, die),
            Command::OneShot(wordlines) => self.program_one_shot(now_ns, wordlines),
            Command::Suspend { die } => self.suspend(now_ns, die),
            Command::Resume { die } => self.resume(now_ns, die),
            Command::Program(pages) => {
                self.check_pages(Operation::Program, pages, true)?;

                let program_ns = self.timing.program.of_page_ns(pages[0].page);
                let span = self.start(now_ns, Operation::Program, pages, program_ns)?;
                self.program(pages);
                Ok(span)
            }
            Command::Erase(blocks) => {
                self.check_pages(Operation::Erase, blocks, false)?;
                let span = self.start(now_ns, Operation::Erase, blocks, self.timing.erase_ns)?;
                blocks.iter().for_each(|&block| self.erase(block.pba()));
                Ok(span)
            }
            Command::Copyback { from, to } => {
                self.check_copyback(from, to)?;

                let cell_ns = self.timing.read.of_page_ns(from[0].page)
                    + self.timing.program.of_page_ns(to[0].page);
                let span = self.start(now_ns, Operation::Copyback, to, cell_ns)?;
                self.count_reads(from);
                self.program(to);
                self.counters.copybacks += to.len() as u64;
                Ok(span)
            }
        }
    }

    /// Programs a page of the initial state: under the rules, but outside time and every counter.
    #[inline(always)]
    pub fn program_untimed(&mut self, at: Ppa) -> Result<(), Violation> {
        self.cells.programmable(at)?;
        self.cells.program(at);
        Ok(())
    }

    /// Erases a block outside time and every counter. In an initial state that causes no wear.
    pub fn erase_untimed(&mut self, block: Pba, wears: bool) -> Result<(), Violation> {
        self.cells.usable(block.page(0))?;
        if wears {
            self.wear_down(block)
        } else {
            self.cells.erase(block)
        }
        Ok(())
    }

    /// Takes over what is programmed on an array of the same geometry, which has seen no wear.
    pub fn take_contents(&mut self, other: Array) {
        self.cells = other.cells;
    }

    pub fn mark_bad(&mut self, block: Pba) {
        self.cells.mark_bad(block);
    }

    pub fn is_bad(&self, block: Pba) -> bool {
        self.cells.is_bad(block)
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    #[inline]
    pub fn commands(&self) -> &CommandSet {
        &self.commands
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The time for which each page of an operation's command holds the channel.
    #[inline(always)]
    pub fn channel_ns(&self, operation: Operation) -> u64 {
        match operation {
            Operation::Read | Operation::Erase => self.command_ns,
            Operation::Program | Operation::OneShot => self.command_ns + self.transfer_ns,
            Operation::Copyback => 2 * self.command_ns,
        }
    }

    /// The time for which so many sectors of a page hold the channel, where 0 is all of them.
    #[inline(always)]
    pub fn sectors_ns(&self, sectors: u16) -> u64 {
        if sectors == 0 { self.transfer_ns } else { self.sectors_ns[usize::from(sectors)] }
    }

    #[inline]
    pub fn timing(&self) -> &Timing {
        &self.timing
    }

    /// The time for which one page holds a channel.
    #[inline]
    pub fn transfer_ns(&self) -> u64 {
        self.transfer_ns
    }

    #[inline]
    pub fn channel_free_ns(&self, channel: u32) -> u64 {
        self.channels[channel].free_ns
    }

    /// The erases of each block in its whole life, by [`Geometry::block_index`].
    pub fn wear(&self) -> &[u32] {
        &self.wear
    }

    /// Hands over what has been counted, and counts from zero again.
    pub fn take_counters(&mut self) -> Counters {
        (0..self.geometry.chips()).for_each(|chip| self.chips[chip].lone_pages = 0);
        std::mem::replace(&mut self.counters, Counters::new(&self.geometry))
    }

    pub fn restore_counters(&mut self, counters: Counters) {
        self.counters = counters;
    }

    /// The busy time from the start until `now_ns`, which is no earlier than the last command.
    pub fn busy_time(&self, now_ns: u64) -> BusyTime {
        let channel = |it: &Channel| u128::from(it.busy_ns - it.free_ns.saturating_sub(now_ns));
        let die = |it: &Die| match it.free_ns {
            OPEN_ENDED => u128::from(it.busy_ns + now_ns.saturating_sub(it.start_ns)),
            free_ns => u128::from(it.busy_ns - free_ns.saturating_sub(now_ns.max(it.start_ns))),
        };
        BusyTime {
            channels_ns: self.channels.iter().map(channel).sum(),
            dies_ns: self.dies.iter().map(die).sum(),
        }
    }

    #[inline(always)]
    pub(crate) fn check_pages(
        &self,
        operation: Operation,
        pages: &[Ppa],
        programmed: bool,
    ) -> Result<(), Violation> {
        for &at in pages {
            if programmed {
                self.cells.programmable(at)?;
            } else {
                self.cells.usable(at)?;
            }
        }
        match pages.len() {
            0 => Err(Violation::NoPage),
            1 => Ok(()),
            _ => self.cells.check_multiplane(&self.commands, operation, pages),
        }
    }

    fn check_copyback(&self, from: &[Ppa], to: &[Ppa]) -> Result<(), Violation> {
        self.check_pages(Operation::Copyback, from, false)?;
        self.check_pages(Operation::Copyback, to, true)?;
        if self.commands.copyback == Use::Off {
            return Err(Violation::SwitchedOff(to[0]));
        }
        if from.len() != to.len() {
            return Err(Violation::CopybackMismatch(to[0]));
        }
        match from.iter().zip(to).find(|(from, to)| !from.can_copy_back_to(**to)) {
            Some((_, &to)) => Err(Violation::CopybackMismatch(to)),
            None => Ok(()),
        }
    }

    /// Takes the channel for each page, and the die for `cell_ns` more.
    #[inline(always)]
    pub(crate) fn start(
        &mut self,
        now_ns: u64,
        operation: Operation,
        pages: &[Ppa],
        cell_ns: u64,
    ) -> Result<Span, Violation> {
        let location = self.layout.of_plane(pages[0].plane);
        let (count, each_ns) = (pages.len() as u32, self.channel_ns(operation));
        self.take_die(now_ns, operation, location, count)?;
        let (die, chip) = (&mut self.dies[location.die], &mut self.chips[location.chip]);

        let channel = &mut self.channels[location.channel.into()];
        let (start_ns, channel_end_ns) = channel.take(now_ns, u64::from(count) * each_ns);
        let end_ns = channel_end_ns + cell_ns;
        die.start_ns = start_ns;
        if operation == Operation::Read {
            (die.free_ns, die.sensed_ns, die.loaded_pages) = (OPEN_ENDED, end_ns, count);
            chip.loaded_dies += 1;
        } else {
            die.finish_at(end_ns);
            chip.free_ns = chip.free_ns.max(end_ns);
        }
        let span = Span { start_ns, channel_end_ns, end_ns };
        if operation != Operation::Read && self.commands.suspend != Suspend::Off {
            self.note_cells_at_work(operation, pages, span);
        }
        Ok(span)
    }

    /// Checks that a die and its chip can take a command of `count` pages, and counts that.
    #[inline(always)]
    pub(crate) fn take_die(
        &mut self,
        now_ns: u64,
        operation: Operation,
        location: Location,
        count: u32,
    ) -> Result<(), Violation> {
        let chip = &mut self.chips[location.chip];
        if self.dies[location.die].free_ns > now_ns {
            return Err(Violation::DieBusy(location.die));
        }
        let interleaved = chip.free_ns > now_ns || chip.loaded_dies > 0;
        if interleaved {
            let allowed = match self.commands.interleave {
                Interleave::Off => false,
                Interleave::Batch => chip.batch_ns == now_ns && chip.batch == operation,
                Interleave::Independent => true,
            };
            if !allowed {
                return Err(Violation::ChipBusy(location.die));
            }
            self.counters.recount_as_interleaved(chip.batch, std::mem::take(&mut chip.lone_pages));
        } else {
            (chip.batch_ns, chip.batch, chip.lone_pages) = (now_ns, operation, count);
        }
        self.counters.count_mix(operation, count, interleaved);
        Ok(())
    }

    /// The time that a `DataOut` takes for so many pages.
    #[inline(always)]
    pub(crate) fn data_out_ns(&self, pages: u32, sectors: &[u16]) -> u64 {
        if sectors.is_empty() || !self.commands.partial_read {
            return u64::from(pages) * self.transfer_ns;
        }
        debug_assert_eq!(sectors.len(), pages as usize);
        sectors.iter().map(|&count| self.sectors_ns(count)).sum()
    }

    #[inline(always)]
    fn move_data_out(
        &mut self,
        now_ns: u64,
        die_number: DieId,
        sectors: &[u16],
    ) -> Result<Span, Violation> {
        let sensed = |die: &Die| die.free_ns == OPEN_ENDED && die.sensed_ns <= now_ns;
        if !self.dies.get(die_number.index()).is_some_and(sensed) {
            return Err(Violation::NothingSensed(die_number));
        }
        let length_ns = self.data_out_ns(self.dies[die_number].loaded_pages, sectors);
        let (die, location) = (&mut self.dies[die_number], self.layout.of_die(die_number));
        let (start_ns, end_ns) = self.channels[location.channel.into()].take(now_ns, length_ns);
        die.finish_at(end_ns);
        let chip = &mut self.chips[location.chip];
        chip.loaded_dies -= 1;
        chip.free_ns = chip.free_ns.max(end_ns);
        Ok(Span { start_ns, channel_end_ns: end_ns, end_ns })
    }

    #[inline(always)]
    pub(crate) fn count_reads(&mut self, pages: &[Ppa]) {
        pages.iter().for_each(|at| self.counters.plane_reads[at.plane.index()] += 1);
    }

    #[inline(always)]
    pub(crate) fn program(&mut self, pages: &[Ppa]) {
        for &at in pages {
            self.counters.wasted_pages += u64::from(self.cells.program(at));
            self.counters.plane_programs[at.plane.index()] += 1;
        }
    }

    fn erase(&mut self, block: Pba) {
        self.counters.block_erases[self.geometry.block_index(block)] += 1;
        self.counters.plane_erases[block.plane.index()] += 1;
        self.wear_down(block);
    }

    fn wear_down(&mut self, block: Pba) {
        let index = self.geometry.block_index(block);
        self.wear[index] += 1;
        if Some(self.wear[index]) == self.erase_limit {
            self.cells.mark_bad(block);
        } else {
            self.cells.erase(block);
        }
    }
}
