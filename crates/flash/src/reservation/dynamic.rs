//! Dynamic allocation: the waiting writes choose among the free planes, oldest first.

use flashlane_base::store::{ones, ones_from};
use flashlane_base::{Lpn, PlaneId};
use flashlane_policy::allocation::{Cursors, Level};

use super::state::Reservations;
use crate::allocation::DynamicAllocation;
use crate::channel::Context;
use crate::flash::Flash;
use crate::scheduler::ClassQueues;

impl Reservations {
    /// The write pass under a dynamic strategy, on the `idle` channels and on those of `fresh` that
    /// are idle too. Returns the channels whose time to wake may have changed.
    #[inline(never)]
    pub(super) fn start_dynamic_writes(
        &mut self,
        idle: u64,
        fresh: u64,
        flash: &mut Flash,
        ftl: &mut dyn DynamicAllocation,
        programmed: &mut impl FnMut(u32, u64),
    ) -> u64 {
        let (context, scheduler) = (&mut flash.context, &mut flash.scheduler);
        let mut classes = self.classes.take().expect("the strategy is dynamic");
        let mut open = idle | fresh;
        while open != 0 && !classes.is_empty() {
            // The channels are searched together only if a write may use any of them.
            let together =
                if classes.is_channel_dynamic() { open } else { open & open.wrapping_neg() };
            open &= !together;
            self.list_classes(&classes, together, context.now_ns);
            while let Some((_, class)) = self.heads.pop()
                && let Some(id) = classes.queue(class).front()
            {
                let (lpn, cursors) = (self.writes[id].lpn, &scheduler.cursors);
                let &[channels, ways, dies, planes] = classes.classes.allowed(class);
                let allowed = [channels & together, ways, dies, planes];
                // Once the oldest of a class fits nowhere, nor does the rest of it.
                let Some(plane) = self.choose_plane(lpn, allowed, cursors, context, ftl) else {
                    continue;
                };
                classes.pop(class, &self.writes);
                scheduler.cursors.advance(scheduler.layout.of_plane(plane));
                self.claim(id, plane);
                if let Some(next) = classes.queue(class).front() {
                    let order = self.writes[next].order;
                    let place = self.heads.partition_point(|&(other, _)| other > order);
                    self.heads.insert(place, (order, class));
                }
            }
        }
        let wants_more =
            |&channel: &u32| classes.wanted_ways(channel) & !self.buses[channel].wanted != 0;
        let waiting = ones(if classes.is_empty() { 0 } else { fresh });
        let mut changed = waiting.filter(wants_more).fold(0, |set, channel| set | 1 << channel);
        self.classes = Some(classes);

        // In the order of claiming, so that of two writes to one page the later wins.
        for index in 0..self.claims.len() {
            let plane = self.claims[index];
            changed |= 1 << self.planes[plane].channel;
            self.place(plane, context, ftl);
        }
        self.claims.clear();
        for channel in ones(idle) {
            if self.buses[channel].loaded != 0 {
                self.program_moved_pages(channel, context);
            }
        }
        for index in 0..self.claimed_chips.len() {
            let chip = self.claimed_chips[index];
            let claimed = std::mem::take(&mut self.chips[chip].claimed);
            self.start_programs(chip, claimed, context, programmed);
        }
        self.claimed_chips.clear();
        changed
    }

    /// Chooses the plane of a write that is alone, if one can take it now.
    #[inline(never)]
    pub(super) fn allocate_lone(
        &self,
        lpn: Lpn,
        class: u32,
        flash: &mut Flash,
        ftl: &dyn DynamicAllocation,
    ) -> Option<PlaneId> {
        let Flash { scheduler, context, .. } = flash;
        let allowed = *scheduler.classes().allowed(class);
        let plane = self.choose_plane(lpn, allowed, &scheduler.cursors, context, ftl)?;
        scheduler.cursors.advance(scheduler.layout.of_plane(plane));
        Some(plane)
    }

    /// Lists in `heads` the classes that might start a write on these channels, the oldest last.
    #[inline(always)]
    fn list_classes(&mut self, classes: &ClassQueues, channels: u64, now_ns: u64) {
        let (first, mut ways) = (channels.trailing_zeros(), u64::MAX);
        if channels.is_power_of_two() && classes.classes.sizes[1] > 1 {
            ways = self.free_among(&self.buses[first], classes.wanted_ways(first), now_ns);
        }
        self.heads.clear();
        classes.for_each_waiting(first, ways, |class| {
            self.heads
                .extend(classes.queue(class).front().map(|id| (self.writes[id].order, class)));
        });
        if self.heads.len() > 1 {
            self.heads.sort_unstable_by_key(|&(order, _)| std::cmp::Reverse(order));
        }
    }

    /// Searches the `allowed` coordinates from the channel inwards, each level from its cursor.
    #[inline(always)]
    fn choose_plane(
        &self,
        lpn: Lpn,
        [channels, ways, dies, planes]: [u64; 4],
        cursors: &Cursors,
        context: &Context,
        ftl: &dyn DynamicAllocation,
    ) -> Option<PlaneId> {
        let from = |set, level, parent| ones_from(set, cursors.at(level, parent));
        for channel in from(channels, Level::Channel, 0) {
            let bus = &self.buses[channel];
            if !bus.is_idle(context.now_ns) {
                continue;
            }
            for way in from(ways & !bus.held, Level::Way, channel) {
                let chip = &self.chips[bus.first_chip + way];
                if chip.free_ns > context.now_ns {
                    continue;
                }
                for die in from(dies, Level::Die, bus.first_chip + way) {
                    let first = chip.first_plane + die * context.geometry.planes_per_die;
                    for plane in from(planes, Level::Plane, chip.first_die.0 + die) {
                        if self.accepts(first + plane, lpn, chip.claimed, context, ftl) {
                            return Some(first + plane);
                        }
                    }
                }
            }
        }
        None
    }

    #[inline(always)]
    fn claim(&mut self, id: u32, number: PlaneId) {
        let plane = &mut self.planes[number];
        let chip = &mut self.chips[plane.chip];
        if chip.claimed == 0 {
            self.claimed_chips.push(plane.chip);
        }
        (plane.claim, chip.claimed) = (id, chip.claimed | plane.bit);
        self.claims.push(number);
    }
}
