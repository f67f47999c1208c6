//! Reads that can overlap other work on their die: each read group has its own queue and command.
//!
//! With one group, no suspension and no limit on bursts, they start exactly as plain reads do.

use flashlane_base::store::ones;
use flashlane_base::{DieId, Fault, PlaneId, Ppa, reached};
use flashlane_nand::{Array, Command, Interleave};

use super::records::Die;
use super::state::Executor;
use crate::work::Work;

/// Whether a read may run while an operation is suspended.
#[inline]
pub fn may_run_in_suspension(read: &Work, array: &Array, now_ns: u64) -> bool {
    !read.cause.is_background() && !array.is_under_operation(now_ns, read.at)
}

impl Executor {
    #[inline(never)]
    pub(super) fn queue_group_read(&mut self, id: u32, at: Ppa) {
        let location = self.array.layout().of_plane(at.plane);
        let group = self.array.group_of(location);
        self.join_queue(id, location, self.group_record(location.die, group));
        let die = &mut self.dies[location.die];
        die.waiting_groups |= 1 << group;
        die.foreground_reads += u32::from(!self.ops[id].work.cause.is_background());
        // A group that is reading brings the executor back when it ends.
        self.dirty |= (!die.reading_groups >> group & 1) << location.channel;
        self.last_read = Some(id);
    }

    /// Gives a read command to every group of a channel that has reads waiting and can take one.
    #[inline]
    pub(super) fn start_group_reads(&mut self, channel: u32) -> Result<(), Fault> {
        for way in ones(self.channels[channel].read_chips) {
            let number = self.chip_at(channel, way);
            let (chip, first_die) = (&self.chips[number], self.first_die(number));
            let stopped = self.with_tied(chip.suspended);
            let running = chip.busy & !(chip.suspended | chip.sensing);
            let mut dies =
                chip.reading & (stopped | !self.with_tied(running | chip.stepping | chip.urgent));
            // A tied chip that is reading takes more only on that one die, and only if no other waits.
            if self.tied_dies != 0
                && chip.sensing != 0
                && (chip.sensing != chip.reading || !chip.sensing.is_power_of_two())
            {
                continue;
            }
            if self.read_burst != u32::MAX {
                dies &= !self.dies_that_owe_a_write(number, dies, stopped);
            }
            while dies != 0 {
                let is_one_at_a_time = self.commands.interleave == Interleave::Off;
                let die = match is_one_at_a_time {
                    true => {
                        ones(dies).min_by_key(|&die| self.oldest_read(first_die + die)).unwrap_or(0)
                    }
                    false => dies.trailing_zeros(),
                };
                dies &= !(1 << die);
                if self.start_groups_of(first_die + die, stopped >> die & 1 == 1)?
                    && is_one_at_a_time
                {
                    break;
                }
            }
        }
        Ok(())
    }

    fn oldest_read(&self, die: DieId) -> Option<u64> {
        let fronts = ones(self.dies[die].waiting_groups)
            .filter_map(|it| self.dies[self.group_record(die, it)].reads.front());
        fronts.map(|id| self.ops[id].order).min()
    }

    /// Returns whether any read started.
    #[inline]
    fn start_groups_of(&mut self, die: DieId, is_stopped: bool) -> Result<bool, Fault> {
        let (Die { location, waiting_groups, reading_groups, ready_ns, .. }, now_ns) =
            (self.dies[die], self.now_ns);
        if now_ns < ready_ns {
            return Ok(false);
        }
        let may_run =
            |work: &Work, array: &Array| !is_stopped || may_run_in_suspension(work, array, now_ns);
        let mut started = 0;
        for group in ones(waiting_groups & !reading_groups) {
            let record = self.group_record(die, group);
            let Some(oldest) = self.take_read(record, record, may_run) else { continue };
            if self.commands.multiplane_read && !self.dies[record].reads.is_empty() {
                self.add_partners(record, oldest, may_run);
            }
            let span = match self.dies[record].command.only() {
                Some(id) => self.issue(record, Command::GroupRead(&[oldest]), Some(id))?,
                None => self.issue_pages(record, |pages, _| Command::GroupRead(pages))?,
            };
            self.await_sensing(record, location, span.end_ns);
            started |= 1 << group;
            let in_row = &mut self.dies[die].reads_in_row;
            *in_row = in_row.saturating_add(1).min(u32::MAX - 1);
            if *in_row == self.read_burst {
                // Its other groups may go on, if no write turns out to be waiting.
                self.dirty |= 1 << location.channel;
                break;
            }
        }
        if started != 0 {
            self.dies[die].reading_groups |= started;
            let (chip, bit) = (&mut self.chips[location.chip], 1 << location.die_in_chip);
            chip.sensing |= bit;
            if chip.busy & bit == 0 {
                self.occupy(location);
            }
        }
        Ok(started != 0)
    }

    /// Those of a chip's `dies` that must not read, because a burst is spent and a write is due.
    #[inline]
    fn dies_that_owe_a_write(&mut self, chip: u32, dies: u64, stopped: u64) -> u64 {
        let first_die = self.first_die(chip);
        let spent = self.spent_bursts(first_die, self.with_tied(dies));
        if spent == 0 {
            return 0;
        }
        let owing = ones(spent & !stopped).filter(|&die| self.may_have_write(first_die + die));
        let holding = self.with_tied(owing.fold(0, |dies, die| dies | 1 << die));
        if holding != 0 {
            reached("reads stand back for a write after a burst");
            let location = self.dies[first_die].location;
            self.chips[chip].holding_reads |= holding;
            self.channels[location.channel.into()].holding_chips |= 1 << location.chip_in_channel;
        }
        holding | self.with_tied(spent & stopped)
    }

    /// Those of a chip's `dies` that have read a whole burst.
    #[inline]
    pub(super) fn spent_bursts(&self, first_die: DieId, dies: u64) -> u64 {
        let is_spent = |die: u32| self.dies[first_die + die].reads_in_row >= self.read_burst;
        ones(dies).fold(0, |spent, die| spent | u64::from(is_spent(die)) << die)
    }

    /// Where planes are chosen at dispatch, only the write pass can tell for sure.
    fn may_have_write(&self, die: DieId) -> bool {
        let location = self.dies[die].location;
        let is_here = |class: u32| self.array.layout().of_plane(PlaneId(class)).die == die;
        self.chips[location.chip].yielding >> location.die_in_chip & 1 == 1
            || match self.writes.classes.are_planes() {
                true => {
                    self.writes.ways_wanted(location.channel.into()) != 0
                        && self
                            .geometry
                            .planes_of(die)
                            .any(|plane| self.writes.front(plane.0).is_some())
                        || self.fresh.iter().any(|&(_, class)| is_here(class))
                }
                false => {
                    let ways = self.writes.ways_wanted(location.channel.into());
                    (ways >> location.chip_in_channel | self.fresh_channels >> location.channel) & 1
                        == 1
                }
            }
    }

    /// After a write pass over an idle channel: a die that is still free had no write waiting after all.
    pub(super) fn release_held_reads(&mut self, channel: u32) {
        for way in ones(std::mem::take(&mut self.channels[channel].holding_chips)) {
            let number = self.chip_at(channel, way);
            let chip = &mut self.chips[number];
            for die in ones(std::mem::take(&mut chip.holding_reads) & chip.free) {
                let die = self.first_die(number) + die;
                self.dies[die].reads_in_row = 0;
                self.dirty |= 1 << channel;
            }
        }
    }
}
