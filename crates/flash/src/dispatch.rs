//! The flash's part in each instant: what falls due at its start, and what starts at its end.

use flashlane_base::NEVER;
use flashlane_base::store::ones;

use crate::allocation::{DynamicAllocation, Urgency};
use crate::flash::Flash;

impl Flash {
    /// [`NEVER`] if nothing is pending. It is exact only after a dispatch.
    #[inline(always)]
    pub fn next_event_ns(&self) -> u64 {
        self.agenda.first_ns()
    }

    /// Opens an instant, which is no later than the next event, and ends what is due then.
    #[inline(always)]
    pub fn advance_to(&mut self, time_ns: u64, ftl: &mut dyn DynamicAllocation) {
        debug_assert!(
            (self.context.now_ns..=self.next_event_ns()).contains(&time_ns) && self.dirty == 0
        );
        self.context.now_ns = time_ns;
        while self.agenda.first_ns() == time_ns {
            let number = self.agenda.first_channel();
            let channel = &mut self.channels[number];
            channel.on_timer(&mut self.context, ftl);
            let mut next_ns = NEVER;
            if channel.needs_dispatch() || self.scheduler.wanted_ways(number) != 0 {
                self.dirty |= 1 << number;
            } else {
                next_ns = channel.next_event_ns(0, &self.context);
            }
            self.agenda.set(number, next_ns);
        }
    }

    /// Ends an instant by starting all that can start. No transaction will be submitted before
    /// `quiet_until_ns`, except in answer to an event of the flash.
    #[inline(always)]
    pub fn dispatch(&mut self, quiet_until_ns: u64, ftl: &mut dyn DynamicAllocation) {
        loop {
            if self.context.has_asked_ftl {
                self.take_urgency_changes(ftl);
            }
            if self.scheduler.holding_channels != 0 {
                self.release_reads();
            }
            if self.dirty | self.scheduler.fresh_channels == 0 {
                return;
            }
            let (touched, mut writable) = (std::mem::take(&mut self.dirty), 0);
            for number in ones(touched) {
                let wanted_ways = self.scheduler.wanted_ways(number);
                if self.channels[number].prepare_reads(&mut self.context) {
                    if self.channels[number].is_collecting() {
                        let is_alone = touched == 1 << number;
                        self.start_urgent_gc(
                            number,
                            if is_alone { quiet_until_ns } else { 0 },
                            ftl,
                        );
                    }
                    if self.context.chooser.is_some() {
                        let (classes, context) = (self.scheduler.class_queues(), &mut self.context);
                        self.channels[number].choose_next(classes, wanted_ways, context, ftl);
                    }
                    self.channels[number].start_reads(wanted_ways, &mut self.context);
                }
                let channel = &mut self.channels[number];
                if (channel.has_awake_targets() || wanted_ways & channel.free_chips != 0)
                    && channel.is_idle(self.context.now_ns)
                    && !(self.context.starts_lone_writes
                        && channel.start_lone_writes(&mut self.context, ftl))
                {
                    writable |= 1 << number;
                } else {
                    self.agenda.set(number, channel.next_event_ns(wanted_ways, &self.context));
                }
            }
            if writable | self.scheduler.fresh_channels != 0 {
                self.write_pass(writable, ftl);
            }
        }
    }

    #[inline]
    fn take_urgency_changes(&mut self, ftl: &mut dyn DynamicAllocation) {
        self.context.has_asked_ftl = false;
        if self.context.can_wear_out && ftl.is_worn_out() {
            self.wear_out();
        }
        if self.context.has_physics {
            self.queue_rebuild_reads();
            self.open_gate();
        }
        while let Some((plane, urgency)) = ftl.pop_urgency_change() {
            let site = self.context.sites[plane];
            self.channels[site.channel].set_urgency(site, urgency);
            self.dirty |= 1 << site.channel;
        }
    }

    #[inline(never)]
    fn start_urgent_gc(
        &mut self,
        number: u32,
        mut quiet_until_ns: u64,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let is_wanted = self.scheduler.wanted_ways(number) & self.channels[number].free_chips != 0;
        // A drive that wears out stops at once, with nothing counted ahead.
        if is_wanted
            || self.scheduler.fresh_channels | self.scheduler.holding_channels != 0
            || self.context.can_wear_out
        {
            quiet_until_ns = 0;
        } else if quiet_until_ns > self.context.now_ns {
            self.agenda.set(number, NEVER);
            quiet_until_ns = quiet_until_ns.min(self.next_event_ns());
        }
        self.start_gc_steps(number, Urgency::Urgent, quiet_until_ns, ftl);
    }

    fn start_gc_steps(
        &mut self,
        number: u32,
        urgency: Urgency,
        quiet_until_ns: u64,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let Flash { channels, scheduler, context, .. } = self;
        let take_read =
            &mut |blocks: &[_], context: &mut _| scheduler.take_read_of(blocks, context);
        channels[number].start_gc_steps(urgency, quiet_until_ns, take_read, context, ftl);
    }

    /// Starts programs and erases on idle channels: those of GC's moves, then the waiting ones,
    /// oldest first, and last any GC that gives way to the host.
    #[inline(never)]
    fn write_pass(&mut self, writable: u64, ftl: &mut dyn DynamicAllocation) {
        let Flash { channels, scheduler, context, heads, .. } = self;
        let (fresh, mut used) = (std::mem::take(&mut scheduler.fresh_channels), writable);
        for number in ones(if context.chooser.is_some() { writable } else { 0 }) {
            channels[number].choose_gc_or_write(scheduler.class_queues(), context, ftl);
        }
        if scheduler.has_queues {
            used |= scheduler.pick(writable | fresh, channels, context, ftl);
        } else {
            ones(writable).for_each(|number| channels[number].claim_queued(heads, context, ftl));
        }
        // In the order of claiming, so that of two writes to one page the later wins.
        for index in 0..context.unplaced.len() {
            let id = context.unplaced[index];
            let site = context.sites[context.queued[id].transaction.at.plane];
            channels[site.channel].place(id, site, context, ftl);
            context.has_asked_ftl = true;
        }
        context.unplaced.clear();
        for number in ones(used) {
            let (channel, context) = (&mut self.channels[number], &mut self.context);
            let is_collecting = channel.is_collecting();
            if is_collecting {
                channel.program_moved_pages(context);
            }
            channel.launch_claims(context);
            if is_collecting {
                self.start_gc_steps(number, Urgency::Yielding, 0, ftl);
            }
            self.dirty |= u64::from(self.channels[number].end_pass(&self.context)) << number;
            self.set_timer(number);
        }
        // What has just come and cannot start needs its channels to wake when they fall idle.
        for number in ones(if self.scheduler.is_empty() { 0 } else { fresh & !used }) {
            if self.scheduler.wanted_ways(number) & self.channels[number].free_chips != 0 {
                self.channels[number].catch_up(&mut self.context);
                self.set_timer(number);
            }
        }
    }

    #[inline(always)]
    fn set_timer(&mut self, number: u32) {
        let wanted_ways = self.scheduler.wanted_ways(number);
        self.agenda.set(number, self.channels[number].next_event_ns(wanted_ways, &self.context));
    }
}
