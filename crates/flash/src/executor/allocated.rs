//! Writes whose class an allocation policy gives, in place of the strategy's table.

use flashlane_base::Lpn;
use flashlane_base::store::{List, low_bits};
use flashlane_policy::allocation::{Allocator, Cursors, Level, Load};
use flashlane_policy::report::fail;

use super::state::Executor;
use super::write_queues::WriteQueues;
use crate::work::Work;

impl Executor {
    /// From now on, late-bound writes go where this says.
    pub fn allocate_by(&mut self, allocator: Allocator) {
        self.allocator = Some(Box::new(allocator));
    }

    pub fn allocator(&mut self) -> Option<&mut Allocator> {
        self.allocator.as_deref_mut()
    }

    pub fn has_waiting_writes(&self) -> bool {
        self.queued_writes().next().is_some()
    }

    #[inline(always)]
    pub(super) fn class_of(&self, work: &Work) -> u32 {
        match &self.allocator {
            Some(allocator) => allocator.class_of(work.lpn),
            None => self.writes.class_of(work),
        }
    }

    /// Asks the policy about a write that is in no list yet.
    #[inline(never)]
    pub(super) fn allocate(&mut self, lpn: Lpn) {
        let Some(mut allocator) = self.allocator.take() else { return };
        let mut target = allocator.policy.allocate(lpn, Some(self));
        // Of two writes to one page the later must win, so it may not pass the earlier one.
        if let Some(last) = allocator.last_target(lpn).filter(|&it| it != target) {
            let queue = self.in_order.unwrap_or(self.writes.queue(allocator.class_of(lpn)));
            let mut waiting = self.members(queue).chain(self.fresh.iter().map(|it| it.0));
            if waiting.any(|id| self.ops[id].work.is_late_bound && self.ops[id].work.lpn == lpn) {
                target = last;
            }
        }
        let has_new_classes = allocator.assign(lpn, target);
        self.allocator = Some(allocator);
        if has_new_classes {
            self.adopt_classes();
        }
    }

    /// Makes queues for the allocator's classes. The writes that wait count as fresh again.
    pub fn adopt_classes(&mut self) {
        let Some(allocator) = &self.allocator else { return };
        let (classes, priority) = (allocator.classes(), &self.priority);
        self.cursors =
            Cursors::new(&self.geometry, &allocator.strategy(), priority, &classes.pools);
        let mut waiting: Vec<_> = self.queued_writes().map(|(id, _)| id).collect();
        waiting.sort_by_key(|&id| self.ops[id].order);
        self.fresh = waiting.iter().map(|&id| (id, self.class_of(&self.ops[id].work))).collect();
        self.writes = WriteQueues::new(&self.geometry, classes, self.in_order.is_some())
            .unwrap_or_else(|error| fail(error));
        if !self.fresh.is_empty() || self.in_order.is_some_and(|it| !it.is_empty()) {
            self.fresh_channels = low_bits(self.geometry.channels);
        }
    }

    fn members(&self, mut list: List) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || self.ops.pop(&mut list))
    }

    /// Each with its class. Under `fifo` there are none.
    fn queued_writes(&self) -> impl Iterator<Item = (u32, u32)> {
        let of_class = |class| self.members(self.writes.queue(class)).map(move |id| (id, class));
        (0..self.writes.classes.count()).flat_map(of_class).chain(self.fresh.iter().copied())
    }
}

impl Load for Executor {
    fn operations(&self, level: Level) -> Vec<u32> {
        let sizes = Level::ALL.map(|it| it.size(&self.geometry));
        let (outer, inner) = sizes.split_at(level as usize + 1);
        let mut counts = vec![0; outer.iter().product::<u32>() as usize];
        let planes_each: u32 = inner.iter().product();
        let on_dies = self.dies.iter().flat_map(|it| [it.reads, it.command]);
        let placed = on_dies.flat_map(|list| self.members(list));
        let reads_in_order = self.members(self.in_order.unwrap_or_default());
        for id in placed.chain(reads_in_order.filter(|&id| !self.ops[id].work.is_late_bound)) {
            counts[(self.ops[id].work.at.plane.0 / planes_each) as usize] += 1;
        }
        for (_, class) in self.queued_writes() {
            let mut sets = self.writes.classes.allowed(class).iter().zip(outer);
            let place = sets.try_fold(0, |place, (set, size)| {
                set.is_power_of_two().then(|| place * size + set.trailing_zeros())
            });
            place.inspect(|&place| counts[place as usize] += 1);
        }
        counts
    }
}
