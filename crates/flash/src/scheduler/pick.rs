//! Picking transactions from the scheduler's queues, oldest first, and giving each a plane.

use flashlane_base::store::{List, PerChannel, SmallTable, low_bits, ones, ones_from};
use flashlane_base::{Pba, PlaneId};
use flashlane_nand::{Geometry, Layout, Operation};
use flashlane_policy::allocation::{Allocator, Classes, Cursors, Level, Priority, Strategy};

use super::class_queues::ClassQueues;
use crate::allocation::DynamicAllocation;
use crate::channel::{Channel, Context, Queued};
use crate::chooser::QueuedWrite;
use crate::transaction::Transaction;

#[derive(Clone)]
pub struct Scheduler {
    pub(super) queues: ClassQueues,
    pub cursors: Cursors,
    pub layout: Layout,
    pub priority: Priority,
    pub allocator: Option<Box<Allocator>>,
    /// Under `fifo`, the one queue of all transactions.
    pub(super) in_order: Option<List>,
    /// Whether any transaction waits here, and not at its plane.
    pub has_queues: bool,
    /// The channels that a transaction which has come at this instant may use.
    pub fresh_channels: u64,
    /// Under `channel-order`, the reads that wait for older writes, and the channels that may have some.
    pub held_reads: PerChannel<List>,
    pub holding_channels: u64,
    /// Scratch space: the first of each class, by its order.
    heads: Vec<(u64, u32)>,
}

