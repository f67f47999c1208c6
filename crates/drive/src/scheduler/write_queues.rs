//! Waiting programs, erases and copybacks: one queue for each class of the strategy.

use flashlane_nand::Geometry;

use super::state::Op;
use crate::RunError;
use crate::allocation::{Classes, Strategy};
use crate::store::{Bits, List, Slab, Touch, ones};

/// A group is the classes that share their channel and way, where those are static.
#[derive(Clone, Copy, Default)]
struct Group {
    waiting_classes: u32,
    channel: u8,
    /// The ways that its classes may use.
    ways: u64,
}

pub struct WriteQueues {
    pub classes: Classes,
    /// For each class, its queue and its group.
    queues: Vec<(List, u32)>,
    waiting: Bits,
    groups: Vec<Group>,
    classes_per_group: u32,
    /// For each static channel, the ways that waiting work may use.
    ways_wanted: Vec<u64>,
    any_channel: bool,
}

impl WriteQueues {
    pub fn new(geometry: &Geometry, strategy: &Strategy) -> Result<WriteQueues, RunError> {
        let classes = Classes::new(geometry, strategy);
        let [channels, ways, dies, planes] = classes.sizes;
        let classes_per_group = dies * planes;
        let group = |number: u32| Group {
            waiting_classes: 0,
            channel: (number / ways) as u8,
            ways: classes.allowed(number * classes_per_group)[1],
        };
        Ok(WriteQueues {
            queues: (0..classes.count())
                .map(|it| (List::default(), it / classes_per_group))
                .collect(),
            waiting: Bits::new(classes.count().into(), Touch::Sparse)?,
            groups: (0..channels * ways).map(group).collect(),
            classes_per_group,
            ways_wanted: vec![0; channels as usize],
            any_channel: channels < geometry.channels,
            classes,
        })
    }

    /// Whether work waits that any channel could take.
    #[inline]
    pub fn roams(&self) -> bool {
        self.any_channel && self.ways_wanted[0] != 0
    }

    #[inline]
    pub fn ways_wanted(&self, channel: u32) -> u64 {
        self.ways_wanted[if self.any_channel { 0 } else { channel as usize }]
    }

    #[inline]
    pub fn front(&self, class: u32) -> Option<u32> {
        self.queues[class as usize].0.front()
    }

    #[inline]
    pub fn push(&mut self, class: u32, id: u32, ops: &mut Slab<Op>) {
        let (queue, group) = &mut self.queues[class as usize];
        if queue.is_empty() {
            self.waiting.insert(class as usize);
            let group = &mut self.groups[*group as usize];
            group.waiting_classes += 1;
            self.ways_wanted[group.channel as usize] |= group.ways;
        }
        ops.push(queue, id);
    }

    #[inline]
    pub fn pop(&mut self, class: u32, ops: &Slab<Op>) {
        let (queue, group) = &mut self.queues[class as usize];
        ops.pop(queue);
        if queue.is_empty() {
            self.waiting.remove(class as usize);
            let group = &mut self.groups[*group as usize];
            group.waiting_classes -= 1;
            if group.waiting_classes == 0 {
                self.ways_wanted[group.channel as usize] &= !group.ways;
            }
        }
    }

    /// Visits each class with waiting work that could use one of these ways of a channel.
    #[inline]
    pub fn for_each_waiting(&self, channel: u32, ways: u64, mut visit: impl FnMut(u32)) {
        let static_ways = self.classes.sizes[1];
        let ways = ways & self.ways_wanted(channel);
        let groups = if static_ways == 1 { ways.min(1) } else { ways };
        let first_group = if self.any_channel { 0 } else { channel * static_ways };
        for way in ones(groups) {
            let first = ((first_group + way) * self.classes_per_group) as usize;
            let classes = first..first + self.classes_per_group as usize;
            self.waiting.for_each_in(classes, |class| visit(class as u32));
        }
    }
}
