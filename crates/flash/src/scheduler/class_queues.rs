//! Programs that wait for dynamic allocation: one queue for each class of the strategy.

use flashlane_base::store::{List, PerChannel, Slab, SmallTable, ones};
use flashlane_nand::Geometry;
use flashlane_policy::allocation::Classes;

use crate::channel::{Queued, move_to_front};

/// The classes that share their channel and way, where those are static.
#[derive(Clone, Default)]
struct Family {
    /// Those of its classes that have a program waiting.
    waiting: Vec<u32>,
    channel: u32,
    /// The ways that its classes may use.
    ways: u64,
}

#[derive(Clone)]
pub struct ClassQueues {
    pub classes: Classes,
    /// For each class, its queue and its family.
    queues: SmallTable<(List, u32)>,
    families: SmallTable<Family>,
    /// For each static channel, the ways that waiting programs may use.
    wanted_ways: PerChannel<u64>,
    /// All ones, or 0 if any channel will do and the first entry stands for them all.
    channel_mask: u32,
    waiting_classes: u32,
}

impl ClassQueues {
    pub fn new(geometry: &Geometry, classes: Classes) -> ClassQueues {
        let [channels, ways, dies, planes] = classes.sizes;
        let family_size = dies * planes * classes.pools.len() as u32;
        let family = |number: u32| {
            let own = (0..family_size).map(|class| classes.allowed(number * family_size + class));
            let ways_used = own.fold(0, |set, allowed| set | allowed[1]);
            Family { waiting: Vec::new(), channel: number / ways, ways: ways_used }
        };
        ClassQueues {
            queues: (0..classes.count())
                .map(|class| (List::default(), class / family_size))
                .collect(),
            families: (0..channels * ways).map(family).collect(),
            wanted_ways: PerChannel::default(),
            channel_mask: if channels < geometry.channels { 0 } else { u32::MAX },
            waiting_classes: 0,
            classes,
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting_classes == 0
    }

    #[inline(always)]
    pub fn is_channel_dynamic(&self) -> bool {
        self.channel_mask == 0
    }

    #[inline(always)]
    pub fn wanted_ways(&self, channel: u32) -> u64 {
        self.wanted_ways[channel & self.channel_mask]
    }

    #[inline(always)]
    pub fn queue(&self, class: u32) -> List {
        self.queues[class].0
    }

    /// Returns the channels on which the program might start, if it is the first of its class.
    #[inline(always)]
    pub fn push<T>(&mut self, class: u32, id: u32, queued: &mut Slab<T>) -> u64 {
        let (queue, family) = &mut self.queues[class];
        let was_empty = queue.is_empty();
        queued.push(queue, id);
        if !was_empty {
            return 0;
        }
        let family = &mut self.families[*family];
        family.waiting.push(class);
        self.waiting_classes += 1;
        self.wanted_ways[family.channel] |= family.ways;
        self.classes.allowed(class)[0]
    }

    /// Makes a program the first of its class.
    pub fn move_to_front(&mut self, class: u32, id: u32, queued: &mut Slab<Queued>) {
        move_to_front(queued, &mut self.queues[class].0, id);
    }

    #[inline(always)]
    pub fn pop<T>(&mut self, class: u32, queued: &Slab<T>) {
        let (queue, family) = &mut self.queues[class];
        queued.pop(queue);
        if queue.is_empty() {
            let family = &mut self.families[*family];
            family.waiting.retain(|&other| other != class);
            self.waiting_classes -= 1;
            if family.waiting.is_empty() {
                self.wanted_ways[family.channel] &= !family.ways;
            }
        }
    }

    /// Visits each class with a waiting program that could use one of these ways of a channel.
    #[inline(always)]
    pub fn for_each_waiting(&self, channel: u32, ways: u64, mut visit: impl FnMut(u32)) {
        let static_ways = self.classes.sizes[1];
        let ways = ways & self.wanted_ways(channel);
        let first_family = (channel & self.channel_mask) * static_ways;
        for way in ones(if static_ways == 1 { ways.min(1) } else { ways }) {
            self.families[first_family + way].waiting.iter().for_each(|&class| visit(class));
        }
    }
}
