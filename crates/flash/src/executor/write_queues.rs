//! Waiting programs, erases and copybacks: one queue for each class of the strategy.

use flashlane_base::Error;
use flashlane_base::store::{Bits, Density, List, PerChannel, Slab, SmallTable, ones};
use flashlane_nand::Geometry;
use flashlane_policy::allocation::Classes;

use super::records::Op;
use crate::work::Work;

/// A group is the classes that share their channel and way, where those are static.
#[derive(Clone, Copy, Default)]
struct Group {
    waiting_classes: u32,
    channel: u8,
    /// The channels and the ways that its classes may use.
    channels: u64,
    ways: u64,
}

#[derive(Clone)]
pub struct WriteQueues {
    pub classes: Classes,
    /// For each class, its queue and its group.
    queues: SmallTable<(List, u32)>,
    waiting: Bits,
    groups: SmallTable<Group>,
    classes_per_group: u32,
    /// For each static channel, the ways that waiting work may use.
    ways_wanted: PerChannel<u64>,
    /// All ones, or 0 if any channel will do and the first entry stands for them all.
    channel_mask: u32,
}

impl WriteQueues {
    pub fn new(
        geometry: &Geometry,
        classes: Classes,
        in_order: bool,
    ) -> Result<WriteQueues, Error> {
        let [channels, ways, dies, planes] = classes.sizes;
        let classes_per_group = dies * planes * classes.pools.len() as u32;
        let group = |number: u32| {
            let own =
                (0..classes_per_group).map(|it| classes.allowed(number * classes_per_group + it));
            let used = |level: usize| own.clone().fold(0, |set, allowed| set | allowed[level]);
            Group {
                waiting_classes: 0,
                channel: (number / ways) as u8,
                channels: used(0),
                ways: used(1),
            }
        };
        Ok(WriteQueues {
            queues: (0..classes.count())
                .map(|it| (List::default(), it / classes_per_group))
                .collect(),
            waiting: Bits::new(classes.count().into(), Density::Sparse)?,
            groups: (0..channels * ways).map(group).collect(),
            classes_per_group,
            ways_wanted: PerChannel::default(),
            channel_mask: if channels < geometry.channels || in_order { 0 } else { u32::MAX },
            classes,
        })
    }

    /// Work with a fixed page needs a static strategy, whose classes are planes.
    #[inline(always)]
    pub fn class_of(&self, work: &Work) -> u32 {
        if work.is_late_bound { self.classes.of(work.lpn) } else { work.at.plane.0 }
    }

    /// Whether waiting work can use any channel.
    #[inline]
    pub fn is_channel_dynamic(&self) -> bool {
        self.channel_mask == 0
    }

    #[inline]
    pub fn ways_wanted(&self, channel: u32) -> u64 {
        self.ways_wanted[channel & self.channel_mask]
    }

    /// For `fifo`, whose own queue may hold work for any chip.
    pub fn want_every_way(&mut self, wanted: bool) {
        self.ways_wanted[0] = if wanted { u64::MAX } else { 0 };
    }

    pub fn queue(&self, class: u32) -> List {
        self.queues[class].0
    }

    #[inline]
    pub fn front(&self, class: u32) -> Option<u32> {
        self.queues[class].0.front()
    }

    /// Returns the channels on which more ways are wanted than before.
    #[inline]
    pub fn push(&mut self, class: u32, id: u32, ops: &mut Slab<Op>) -> u64 {
        let (queue, group) = &mut self.queues[class];
        let was_empty = queue.is_empty();
        ops.push(queue, id);
        if !was_empty {
            return 0;
        }
        self.waiting.insert(class as usize);
        let group = &mut self.groups[*group];
        group.waiting_classes += 1;
        self.ways_wanted[group.channel.into()] |= group.ways;
        if group.waiting_classes == 1 { group.channels } else { 0 }
    }

    #[inline]
    pub fn pop(&mut self, class: u32, ops: &Slab<Op>) {
        let (queue, group) = &mut self.queues[class];
        ops.pop(queue);
        if queue.is_empty() {
            self.waiting.remove(class as usize);
            let group = &mut self.groups[*group];
            group.waiting_classes -= 1;
            if group.waiting_classes == 0 {
                self.ways_wanted[group.channel.into()] &= !group.ways;
            }
        }
    }

    /// Visits each class with waiting work that could use one of these ways of a channel.
    #[inline]
    pub fn for_each_waiting(&self, channel: u32, ways: u64, mut visit: impl FnMut(u32)) {
        let static_ways = self.classes.sizes[1];
        let ways = ways & self.ways_wanted(channel);
        let groups = if static_ways == 1 { ways.min(1) } else { ways };
        let first_group = (channel & self.channel_mask) * static_ways;
        for way in ones(groups) {
            let first = ((first_group + way) * self.classes_per_group) as usize;
            let classes = first..first + self.classes_per_group as usize;
            self.waiting.for_each_in(classes, |class| visit(class as u32));
        }
    }
}
