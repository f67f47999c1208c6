//! Programs whose class an allocation policy gives, in place of the strategy's table.

use flashlane_base::Lpn;
use flashlane_base::store::{low_bits, ones};
use flashlane_policy::allocation::{Allocator, Assignments, Cursors, Level, Load};

use super::class_queues::ClassQueues;
use super::pick::Scheduler;
use crate::channel::{Channel, Context};

impl Scheduler {
    /// Asks the policy about a program that is in no queue yet.
    #[inline(never)]
    pub fn allocate(&mut self, lpn: Lpn, channels: &[Channel], context: &mut Context) {
        let Some(mut allocator) = self.allocator.take() else { return };
        let Allocator { policy, assignments } = &mut *allocator;
        let mut target = policy
            .allocate(lpn, Some(&Backlog { scheduler: self, channels, context, assignments }));
        // Of two writes to one page the later must win, so it may not pass the earlier one.
        if let Some(last) = assignments.last_target(lpn).filter(|&last| last != target) {
            let queue = self.in_order.unwrap_or(self.queues.queue(assignments.class_of(lpn)));
            let mut waiting =
                context.queued.members(queue).map(|id| &context.queued[id].transaction);
            if waiting.any(|write| write.is_unplaced && write.lpn == lpn) {
                target = last;
            }
        }
        let has_new_classes = assignments.assign(lpn, target);
        self.allocator = Some(allocator);
        if has_new_classes {
            self.adopt_classes(context);
        }
    }

    /// Makes queues for the policy's classes, and moves the waiting programs to them.
    pub fn adopt_classes(&mut self, context: &mut Context) {
        let Some(Allocator { assignments, .. }) = self.allocator.as_deref() else { return };
        let classes = assignments.classes();
        self.cursors = Cursors::new(
            &context.geometry,
            &assignments.strategy(),
            &self.priority,
            &classes.pools,
        );
        let mut waiting: Vec<_> = self.waiting_by_class(context).collect();
        waiting.sort_by_key(|&id| context.queued[id].order);
        self.queues = ClassQueues::new(&context.geometry, classes);
        waiting.into_iter().for_each(|id| self.push(id, context));
        if self.in_order.is_some_and(|queue| !queue.is_empty()) {
            self.fresh_channels = low_bits(context.geometry.channels);
        }
    }

    fn waiting_by_class(&self, context: &Context) -> impl Iterator<Item = u32> {
        (0..self.classes().count())
            .flat_map(|class| context.queued.members(self.queues.queue(class)))
    }

    /// All that waits in the scheduler's queues.
    pub fn waiting(&self, context: &Context) -> impl Iterator<Item = u32> {
        let others = ones(self.holding_channels).map(|it| self.held_reads[it]).chain(self.in_order);
        self.waiting_by_class(context).chain(others.flat_map(|it| context.queued.members(it)))
    }
}

/// The load on the flash, as a policy sees it while it is asked.
struct Backlog<'a> {
    scheduler: &'a Scheduler,
    channels: &'a [Channel],
    context: &'a Context,
    assignments: &'a Assignments,
}

impl Load for Backlog<'_> {
    fn operations(&self, level: Level) -> Vec<u32> {
        let Backlog { scheduler, channels, context, assignments } = *self;
        let sizes = Level::ALL.map(|level| level.size(&context.geometry));
        let (outer, inner) = sizes.split_at(level as usize + 1);
        let mut counts = vec![0; outer.iter().product::<u32>() as usize];
        let planes_each: u32 = inner.iter().product();
        for channel in channels {
            channel
                .for_each_operation(context, |plane| counts[(plane.0 / planes_each) as usize] += 1);
        }
        for transaction in scheduler.waiting(context).map(|id| &context.queued[id].transaction) {
            if !transaction.is_unplaced {
                counts[(transaction.at.plane.0 / planes_each) as usize] += 1;
                continue;
            }
            let allowed = scheduler.classes().allowed(assignments.class_of(transaction.lpn));
            let place = allowed.iter().zip(outer).try_fold(0, |place, (set, size)| {
                set.is_power_of_two().then(|| place * size + set.trailing_zeros())
            });
            place.inspect(|&place| counts[place as usize] += 1);
        }
        counts
    }
}
