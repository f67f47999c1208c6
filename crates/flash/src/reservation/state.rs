//! What is reserved, and what waits.

use flashlane_base::store::{List, PerDie, PerPlane, Slab, SmallTable, Timers, low_bits, ones};
use flashlane_base::{DieId, Lpn, NEVER, Pba, PlaneId, Ppa};

use super::lone::Lone;
use crate::channel::ReadQueue;
use crate::counters::BusyTime;
use crate::flash::Flash;
use crate::scheduler::ClassQueues;
use crate::transaction::Cause;

/// Each read and write comes with a *waiter*, a number of the caller's that names who waits for it.
#[derive(Clone, Default)]
pub struct Reservations {
    pub(super) buses: SmallTable<Bus>,
    pub(super) chips: SmallTable<Chip>,
    pub(super) dies: PerDie<Die>,
    pub(super) planes: PerPlane<Plane>,
    pub(super) collections: SmallTable<Collection>,
    pub(super) writes: Slab<Write>,
    /// Where writes wait under a dynamic strategy. Under a static one they wait at their planes.
    pub(super) classes: Option<Box<ClassQueues>>,
    pub(super) lone: Lone,
    pub(super) submitted: u64,

    /// Sets of channels: those to look at in the next dispatch, those that a write which has just
    /// come may use, and those with a time to wake.
    pub(super) dirty: u64,
    pub(super) fresh: u64,
    pub(super) sleeping: u64,
    /// The earliest time at which a channel wakes.
    pub(super) wake_ns: u64,
    /// When each read will have crossed its channel: the channel, and the waiter.
    pub(super) read_ends: Timers<(u32, u32)>,
    pub(super) erase_ends: Timers<DieId>,

    /// During a write pass: the waiting writes by age, the planes in order of claiming, and their chips.
    pub(super) heads: Vec<(u64, u32)>,
    pub(super) claims: Vec<PlaneId>,
    pub(super) claimed_chips: Vec<u32>,
}

/// A channel. Each set here is of its ways.
#[derive(Clone, Default)]
#[repr(align(128))]
pub(super) struct Bus {
    pub free_ns: u64,
    pub wake_ns: u64,
    /// The chips with reads waiting, with writes waiting at their planes, and that GC holds.
    pub reading: u64,
    pub writing: u64,
    pub held: u64,
    /// The chips whose GC has read a page, and has yet to program it.
    pub loaded: u64,
    /// When each chip that is reading will have sensed.
    pub sensed: Timers<u32>,
    pub busy_ns: u64,
    /// What [`Reservations::wanted_ways`] was when its time to wake was set.
    pub wanted: u64,
    pub first_chip: u32,
}

#[derive(Clone, Default)]
#[repr(align(64))]
pub(super) struct Chip {
    /// [`NEVER`] from the start of a read until its data has the channel.
    pub free_ns: u64,
    /// The set of its dies with reads waiting.
    pub reading: u64,
    /// Sets of its planes: those with writes waiting, and those claimed in this write pass.
    pub writing: u64,
    pub claimed: u64,
    /// The reads under way, in the order of their data.
    pub sensing: Vec<Sensing>,
    pub first_die: DieId,
    pub first_plane: PlaneId,
}

#[derive(Clone, Copy)]
pub(super) struct Sensing {
    /// What the start of its data would be if it had never waited.
    pub unhindered_ns: u64,
    /// `None` for a move of GC.
    pub waiter: Option<u32>,
    pub plane: PlaneId,
    pub die: DieId,
    pub sectors: u16,
}

#[derive(Clone, Default)]
#[repr(align(128))]
pub(super) struct Die {
    /// Its last command, and the length of all before that.
    pub since_ns: u64,
    pub until_ns: u64,
    busy_ns: u64,
    pub reads: ReadQueue,
}

