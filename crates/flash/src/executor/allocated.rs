//! Writes whose class an allocation policy gives, in place of the strategy's table.

use flashlane_base::Lpn;
use flashlane_base::store::{List, low_bits};
use flashlane_policy::allocation::{Allocator, Assignments, Cursors, Level, Load};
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
        self.queued_writes().next().is_some() || self.work_in_order().any(|it| it.is_late_bound)
    }

    #[inline(always)]
    pub(super) fn class_of(&self, work: &Work) -> u32 {
        match &self.allocator {
            Some(allocator) => allocator.assignments.class_of(work.lpn),
            None => self.writes.class_of(work),
        }
    }

    /// Asks the policy about a write that is in no list yet.
    #[inline(never)]
    pub(super) fn allocate(&mut self, lpn: Lpn) {
        let Some(mut allocator) = self.allocator.take() else { return };
        let Allocator { policy, assignments } = &mut *allocator;
        let mut target = policy.allocate(lpn, Some(&Backlog { flash: self, assignments }));
        // Of two writes to one page the later must win, so it may not pass the earlier one.
        if let Some(last) = assignments.last_target(lpn).filter(|&it| it != target) {
            let queue = self.in_order.unwrap_or(self.writes.queue(assignments.class_of(lpn)));
            let mut waiting = self.members(queue).chain(self.fresh.iter().map(|it| it.0));
            if waiting.any(|id| self.ops[id].work.is_late_bound && self.ops[id].work.lpn == lpn) {
                target = last;
            }
        }
        let has_new_classes = assignments.assign(lpn, target);
        self.allocator = Some(allocator);
        if has_new_classes {
            self.adopt_classes();
        }
    }

    /// Makes queues for the allocator's classes. The writes that wait count as fresh again.
    pub fn adopt_classes(&mut self) {
        let Some(Allocator { assignments, .. }) = self.allocator.as_deref() else { return };
        let (classes, priority) = (assignments.classes(), &self.priority);
        self.cursors =
            Cursors::new(&self.geometry, &assignments.strategy(), priority, &classes.pools);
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

    /// All that waits under `fifo`.
    fn work_in_order(&self) -> impl Iterator<Item = &Work> {
        self.members(self.in_order.unwrap_or_default()).map(|id| &self.ops[id].work)
    }

    /// Each with its class. Under `fifo` they are in `work_in_order` instead.
    fn queued_writes(&self) -> impl Iterator<Item = (u32, u32)> {
        let of_class = |class| self.members(self.writes.queue(class)).map(move |id| (id, class));
        (0..self.writes.classes.count()).flat_map(of_class).chain(self.fresh.iter().copied())
    }
}

/// The work on the flash, as a policy sees it while it is asked.
struct Backlog<'a> {
    flash: &'a Executor,
    assignments: &'a Assignments,
}

impl Load for Backlog<'_> {
    fn operations(&self, level: Level) -> Vec<u32> {
        let Backlog { flash, assignments } = self;
        let sizes = Level::ALL.map(|it| it.size(&flash.geometry));
        let (outer, inner) = sizes.split_at(level as usize + 1);
        let mut counts = vec![0; outer.iter().product::<u32>() as usize];
        let planes_each: u32 = inner.iter().product();
        let on_dies = flash.dies.iter().flat_map(|it| [it.reads, it.command]);
        let placed = on_dies.flat_map(|list| flash.members(list)).map(|id| &flash.ops[id].work);
        for work in placed.chain(flash.work_in_order().filter(|it| !it.is_late_bound)) {
            counts[(work.at.plane.0 / planes_each) as usize] += 1;
        }
        let writes_in_order = flash.work_in_order().filter(|it| it.is_late_bound);
        let queued_classes = flash.queued_writes().map(|(_, class)| class);
        for class in queued_classes.chain(writes_in_order.map(|it| assignments.class_of(it.lpn))) {
            let mut sets = flash.writes.classes.allowed(class).iter().zip(outer);
            let place = sets.try_fold(0, |place, (set, size)| {
                set.is_power_of_two().then(|| place * size + set.trailing_zeros())
            });
            place.inspect(|&place| counts[place as usize] += 1);
        }
        counts
    }
}