impl Scheduler {
    pub fn new(
        geometry: &Geometry,
        classes: Classes,
        strategy: &Strategy,
        priority: &Priority,
        allocator: Option<Allocator>,
        is_fifo: bool,
    ) -> Scheduler {
        Scheduler {
            cursors: Cursors::new(geometry, strategy, priority, &classes.pools),
            has_queues: is_fifo || allocator.is_some() || !classes.are_planes(),
            queues: ClassQueues::new(geometry, classes),
            layout: Layout::new(geometry),
            priority: priority.clone(),
            allocator: allocator.map(Box::new),
            in_order: is_fifo.then(List::default),
            fresh_channels: 0,
            held_reads: PerChannel::default(),
            holding_channels: 0,
            heads: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn is_fifo(&self) -> bool {
        self.in_order.is_some()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.in_order.map_or(self.queues.is_empty(), |queue| queue.is_empty())
    }

    #[inline(always)]
    pub fn classes(&self) -> &Classes {
        &self.queues.classes
    }

    /// Where programs wait, if not at their planes.
    pub fn class_queues(&self) -> Option<&ClassQueues> {
        self.has_queues.then_some(&self.queues)
    }

    /// The classes, and the cursors that functional mode moves on.
    pub fn classes_and_cursors(&mut self) -> (&Classes, &mut Cursors, &Layout) {
        (&self.queues.classes, &mut self.cursors, &self.layout)
    }

    /// A transaction that names its page needs a static strategy, whose classes are planes.
    #[inline(always)]
    pub fn class_of(&self, transaction: &Transaction) -> u32 {
        match &self.allocator {
            _ if !transaction.is_unplaced => transaction.at.plane.0,
            Some(allocator) => allocator.assignments.class_of(transaction.lpn),
            None => self.queues.classes.of(transaction.lpn),
        }
    }

    /// The chips of a channel that a waiting transaction may use.
    #[inline(always)]
    pub fn wanted_ways(&self, channel: u32) -> u64 {
        match self.in_order {
            _ if !self.has_queues => 0,
            Some(queue) => u64::from(!queue.is_empty()).wrapping_neg(),
            None => self.queues.wanted_ways(channel),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, id: u32, context: &mut Context) {
        self.fresh_channels |= match &mut self.in_order {
            Some(queue) => {
                let was_empty = queue.is_empty();
                context.queued.push(queue, id);
                if was_empty { low_bits(context.geometry.channels) } else { 0 }
            }
            None => {
                let class = self.class_of(&context.queued[id].transaction);
                self.queues.push(class, id, &mut context.queued)
            }
        };
    }

    /// The order of the oldest program that may use a channel, or the highest number if none waits.
    pub fn oldest_write(&self, channel: u32, context: &Context) -> u64 {
        let mut oldest = u64::MAX;
        self.queues.for_each_waiting(channel, u64::MAX, |class| {
            if let Some(id) = self.queues.queue(class).front()
                && self.classes().allowed(class)[0] >> channel & 1 == 1
            {
                oldest = oldest.min(context.queued[id].order);
            }
        });
        oldest
    }

    /// Under `fifo` or `channel-order`, takes a read of one of these blocks out of its turn.
    pub fn take_read_of(&mut self, blocks: &[Pba], context: &mut Context) -> Option<u32> {
        let reads_block = |Queued { transaction, .. }: &Queued| {
            transaction.operation == Operation::Read && blocks.contains(&transaction.at.pba())
        };
        if self.holding_channels != 0 {
            let channel = context.sites[blocks.first()?.plane].channel;
            return context.queued.extract(&mut self.held_reads[channel], reads_block);
        }
        let id = context.queued.extract(self.in_order.as_mut()?, reads_block)?;
        self.fresh_channels = low_bits(context.geometry.channels);
        Some(id)
    }

    /// Lets waiting transactions claim planes on the idle ones among the `changed` channels.
    /// Returns the channels that have claims.
    #[inline(never)]
    pub fn pick(
        &mut self,
        changed: u64,
        channels: &mut SmallTable<Channel>,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) -> u64 {
        if self.is_fifo() {
            self.pick_in_order(channels, context, ftl)
        } else if self.queues.is_channel_dynamic() {
            self.pick_by_class(changed, channels, context, ftl)
        } else {
            ones(changed).fold(0, |used, channel| {
                used | self.pick_by_class(1 << channel, channels, context, ftl)
            })
        }
    }

    fn pick_in_order(
        &mut self,
        channels: &mut SmallTable<Channel>,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) -> u64 {
        let mut used = 0;
        while let Some(id) = self.in_order.and_then(|queue| queue.front()) {
            let class = self.class_of(&context.queued[id].transaction);
            let Some(plane) = self.choose_plane(id, class, u64::MAX, channels, context, ftl) else {
                break;
            };
            self.in_order.as_mut().and_then(|queue| context.queued.pop(queue));
            used |= self.claim(id, plane, channels, context);
        }
        used
    }

    /// Once the oldest of a class fits nowhere, nor does the rest of it, which has the same choices.
    #[inline(always)]
    fn pick_by_class(
        &mut self,
        open: u64,
        channels: &mut SmallTable<Channel>,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) -> u64 {
        let Scheduler { queues, heads, .. } = self;
        let first = open.trailing_zeros();
        let ways = if open.is_power_of_two() { channels[first].free_chips } else { u64::MAX };
        heads.clear();
        queues.for_each_waiting(first, ways, |class| {
            heads.extend(queues.queue(class).front().map(|id| (context.queued[id].order, class)));
        });
        if heads.len() > 1 {
            heads.sort_unstable_by_key(|&(order, _)| std::cmp::Reverse(order));
        }
        let mut used = 0;
        while let Some((_, class)) = self.heads.pop()
            && let Some(id) = self.queues.queue(class).front()
        {
            let Some(plane) = self.choose_plane(id, class, open, channels, context, ftl) else {
                continue;
            };
            if context.chooser.is_some() {
                let head = QueuedWrite { id, queue: class, plane };
                used |= self.claim_chosen(head, channels, context, ftl);
            } else {
                self.queues.pop(class, &context.queued);
                used |= self.claim(id, plane, channels, context);
            }
            if let Some(next) = self.queues.queue(class).front() {
                let order = context.queued[next].order;
                let place = self.heads.partition_point(|&(other, _)| other > order);
                self.heads.insert(place, (order, class));
            }
        }
        used
    }

    /// Lets a scheduler policy choose which program takes the target that `head` has found.
    #[inline(never)]
    fn claim_chosen(
        &mut self,
        head: QueuedWrite,
        channels: &mut SmallTable<Channel>,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) -> u64 {
        let channel = &channels[context.sites[head.plane].channel];
        let QueuedWrite { id, queue: class, plane } =
            channel.choose_write(head, Some(&self.queues), context, ftl);
        self.queues.move_to_front(class, id, &mut context.queued);
        self.queues.pop(class, &context.queued);
        if self.queues.queue(class).is_empty() {
            self.heads.retain(|&(_, other)| other != class);
        }
        self.claim(id, plane, channels, context)
    }

    #[inline(always)]
    fn claim(
        &mut self,
        id: u32,
        plane: PlaneId,
        channels: &mut SmallTable<Channel>,
        context: &mut Context,
    ) -> u64 {
        if context.queued[id].transaction.is_unplaced {
            self.cursors.advance(self.layout.of_plane(plane));
        }
        let site = context.sites[plane];
        channels[site.channel].claim(id, plane, site, context);
        1 << site.channel
    }

    /// Searches from the channel inwards, each level from its cursor.
    #[inline(always)]
    fn choose_plane(
        &self,
        id: u32,
        class: u32,
        open: u64,
        channels: &SmallTable<Channel>,
        context: &Context,
        ftl: &dyn DynamicAllocation,
    ) -> Option<PlaneId> {
        let (transaction, geometry) = (&context.queued[id].transaction, &context.geometry);
        if !transaction.is_unplaced {
            let (plane, site) = (transaction.at.plane, context.sites[transaction.at.plane]);
            let channel = &channels[site.channel];
            let fits = channel.is_idle(context.now_ns)
                && channel.accepts(transaction, plane, site, context, ftl);
            return fits.then_some(plane);
        }
        let &[allowed_channels, ways, dies, planes] = self.queues.classes.allowed(class);
        let from = |set, level, parent| ones_from(set, self.cursors.at(level, parent));
        let chip_at = |channel, way| channel * geometry.chips_per_channel + way;
        let pool =
            self.cursors.pool_of(chip_at(allowed_channels.trailing_zeros(), ways.trailing_zeros()));
        for number in from(allowed_channels & open, Level::Channel, pool) {
            let channel = &channels[number];
            if !channel.is_idle(context.now_ns) {
                continue;
            }
            for way in
                from(ways & channel.free_chips, Level::Way, self.cursors.channel_in(pool, number))
            {
                let chip = chip_at(number, way);
                for die in from(dies & channel.free_dies(way), Level::Die, chip) {
                    let die = chip * geometry.dies_per_chip + die;
                    let first = PlaneId(die * geometry.planes_per_die);
                    if !channel.die_accepts(transaction, context.sites[first], context) {
                        continue;
                    }
                    for plane in from(planes, Level::Plane, die).map(|plane| first + plane) {
                        if channel.plane_accepts(
                            transaction,
                            plane,
                            context.sites[plane],
                            context,
                            ftl,
                        ) {
                            return Some(plane);
                        }
                    }
                }
            }
        }
        None
    }
}
