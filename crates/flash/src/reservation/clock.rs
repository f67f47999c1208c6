//! When a channel wakes, and what it then starts.
//!
//! Of what wants a free channel, GC's steps and read commands go first, then sensed data, and last
//! new programs.

use flashlane_base::NEVER;
use flashlane_base::store::ones;

use super::state::Reservations;
use crate::allocation::DynamicAllocation;
use crate::flash::Flash;

impl Reservations {
    /// [`NEVER`] if nothing is pending. It is exact only after a dispatch.
    #[inline(always)]
    pub fn next_event_ns(&self) -> u64 {
        self.wake_ns.min(self.read_ends.first_ns()).min(self.erase_ends.first_ns())
    }

    /// Opens an instant, which is no later than the next event.
    #[inline(always)]
    pub fn advance_to(&mut self, time_ns: u64, flash: &mut Flash, ftl: &mut dyn DynamicAllocation) {
        flash.context.now_ns = time_ns;
        while let Some(die) = self.erase_ends.pop_due(time_ns) {
            self.end_erase(die, &mut flash.context, ftl);
        }
        if self.wake_ns == time_ns {
            for channel in ones(self.sleeping) {
                self.dirty |= u64::from(self.buses[channel].wake_ns == time_ns) << channel;
            }
        }
    }

    /// The waiter of a read that ends now. The reads of one instant end in the order of their channels.
    #[inline(always)]
    pub fn pop_ended_read(&mut self, now_ns: u64) -> Option<u32> {
        self.read_ends.pop_due(now_ns).map(|(_, waiter)| waiter)
    }

    /// Ends an instant by starting all that can start, and gives `programmed` the waiter and the end of
    /// each write. Nothing will be submitted before `quiet_until_ns`, except in answer to an event.
    #[inline(always)]
    pub fn dispatch(
        &mut self,
        mut quiet_until_ns: u64,
        flash: &mut Flash,
        ftl: &mut dyn DynamicAllocation,
        mut programmed: impl FnMut(u32, u64),
    ) {
        // The host may answer a write that has just started.
        if self.dispatch_lone(flash, ftl, &mut programmed) {
            quiet_until_ns = 0;
        }
        self.take_urgency_changes(&mut flash.context, ftl);
        if self.dirty | self.fresh != 0 {
            self.start_waiting(quiet_until_ns, flash, ftl, &mut programmed);
        }
    }

    #[inline(never)]
    fn start_waiting(
        &mut self,
        mut quiet_until_ns: u64,
        flash: &mut Flash,
        ftl: &mut dyn DynamicAllocation,
        programmed: &mut impl FnMut(u32, u64),
    ) {
        let (now_ns, mut changed) = (flash.context.now_ns, 0);
        while let (touched, fresh) = (self.dirty, self.fresh)
            && touched | fresh != 0
        {
            (self.dirty, self.fresh, changed) = (0, 0, changed | touched);
            let (context, mut idle) = (&mut flash.context, 0);
            for channel in ones(touched) {
                let bus = &self.buses[channel];
                if bus.free_ns <= now_ns && bus.reading | bus.held != 0 {
                    let is_alone = touched | fresh == 1 << channel;
                    let quiet_until_ns = if is_alone { quiet_until_ns } else { 0 };
                    self.start_gc_and_reads(channel, quiet_until_ns, context, ftl);
                }
                let bus = &self.buses[channel];
                if !bus.is_idle(now_ns) {
                } else if self.classes.is_some() {
                    idle |= 1 << channel;
                } else if bus.writing | bus.loaded != 0 {
                    self.start_static_writes(channel, context, ftl, programmed);
                }
            }
            if idle | fresh != 0 {
                changed |= self.start_dynamic_writes(idle, fresh, flash, ftl, programmed);
            }
            self.take_urgency_changes(&mut flash.context, ftl);
            quiet_until_ns = 0;
        }
        // Data goes last, since a write on another channel may yet have called for GC on this one.
        for channel in ones(changed) {
            let bus = &self.buses[channel];
            if bus.free_ns.max(bus.sensed.first_ns()) <= now_ns {
                self.move_data_out(channel, &mut flash.context);
            }
        }
        self.set_wakes(changed, now_ns);
    }

    #[inline(always)]
    pub(super) fn set_wakes(&mut self, channels: u64, now_ns: u64) {
        for channel in ones(channels) {
            let wanted_ways = self.wanted_ways(channel);
            let bus = &mut self.buses[channel];
            let mut wake_ns = bus.sensed.first_ns();
            // A chip that could start now and has not is out of room, and waits for its GC.
            let after_ns = if bus.free_ns > now_ns { 0 } else { now_ns + 1 };
            for way in ones(bus.reading | bus.writing | bus.held | wanted_ways) {
                let free_ns = self.chips[bus.first_chip + way].free_ns;
                wake_ns = wake_ns.min(if free_ns >= after_ns { free_ns } else { NEVER });
            }
            (bus.wake_ns, bus.wanted) = (wake_ns.max(bus.free_ns), wanted_ways);
            self.sleeping =
                self.sleeping & !(1 << channel) | u64::from(wake_ns != NEVER) << channel;
        }
        self.wake_ns = self.first_wake_ns(self.sleeping);
    }

    #[inline(always)]
    pub(super) fn first_wake_ns(&self, channels: u64) -> u64 {
        ones(channels).fold(NEVER, |first_ns, channel| first_ns.min(self.buses[channel].wake_ns))
    }
}
