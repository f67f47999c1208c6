//! The clock that a drive's parts share. Each part keeps its own timers.
//!
//! No command reaches the cache sooner than the controller's least latency after its submission. So
//! the cache and the flash may run that far ahead of the host without any result changing, and the
//! host's side then takes its completions and submits its requests several at a time. A host that
//! does not wait for completions may run ahead in its turn, which gives prefetches time to arrive.

use flashlane_base::{MAX_TIME_NS, NEVER};

use super::Drive;
use crate::cache::Backend;
use crate::device::{Device, Halt, Wake};

impl Drive {
    /// Runs the flash's own work, such as GC, to its end or at most to a time. None is begun for idleness.
    pub fn settle(&mut self, until_ns: u64) -> Halt {
        if let Some(mut drive) = self.unbuffered() {
            return drive.settle(until_ns);
        }
        self.wake_host();
        // A drive that has had no request still holds the reports of its preconditioning.
        self.take_news();
        let expected = std::mem::replace(&mut self.expects_requests, false);
        let halt = loop {
            self.below.flash.dispatch(0, &mut *self.below.ftl);
            let next_ns = self.next_event_ns().min(until_ns);
            if self.next_event_ns() > MAX_TIME_NS || self.now_ns() >= until_ns {
                break Halt::Done;
            }
            match self.advance(Wake::ByCompletion(next_ns.max(self.now_ns() + 1)), 0) {
                Halt::Done => {}
                halt => break halt,
            }
        };
        self.expects_requests = expected;
        halt
    }

    /// Runs the cache and the flash to the host's next time, and as far past it as is safe.
    #[inline(never)]
    pub(super) fn run_flash(&mut self, until_ns: u64, stops_early: bool, horizon_ns: u64) -> Halt {
        let ignored_ns = if stops_early { 0 } else { NEVER };
        loop {
            let host_ns = (self.below.commands.first_completion_ns | ignored_ns).min(until_ns);
            let (now_ns, is_worn_out) = (self.below.flash.now_ns(), self.below.flash.is_worn_out());
            let limit_ns = host_ns.saturating_add(self.slack_ns).min(horizon_ns).max(host_ns);
            if now_ns >= limit_ns || is_worn_out {
                self.interface.now_ns = host_ns.min(now_ns).max(self.interface.now_ns);
                return if host_ns > now_ns { Halt::WornOut } else { Halt::Done };
            }
            self.work_left -= 1;
            if self.work_left < 0 {
                self.work_left = self.work_per_pause;
                self.interface.now_ns =
                    self.interface.now_ns.max(now_ns.saturating_sub(self.slack_ns));
                return Halt::Paused;
            } else if !self.step(limit_ns, host_ns) {
                return Halt::Silent;
            }
        }
    }

    /// Ends the open instant, and opens the next at which anything happens, or `limit_ns` if that is
    /// sooner. The host submits nothing before `quiet_until_ns`. Returns false if there is no such instant.
    #[inline(always)]
    fn step(&mut self, limit_ns: u64, quiet_until_ns: u64) -> bool {
        let Backend { flash, ftl, .. } = &mut self.below;
        let [reads_ns, others_ns] =
            self.interface.arriving.each_ref().map(|timers| timers.first_ns());
        let arrival_ns = reads_ns.min(others_ns);
        flash.dispatch(quiet_until_ns.min(arrival_ns), &mut **ftl);
        if flash.is_worn_out() {
            return true;
        }
        let next_ns = flash.next_event_ns().min(arrival_ns).min(limit_ns);
        if next_ns > self.awake_until_ns && self.acts_before(next_ns) {
            return true;
        }
        if next_ns > MAX_TIME_NS {
            return false;
        }
        self.below.flash.advance_to(next_ns, &mut *self.below.ftl);
        self.take_news();
        if arrival_ns == next_ns {
            while let Some(id) = self.pop_arrival(next_ns) {
                self.arrive(id);
                self.take_news();
            }
        }
        true
    }

    #[inline(never)]
    pub(super) fn step_out_of_line(&mut self, limit_ns: u64) {
        self.step(limit_ns, 0);
    }

    #[inline(always)]
    fn pop_arrival(&mut self, now_ns: u64) -> Option<u32> {
        let [reads, others] = &mut self.interface.arriving;
        reads.pop_due(now_ns).or_else(|| others.pop_due(now_ns))
    }

    /// Runs the first of the drive's own timers, if that is before this time.
    #[inline(never)]
    fn acts_before(&mut self, time_ns: u64) -> bool {
        let due_ns = self.below.flash.next_due_ns();
        self.falls_idle_before(time_ns.min(due_ns)) || self.offers_blocks_before(time_ns)
    }

    /// If the host falls idle before this time, opens that instant and tells the FTL.
    fn falls_idle_before(&mut self, time_ns: u64) -> bool {
        let Backend { flash, ftl, .. } = &mut self.below;
        let idle_ns = self.interface.last_completion_ns.saturating_add(self.idle_after_ns);
        let falls_idle = self.interface.outstanding == 0
            && self.expects_requests
            && !self.host_is_idle
            && idle_ns < time_ns;
        if falls_idle {
            flash.advance_to(flash.now_ns().max(idle_ns), &mut **ftl);
            self.host_is_idle = true;
            ftl.host_fell_idle(flash);
            self.take_news();
        }
        falls_idle
    }

    #[inline(always)]
    pub(super) fn wake_host(&mut self) {
        if self.host_is_idle {
            self.host_is_idle = false;
            self.below.ftl.host_woke();
        }
    }
}
