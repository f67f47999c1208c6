//! What the superblock FTL holds.

use std::collections::VecDeque;

use flashlane_base::random::{Purpose, Rng, stream};
use flashlane_base::store::Slab;
use flashlane_base::{Error, Lpn, Ppa, Ppn};
use flashlane_flash::{PageWrite, Ticket};
use flashlane_policy::placement::PlacementPolicy;
use flashlane_policy::plugin::Chosen;
use flashlane_policy::victim::VictimPolicy;
use smallvec::SmallVec;

use super::map::UnitMap;
use super::sizes::{
    logical_units, needed_superblocks, placement_setup, shape_of, streams_of, threshold_superblocks,
};
use super::space::Space;
use crate::ftl::FtlCounters;
use crate::kind::Setup;
use crate::map_size::{MapSize, bits_to_name};
use crate::stripes::Stripes;

/// GC's memory, in rounds of program units on all dies: enough to keep reads and programs queued on each.
const GC_MEMORY_ROUNDS: u64 = 4;
/// The map entries that a request is taken to touch, its share of GC included.
pub const UNITS_PER_REQUEST: u64 = 8;

#[derive(Clone, Default)]
pub struct Stream {
    /// For each group of dies, its superblock with room.
    pub open: Vec<Option<u32>>,
    /// The superblocks that it keeps open: one for each group, once it has been written enough.
    pub write_points: u32,
    /// The group whose round it is.
    pub group: u32,
    /// The record of the program unit that is being filled, and its superblock.
    pub filling: Option<(u32, u32)>,
    pub counters: StreamCounters,
}

/// In units, but for the collections.
#[derive(Clone, Copy, Default)]
pub struct StreamCounters {
    pub writes: u64,
    /// Of data that the host wrote to this stream, wherever it lay by then.
    pub moves: u64,
    pub moved_in: u64,
    pub collections: u64,
}

/// What waits for the pacing or the floor.
#[derive(Clone, Copy)]
pub enum Held {
    /// With its stream, once the policy has been asked.
    Write(PageWrite, Option<u8>),
    Trim(Lpn, Ticket),
}

#[derive(Clone, Copy)]
pub struct Victim {
    pub number: u32,
    /// The offset up to which it has been searched for valid units.
    pub searched: u64,
    /// Its units that are being read.
    pub reading_units: u64,
    /// The units that have yet to be shared between its moves and the host.
    pub budget_units: u64,
    /// What the last division of its gain among its valid units left over.
    pub remainder: u64,
}

/// One read of a victim's page.
#[derive(Clone, Default)]
pub struct GcRead {
    pub victim: u32,
    pub at: Ppa,
    pub first: Ppn,
    /// Each with its place in the page.
    pub units: SmallVec<[(Lpn, u32); 4]>,
}

#[derive(Clone)]
pub struct SuperblockFtl {
    pub(super) map: UnitMap,
    pub(super) space: Space,
    pub(super) stripes: Stripes,
    pub(super) streams: Vec<Stream>,
    pub(super) placement: Box<dyn PlacementPolicy>,
    /// The units that the host has written: the placement policy's clock.
    pub(super) now: u64,
    /// In order of arrival, each with when it came.
    pub(super) held: VecDeque<(Held, u64)>,

    pub(super) policy: Box<dyn VictimPolicy>,
    pub(super) rng: Rng,
    pub(super) victims: VecDeque<Victim>,
    pub(super) gc_reads: Slab<GcRead>,
    /// Units that GC is reading; and those with the ones that it has read, until they are programmed.
    pub(super) reading_units: u64,
    pub(super) gc_memory_units: u64,
    pub(super) gc_memory_limit: u64,
    /// The units that the host may place while there are victims.
    pub(super) credit_units: u64,
    /// What the last victim of GC gave the host.
    pub(super) last_gain_units: u64,
    pub(super) threshold: u32,
    /// Those of all streams.
    pub(super) write_points: u32,
    pub(super) owes_levelling: bool,
    pub(super) static_threshold: Option<u32>,
    /// Not during the initial state.
    pub(super) wears: bool,
    pub(super) needed_superblocks: u64,
    pub(super) worn_out: bool,

    pub(super) counters: FtlCounters,
    /// What is left over when invalidated units are counted in pages.
    pub(super) invalidated_units: u32,
    pub(super) map_size: MapSize,
    pub(super) scratch: Vec<Option<Lpn>>,
}

impl SuperblockFtl {
    pub fn new(setup: &Setup<'_>) -> Result<SuperblockFtl, Error> {
        let (spec, shape) = (setup.spec, shape_of(setup.spec));
        setup.refuse_confinement("the superblock FTL collects all dies as one pool", "page")?;
        let (units, touched_units) =
            (logical_units(spec), setup.requests.saturating_mul(UNITS_PER_REQUEST));
        let streams = streams_of(spec).all;
        let entry_bits = bits_to_name(shape.geometry.pages() * u64::from(shape.units_per_page));
        let program_units =
            GC_MEMORY_ROUNDS * u64::from(shape.geometry.dies()) + u64::from(streams);
        Ok(SuperblockFtl {
            map: UnitMap::new(shape, units, touched_units)?,
            space: Space::new(shape, spec.allocation.block, spec.wear.erase_limit),
            stripes: Stripes::new(shape, setup.array),
            streams: vec![
                Stream { open: vec![None; shape.groups as usize], ..Stream::default() };
                streams as usize
            ],
            placement: match &spec.gc.placement {
                Chosen::BuiltIn(kind) => (kind.build)(&placement_setup(spec, touched_units))?,
                Chosen::Plugin(it) => {
                    it.factory.placement(&it.setup(spec.geometry, units, setup.seed))
                }
            },
            now: 0,
            held: VecDeque::new(),
            policy: setup.victim_policy(units),
            rng: stream(setup.seed, Purpose::Victims),
            victims: VecDeque::new(),
            gc_reads: Slab::default(),
            reading_units: 0,
            gc_memory_units: 0,
            gc_memory_limit: program_units * u64::from(shape.program_unit),
            credit_units: 0,
            last_gain_units: 0,
            threshold: threshold_superblocks(spec),
            write_points: 0,
            owes_levelling: false,
            static_threshold: spec.wear.static_threshold,
            wears: false,
            needed_superblocks: needed_superblocks(spec),
            worn_out: false,
            counters: FtlCounters::default(),
            invalidated_units: 0,
            map_size: MapSize { entry_bits, bytes: units * u64::from(entry_bits.div_ceil(8)) },
            scratch: Vec::new(),
        })
    }

    /// Counts units of a superblock as no longer valid.
    #[inline]
    pub(super) fn invalidate(&mut self, superblock: u32, units: u32) {
        self.space.invalidate(superblock, units);
        self.invalidated_units += units;
        let units_per_page = self.space.shape.units_per_page;
        if self.invalidated_units >= units_per_page {
            self.counters.invalidated_pages += u64::from(self.invalidated_units / units_per_page);
            self.invalidated_units %= units_per_page;
        }
    }

    /// The valid units that the victims still have to move.
    pub(super) fn unmoved_units(&self) -> u64 {
        let valid_units =
            |victim: &Victim| self.space.superblocks[victim.number as usize].valid_units;
        self.victims.iter().map(valid_units).map(u64::from).sum()
    }
}
