//! Reads: their queues, their commands, and moving their data out.

use flashlane_base::store::ones;
use flashlane_base::{DieId, Fault, NEVER, PlaneId, Ppa};
use flashlane_nand::{Array, Command, Interleave, Location, Operation, Span};

use super::records::{Channel, Die, Op, Sensing};
use super::state::Executor;
use crate::events::Event;
use crate::work::{Cause, Work};

impl Executor {
    #[inline(always)]
    pub(super) fn queue_read(&mut self, id: u32, at: Ppa) {
        let location = self.array.layout().of_plane(at.plane);
        self.join_queue(id, location, location.die);
        let chip = &self.chips[location.chip];
        self.dirty |= u64::from(chip.free & chip.reading != 0) << location.channel;
    }

    #[inline(always)]
    pub(super) fn join_queue(&mut self, id: u32, location: Location, queue: DieId) {
        let reads = &mut self.dies[queue].reads;
        if let Some(before) = reads.back() {
            self.read_rows.insert(id, location.plane_in_die.into(), &mut self.ops);
            (self.ops[id].is_indexed, self.ops[id].before) = (true, before);
        }
        self.ops.push(reads, id);
        self.chips[location.chip].reading |= 1 << location.die_in_chip;
        self.channels[location.channel.into()].read_chips |= 1 << location.chip_in_channel;
    }

    /// Takes the oldest read that matches from the queue of a die, or of a read group, into a command.
    #[inline(always)]
    pub(super) fn take_read(
        &mut self,
        queue: DieId,
        into: DieId,
        matches: impl Fn(&Work, &Array) -> bool,
    ) -> Option<Ppa> {
        let id = self.ops.find(self.dies[queue].reads, |op| matches(&op.work, &self.array))?;
        Some(self.move_read(id, queue, into))
    }

    #[inline(always)]
    fn move_read(&mut self, id: u32, queue: DieId, into: DieId) -> Ppa {
        let Op { work: Work { at, cause, .. }, is_indexed, before, .. } = self.ops[id];
        let is_first = self.dies[queue].reads.front() == Some(id);
        if let Some(after) =
            self.ops.unlink(&mut self.dies[queue].reads, before, id).filter(|_| !is_first)
        {
            self.ops[after].before = before;
        }
        self.ops.push(&mut self.dies[into].command, id);
        if is_indexed {
            let plane_in_die = self.array.layout().of_plane(at.plane).plane_in_die;
            self.read_rows.remove(id, plane_in_die.into(), &mut self.ops);
        }
        let Die { location, reads, group, .. } = self.dies[queue];
        if group.is_some() {
            self.dies[location.die].foreground_reads -= u32::from(!cause.is_background());
        }
        let is_last_of_die = |die: &mut Die, group: u32| {
            die.waiting_groups &= !(1 << group);
            die.waiting_groups == 0
        };
        if reads.is_empty()
            && group.is_none_or(|it| is_last_of_die(&mut self.dies[location.die], it))
        {
            let reading = &mut self.chips[location.chip].reading;
            *reading &= !(1 << location.die_in_chip);
            self.channels[location.channel.into()].read_chips &=
                !(u64::from(*reading == 0) << location.chip_in_channel);
        }
        at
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
                let Some(oldest) = self.take_read(die, die, |_, _| true) else { continue };
                if self.commands.multiplane_read && !self.dies[die].reads.is_empty() {
                    self.add_partners(die, oldest, |_, _| true);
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

    /// Adds to the read of a die, or of a read group, the oldest that fits it on each other plane.
    #[inline(never)]
    pub(super) fn add_partners(
        &mut self,
        die: DieId,
        first: Ppa,
        may_run: impl Fn(&Work, &Array) -> bool,
    ) {
        let Executor { array, commands, ops, read_rows, heads, dies, .. } = self;
        let own = u32::from(array.layout().of_plane(first.plane).plane_in_die);
        let mut planes = 0..self.geometry.planes_per_die;
        if let Some(group) = dies[die].group {
            let each = planes.end / commands.read_groups;
            planes = group * each..(group + 1) * each;
        }
        heads.clear();
        for plane_in_die in planes.filter(|&it| it != own) {
            let at = Ppa { plane: PlaneId(first.plane.0 - own + plane_in_die), ..first };
            let fits = |Op { work, .. }: &Op| {
                work.at.plane == at.plane && commands.same_row(at, work.at) && may_run(work, array)
            };
            heads.extend(read_rows.find(at, plane_in_die, ops, fits).map(|id| (ops[id].order, id)));
        }
        heads.sort_unstable();
        for index in 0..self.heads.len() {
            self.move_read(self.heads[index].1, die, die);
        }
    }

    /// Puts a die whose read has been issued in line for the channel, with the rest of its batch.
    #[inline(always)]
    pub(super) fn await_sensing(&mut self, record: DieId, location: Location, done_ns: u64) {
        self.dies[record].sensed_ns = done_ns;
        let channel = &mut self.channels[location.channel.into()];
        let (first_die, bit) =
            (DieId(record.0 - u32::from(location.die_in_chip)), 1 << location.die_in_chip);
        if self.array.timing().read.listed().is_some() {
            return channel
                .insert_sensing(Sensing { done_ns, first_die, dies: bit }, self.tied_dies != 0);
        }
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
            let span = match self.commands.partial_read || self.reads_overlap {
                true => self.issue_any_data_out(die)?,
                false => self.issue(die, Command::data_out(die), None)?,
            };
            let Die { command: mut pages, sensed_ns, .. } = self.dies[die];
            let mut start_ns = span.start_ns;
            while let Some(id) = self.ops.pop(&mut pages) {
                if self.ops[id].work.cause == Cause::Host {
                    self.counters.read_wait_ns += u128::from(start_ns - sensed_ns);
                }
                start_ns += self.data_out_ns(&self.ops[id].work);
                self.events.post(start_ns, Event::PageOut { die });
            }
            // The last page's event comes just as the channel falls idle.
            self.channels[number].wake_ns = span.end_ns;
        }
        Ok(())
    }

    #[inline(never)]
    fn issue_any_data_out(&mut self, record: DieId) -> Result<Span, Fault> {
        let Die { location, command: mut rest, group, .. } = self.dies[record];
        let mut sectors = std::mem::take(&mut self.sectors);
        sectors.clear();
        while let Some(id) = self.ops.pop(&mut rest) {
            sectors.push(self.ops[id].work.sectors);
        }
        let span = self.issue(
            record,
            Command::DataOut { die: location.die, group, sectors: &sectors },
            None,
        );
        self.sectors = sectors;
        span
    }

    #[inline(always)]
    pub(super) fn data_out_ns(&self, read: &Work) -> u64 {
        self.array.sectors_ns(if self.commands.partial_read { read.sectors } else { 0 })
    }
}

impl Channel {
    /// Where page types differ, reads do not finish sensing in the order in which they began.
    #[inline(never)]
    fn insert_sensing(&mut self, mut new: Sensing, joins_batch: bool) {
        let batch = self.sensing.iter().position(|it| joins_batch && it.first_die == new.first_die);
        if let Some(batch) = batch.and_then(|index| self.sensing.remove(index)) {
            (new.done_ns, new.dies) = (new.done_ns.max(batch.done_ns), new.dies | batch.dies);
        }
        self.sensing.insert(self.sensing.partition_point(|it| it.done_ns <= new.done_ns), new);
        self.sensed_ns = self.sensing[0].done_ns;
    }
}
