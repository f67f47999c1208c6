//! Stopping programs and erases for host reads, and resuming them. Tied dies stop and resume together.

use flashlane_base::store::{ones, set_bit};
use flashlane_base::{DieId, Fault, reached};
use flashlane_nand::Command;

use super::group_reads::may_run_in_suspension;
use super::records::Die;
use super::state::Executor;
use crate::events::Event;

impl Executor {
    /// Neither needs the channel, so this runs even while that is busy.
    #[inline]
    pub(super) fn suspend_and_resume(&mut self, channel: u32) -> Result<(), Fault> {
        for way in ones(self.channels[channel].read_chips | self.channels[channel].suspended_chips)
        {
            let number = self.chip_at(channel, way);
            let chip = &self.chips[number];
            let running = chip.busy & !(chip.suspended | chip.sensing);
            let mut left = chip.suspended | running & self.with_tied(chip.reading);
            while left != 0 {
                let dies = self.with_tied(left & left.wrapping_neg());
                left &= !dies;
                match self.chips[number].suspended & dies {
                    0 => self.try_to_suspend(number, dies, running & dies)?,
                    suspended => self.try_to_resume(number, dies, suspended)?,
                }
            }
        }
        Ok(())
    }

    fn try_to_suspend(&mut self, chip: u32, dies: u64, running: u64) -> Result<(), Fault> {
        let first_die = self.first_die(chip);
        let mut from_ns = 0;
        for die in ones(running).map(|die| first_die + die) {
            match self.array.suspendable_from_ns(die).filter(|_| !self.dies[die].runs_to_end) {
                Some(die_from_ns) => from_ns = die_from_ns.max(from_ns),
                None => return Ok(()),
            }
        }
        let first_running = first_die + running.trailing_zeros();
        let is_awaited = from_ns > self.now_ns && self.dies[first_running].wake_ns == from_ns;
        if is_awaited || !self.host_read_waits(first_die, dies) {
            return Ok(());
        }
        let location = self.dies[first_running].location;
        let wake = Event::Wake { channel: location.channel.into() };
        if from_ns > self.now_ns {
            self.dies[first_running].wake_ns = from_ns;
            self.events.post(from_ns, wake);
            return Ok(());
        }
        let mut ready_ns = self.now_ns;
        for die in ones(running).map(|die| first_die + die) {
            ready_ns = self.issue(die, Command::Suspend { die }, None)?.end_ns;
            self.events.cancel_cells_done(die);
        }
        for die in ones(dies) {
            let state = &mut self.dies[first_die + die];
            (state.ready_ns, state.reads_in_row) = (ready_ns, 0);
        }
        self.chips[chip].suspended |= running;
        self.channels[location.channel.into()].suspended_chips |= 1 << location.chip_in_channel;
        if ready_ns > self.now_ns {
            self.events.post(ready_ns, wake);
        }
        Ok(())
    }

    fn try_to_resume(&mut self, chip: u32, dies: u64, suspended: u64) -> Result<(), Fault> {
        let first_die = self.first_die(chip);
        let Die { location, ready_ns, .. } = self.dies[first_die + suspended.trailing_zeros()];
        if self.chips[chip].sensing & dies != 0 || self.now_ns < ready_ns {
            return Ok(());
        }
        let reads_wait = self.host_read_waits(first_die, dies);
        if reads_wait && self.spent_bursts(first_die, dies) == 0 {
            return Ok(());
        }
        for die in ones(suspended).map(|die| first_die + die) {
            let span = self.issue(die, Command::Resume { die }, None)?;
            self.await_cells(self.dies[die].location, span);
            if reads_wait && self.array.timing().min_run_ns == 0 {
                // Otherwise the reads that still wait would stop it again before it had run at all.
                reached("an operation resumes after a burst, and runs to its end");
                self.dies[die].runs_to_end = true;
            }
        }
        let still_suspended = &mut self.chips[chip].suspended;
        *still_suspended &= !dies;
        let chips = &mut self.channels[location.channel.into()].suspended_chips;
        set_bit(chips, location.chip_in_channel, *still_suspended != 0);
        Ok(())
    }

    /// Whether one of a chip's `dies` has a read queued that could run during a suspension.
    fn host_read_waits(&self, first_die: DieId, dies: u64) -> bool {
        // GC may have queued thousands of reads, which are not worth looking through.
        let dies = ones(dies).map(|die| first_die + die);
        let queues = dies.filter(|&die| self.dies[die].foreground_reads > 0).flat_map(|die| {
            ones(self.dies[die].waiting_groups)
                .map(move |group| self.dies[self.group_record(die, group)].reads)
        });
        let mut reads =
            queues.flat_map(|mut rest| std::iter::from_fn(move || self.ops.pop(&mut rest)));
        reads.any(|id| may_run_in_suspension(&self.ops[id].work, &self.array, self.now_ns))
    }
}
