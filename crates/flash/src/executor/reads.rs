//! Reads: their queues, their commands, and moving their data out.

use flashlane_base::store::{low_bits, ones};
use flashlane_base::{DieId, Fault, NEVER, Ppa};
use flashlane_nand::{Command, Interleave, Location, Operation};

use super::records::{Die, Sensing};
use super::state::Executor;
use crate::events::Event;
use crate::work::Cause;

impl Executor {
    #[inline(always)]
    pub(super) fn queue_read(&mut self, id: u32, at: Ppa) {
        let location = self.array.layout().of_plane(at.plane);
        let reads = &mut self.dies[location.die].reads;
        if !reads.is_empty() {
            *self.read_rows.count(location.die, at) += 1;
            self.ops[id].is_filtered = true;
        }
        self.ops.push(reads, id);
        let chip = &mut self.chips[location.chip];
        chip.reading |= 1 << location.die_in_chip;
        self.channels[location.channel.into()].read_chips |= 1 << location.chip_in_channel;
        self.dirty |= u64::from(chip.free & chip.reading != 0) << location.channel;
    }

    /// Takes the oldest queued read that matches into its die's command.
    #[inline(always)]
    pub(super) fn take_read(&mut self, die: DieId, matches: impl Fn(Ppa) -> bool) -> Option<Ppa> {
        let state = &mut self.dies[die];
        let id = self.ops.extract(&mut state.reads, |op| matches(op.work.at))?;
        self.ops.push(&mut state.command, id);
        let op = &self.ops[id];
        if op.is_filtered {
            *self.read_rows.count(die, op.work.at) -= 1;
        }
        if state.reads.is_empty() {
            let (location, reading) =
                (state.location, &mut self.chips[state.location.chip].reading);
            *reading &= !(1 << location.die_in_chip);
            self.channels[location.channel.into()].read_chips &=
                !(u64::from(*reading == 0) << location.chip_in_channel);
        }
        Some(op.work.at)
    }

    /// Gives a read command to every idle chip of a channel that has reads waiting.
    #[inline(always)]
    pub(super) fn start_reads(&mut self, channel: u32) -> Result<(), Fault> {
        for way in ones(self.channels[channel].read_chips & self.channels[channel].free_chips) {
            let chip = self.chip_at(channel, way);
            let first_die = self.first_die(chip);
            let mut dies = self.chips[chip].free & self.chips[chip].reading;
            if self.commands.interleave == Interleave::Off {
                dies = self.die_with_oldest_read(first_die, dies);
            }
            for die in ones(dies).map(|die| first_die + die) {
                let Some(oldest) = self.take_read(die, |_| true) else { continue };
                if self.commands.multiplane_read && !self.dies[die].reads.is_empty() {
                    self.add_partners(die, oldest);
                }
                let Die { location, command, .. } = self.dies[die];
                match command.only() {
                    Some(id) => self.launch_page(id, oldest, location, Operation::Read)?,
                    None => self.launch(die)?,
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn die_with_oldest_read(&self, first_die: DieId, dies: u64) -> u64 {
        let oldest = |die: &u32| self.dies[first_die + *die].reads.front();
        let die = ones(dies).min_by_key(|die| oldest(die).map(|id| self.ops[id].order));
        die.map_or(0, |die| 1 << die)
    }

    /// Adds to a die's read the oldest that fits it on each other plane.
    #[inline(never)]
    fn add_partners(&mut self, die: DieId, first: Ppa) {
        let commands = self.commands;
        let first_plane = self.geometry.first_plane(die);
        let bit = |at: Ppa| 1_u64 << (at.plane - first_plane);
        let mut planes = bit(first);
        while *self.read_rows.count(die, first) > 0
            && planes != low_bits(self.geometry.planes_per_die)
        {
            match self.take_read(die, |at| planes & bit(at) == 0 && commands.same_row(first, at)) {
                Some(partner) => planes |= bit(partner),
                None => break,
            }
        }
    }

    /// Puts a die whose read has been issued in line for the channel, with the rest of its batch.
    #[inline(always)]
    pub(super) fn await_sensing(&mut self, location: Location, done_ns: u64) {
        let channel = &mut self.channels[location.channel.into()];
        let (first_die, bit) =
            (DieId(location.die.0 - u32::from(location.die_in_chip)), 1 << location.die_in_chip);
        match channel
            .sensing
            .back_mut()
            .filter(|it| it.first_die == first_die && self.tied_dies != 0)
        {
            Some(batch) => (batch.done_ns, batch.dies) = (done_ns, batch.dies | bit),
            None => channel.sensing.push_back(Sensing { done_ns, first_die, dies: bit }),
        }
        if channel.sensing.len() == 1 {
            channel.sensed_ns = done_ns;
        }
    }

    /// Lets the chip that finished sensing first move its data out.
    #[inline(always)]
    pub(super) fn move_data_out(&mut self, number: u32) -> Result<(), Fault> {
        let channel = &mut self.channels[number];
        let Some(sensed) = channel.sensing.pop_front() else { return Ok(()) };
        channel.sensed_ns = channel.sensing.front().map_or(NEVER, |next| next.done_ns);
        for die in ones(sensed.dies).map(|die| sensed.first_die + die) {
            let span = self.issue(die, Command::DataOut { die }, None)?;
            let Die { command: mut pages, sensed_ns, .. } = self.dies[die];
            let mut start_ns = span.start_ns;
            while let Some(id) = self.ops.pop(&mut pages) {
                if self.ops[id].work.cause == Cause::Host {
                    self.counters.read_wait_ns += u128::from(start_ns - sensed_ns);
                }
                start_ns += self.array.transfer_ns();
                self.events.post(start_ns, Event::PageOut { die });
            }
            // The last page's event comes just as the channel falls idle.
            self.channels[number].wake_ns = span.end_ns;
        }
        Ok(())
    }
}