#[derive(Clone, Default)]
#[repr(align(64))]
pub(super) struct Plane {
    /// Itself and its die's planes, as sets of its chip's planes.
    pub bit: u64,
    pub die_bits: u64,
    pub writes: List,
    /// The write that has claimed it in this pass, and the page of its block that it was given.
    pub claim: u32,
    pub page: u32,
    pub channel: u32,
    pub way: u32,
    pub chip: u32,
    pub die: DieId,
    pub die_in_chip: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Write {
    pub lpn: Lpn,
    pub order: u64,
    pub queued_ns: u64,
    pub waiter: u32,
}

/// Where a chip's GC is, between the steps that it draws from the FTL.
#[derive(Clone, Default)]
pub(super) struct Collection {
    /// The set of its dies that need GC, and the one whose victim is under way.
    pub urgent: u64,
    pub die: Option<u32>,
    pub cause: Cause,
    /// The moves that are left, the next one last, and where that goes.
    pub from: Pba,
    pub pages: Vec<u16>,
    pub to: Ppa,
}

impl Bus {
    /// Takes the channel, after whatever already has it. Returns when that is.
    #[inline(always)]
    pub fn reserve(&mut self, now_ns: u64, length_ns: u64) -> u64 {
        let start_ns = now_ns.max(self.free_ns);
        self.free_ns = start_ns + length_ns;
        self.busy_ns += length_ns;
        start_ns
    }

    /// Whether a new program could have the channel now.
    #[inline(always)]
    pub fn is_idle(&self, now_ns: u64) -> bool {
        self.free_ns <= now_ns && self.sensed.first_ns() > now_ns
    }
}

impl Die {
    #[inline(always)]
    pub fn occupy(&mut self, since_ns: u64, until_ns: u64) {
        self.busy_ns += self.until_ns - self.since_ns;
        (self.since_ns, self.until_ns) = (since_ns, until_ns);
    }
}

impl Reservations {
    /// For flash at rest, with at most 64 planes in a chip and commands that take time on the channel.
    pub fn new(flash: &Flash) -> Reservations {
        let (geometry, classes) = (&flash.context.geometry, flash.scheduler.classes());
        let (ways, dies) = (geometry.chips_per_channel, geometry.dies_per_chip);
        let planes = geometry.planes_per_die;
        let bus = |number| Bus { wake_ns: NEVER, first_chip: number * ways, ..Bus::default() };
        let chip = |number| Chip {
            first_die: DieId(number * dies),
            first_plane: PlaneId(number * dies * planes),
            ..Chip::default()
        };
        let reads = ReadQueue::new(flash.context.commands.multiplane_same_block);
        let plane = |PlaneId(number)| Plane {
            bit: 1 << (number % (dies * planes)),
            die_bits: low_bits(planes) << (number / planes % dies * planes),
            channel: number / planes / dies / ways,
            way: number / planes / dies % ways,
            chip: number / planes / dies,
            die: DieId(number / planes),
            die_in_chip: number / planes % dies,
            ..Plane::default()
        };
        Reservations {
            buses: (0..geometry.channels).map(bus).collect(),
            chips: (0..geometry.chips()).map(chip).collect(),
            dies: (0..geometry.dies())
                .map(|_| Die { reads: reads.clone(), ..Die::default() })
                .collect(),
            planes: geometry.all_planes().map(plane).collect(),
            collections: SmallTable::with_length(geometry.chips()),
            classes: (!classes.are_planes())
                .then(|| Box::new(ClassQueues::new(geometry, classes.clone()))),
            wake_ns: NEVER,
            ..Reservations::default()
        }
    }

    /// Those of these ways of a channel whose chips are doing nothing.
    #[inline(always)]
    pub(super) fn free_among(&self, bus: &Bus, ways: u64, now_ns: u64) -> u64 {
        let is_free = |way| self.chips[bus.first_chip + way].free_ns <= now_ns;
        ones(ways).fold(0, |free, way| free | u64::from(is_free(way)) << way)
    }

    /// The ways of a channel that a write which waits for dynamic allocation may use.
    #[inline(always)]
    pub(super) fn wanted_ways(&self, channel: u32) -> u64 {
        self.classes.as_ref().map_or(0, |classes| classes.wanted_ways(channel))
    }

    /// The busy time from the start until now.
    pub fn busy_time(&self, now_ns: u64) -> BusyTime {
        let of_bus = |bus: &Bus| bus.busy_ns - bus.free_ns.saturating_sub(now_ns);
        let of_die =
            |die: &Die| die.busy_ns + die.until_ns.min(now_ns).saturating_sub(die.since_ns);
        BusyTime {
            channels_ns: self.buses.iter().map(of_bus).map(u128::from).sum(),
            dies_ns: self.dies.iter().map(of_die).map(u128::from).sum(),
            elapsed_ns: now_ns,
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.writes.is_empty() && self.buses.iter().all(|bus| bus.reading | bus.held == 0)
    }
}
