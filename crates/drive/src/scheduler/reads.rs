//! Reads: their queues, their commands, and moving their data out.

use flashlane_nand::{Command, Interleave, Operation, Page, Site};

use super::Scheduler;
use crate::device::Device;
use crate::error::Fault;
use crate::events::Event;
use crate::store::ones;
use crate::work::Cause;

/// Counts queued reads by a hash of their die and row, so that a die's queue is searched for
/// multi-plane partners only when there may be one.
pub struct RowFilter {
    counts: Vec<u32>,
    shift: u32,
    block_mask: u32,
}

impl RowFilter {
    pub fn new(device: &Device) -> RowFilter {
        let slots = (device.host.queue_depth * 32).next_power_of_two().clamp(1 << 10, 1 << 17);
        let block_mask = if device.commands.multiplane_same_block { u32::MAX } else { 0 };
        RowFilter { counts: vec![0; slots as usize], shift: 64 - slots.ilog2(), block_mask }
    }

    #[inline]
    fn count(&mut self, die: u32, at: Page) -> &mut u32 {
        let row = u64::from(at.block & self.block_mask) << 16 | u64::from(at.page);
        let hash = (row ^ u64::from(die) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &mut self.counts[(hash >> self.shift) as usize]
    }
}

impl Scheduler {
    #[inline]
    pub(super) fn queue_read(&mut self, id: u32, at: Page) {
        let site = self.array.layout().of_plane(at.plane);
        self.ops.push(&mut self.dies[site.die as usize].reads, id);
        *self.read_rows.count(site.die, at) += 1;
        let chip = &mut self.chips[site.chip as usize];
        chip.reading |= 1 << site.die_in_chip;
        if chip.free & chip.reading != 0 {
            self.channels[site.channel as usize].read_chips |= 1 << site.chip_in_channel;
            self.dirty |= 1 << site.channel;
        }
    }

    /// Takes the oldest queued read that matches into its die's command.
    #[inline]
    pub(super) fn take_read(&mut self, die: u32, matches: impl Fn(Page) -> bool) -> Option<Page> {
        let state = &mut self.dies[die as usize];
        let id = self.ops.extract(&mut state.reads, |op| matches(op.work.at))?;
        self.ops.push(&mut state.command, id);
        let at = self.ops[id].work.at;
        *self.read_rows.count(die, at) -= 1;
        if state.reads.is_empty() {
            let site = self.array.layout().of_plane(at.plane);
            self.chips[site.chip as usize].reading &= !(1 << site.die_in_chip);
        }
        Some(at)
    }

    /// Gives a read command to every idle chip of a channel that has reads waiting.
    #[inline]
    pub(super) fn start_reads(&mut self, channel: u32) -> Result<(), Fault> {
        for way in ones(self.channels[channel as usize].read_chips) {
            let site = self.chip_site(channel, way);
            let chip = &self.chips[site.chip as usize];
            let mut dies = chip.free & chip.reading;
            if self.commands.interleave == Interleave::Off {
                dies = self.die_with_oldest_read(site, dies);
            }
            ones(dies).for_each(|die| self.gather_reads(site.die + die));
            self.launch(site, dies)?;
        }
        Ok(())
    }

    fn die_with_oldest_read(&self, chip: Site, dies: u64) -> u64 {
        let oldest = |die: &u32| self.dies[(chip.die + die) as usize].reads.front();
        let die = ones(dies).min_by_key(|die| oldest(die).map(|id| self.ops[id].order));
        die.map_or(0, |die| 1 << die)
    }

    /// A die's oldest read, and the oldest that fits it on each other plane.
    #[inline]
    fn gather_reads(&mut self, die: u32) {
        let Some(first) = self.take_read(die, |_| true) else { return };
        let commands = self.commands;
        let first_plane = die * self.geometry.planes_per_die;
        let bit = |at: Page| 1_u64 << (at.plane - first_plane);
        let mut planes = bit(first);
        while commands.multiplane_read
            && *self.read_rows.count(die, first) > 0
            && planes.count_ones() < self.geometry.planes_per_die
        {
            match self.take_read(die, |at| planes & bit(at) == 0 && commands.same_row(first, at)) {
                Some(partner) => planes |= bit(partner),
                None => break,
            }
        }
    }

    /// Lets the chip that finished sensing first move its data out.
    #[inline]
    pub(super) fn move_data_out(&mut self, number: u32) -> Result<(), Fault> {
        let queue = &mut self.channels[number as usize].sensing;
        let Some(&sensed) = queue.front().filter(|it| it.done_ns <= self.now_ns) else {
            return Ok(());
        };
        queue.pop_front();
        for die in ones(sensed.dies).map(|die| sensed.chip.die + die) {
            let span = self.array.execute(self.now_ns, Command::DataOut { die })?;
            let state = self.dies[die as usize];
            let (mut pages, mut start_ns) = (state.command, span.start_ns);
            while let Some(id) = self.ops.pop(&mut pages) {
                debug_assert_eq!(self.ops[id].work.operation, Operation::Read);
                if self.ops[id].work.cause == Cause::Host {
                    self.counters.read_wait_ns += u128::from(start_ns - state.sensed_ns);
                }
                start_ns += self.array.transfer_ns();
                self.events.post(start_ns, Event::PageOut { die });
            }
            // The last page's event comes just as the channel falls idle.
            self.channels[number as usize].wake_ns = span.end_ns;
            if self.watch.is_some() {
                self.log(die, None, span)?;
            }
        }
        Ok(())
    }
}
