//! The parts of the superblock FTL: its map, its region of flash, its collector and its placement.

use std::collections::VecDeque;

use flashlane_base::Error;
use flashlane_base::random::{Purpose, stream};
use flashlane_base::store::Fifo;
use flashlane_flash::{HostWrite, MapKey};
use flashlane_policy::placement::{Needs, PlacementPolicy};
use flashlane_policy::plugin::Chosen;

use super::cached_map::{MapOnFlash, MapSizes};
use super::collector::Collector;
use super::durability::Durability;
use super::map::UnitMap;
use super::pacing::{Batch, overdraft_units};
use super::reclaim::Reclaims;
use super::region::Region;
use super::sizes::{
    least_goal_units, logical_units, needed_superblocks, placement_setup, shape_of, streams_of,
    threshold_superblocks,
};
use super::slc::SlcCache;
use super::space::Space;
use crate::ftl::FtlCounters;
use crate::kind::Setup;
use crate::map_size::{MapSize, bits_to_name};
use crate::stripes::Stripes;

/// The units that a request is taken to write, its share of GC included.
pub const UNITS_PER_REQUEST: u64 = 8;

/// A write that waits for the pacing of GC, or for room.
#[derive(Clone, Copy)]
pub struct Held {
    pub write: HostWrite,
    pub since_ns: u64,
    /// Its first so many units have been placed.
    pub placed: u32,
}

#[derive(Clone)]
pub struct SuperblockFtl {
    pub(super) map: UnitMap,
    /// `None` if the controller holds the whole map.
    pub(super) cached_map: Option<MapOnFlash>,
    pub(super) region: Region,
    pub(super) collector: Collector,
    pub(super) reclaims: Reclaims,
    pub(super) durability: Durability,
    pub(super) slc: Option<Box<SlcCache>>,
    pub(super) placement: Box<dyn PlacementPolicy>,
    pub(super) placement_needs: Needs,
    /// The units that the host has written: the placement policy's clock.
    pub(super) written_units: u64,
    /// In order of arrival, and the key of each unit of theirs that has not been placed.
    pub(super) held: VecDeque<Held>,
    pub(super) held_keys: Fifo<MapKey>,
    /// The stream of the first of those units, once the policy has been asked.
    pub(super) chosen_stream: Option<u8>,
    pub(super) overdraft_units: Option<u64>,
    pub(super) needed_superblocks: u64,
    pub(super) counters: FtlCounters,
    pub(super) map_size: MapSize,
}

impl SuperblockFtl {
    pub fn new(setup: &Setup<'_>) -> Result<SuperblockFtl, Error> {
        let (spec, shape) = (setup.spec, shape_of(setup.spec));
        setup.refuse_partitioning("the superblock FTL collects all dies as one pool", "page")?;
        let (units, touched_units) =
            (logical_units(spec), setup.requests.saturating_mul(UNITS_PER_REQUEST));
        let (streams, entry_bits) = (
            streams_of(spec),
            bits_to_name(shape.geometry.pages() * u64::from(shape.units_per_page)),
        );
        let placement = match &spec.gc.placement {
            Chosen::BuiltIn(kind) => (kind.build)(&placement_setup(spec, touched_units))?,
            Chosen::Plugin(it) => it.factory.placement(&it.setup(spec.geometry, units, setup.seed)),
        };
        let placement_needs = placement.needs();
        let mut space = Space::new(shape, spec.allocation.block, spec.wear.erase_limit);
        let map_sizes = MapSizes::of(spec);
        let cached_map =
            map_sizes.map(|sizes| MapOnFlash::new(sizes, setup, &mut space)).transpose()?;
        let table_sizes = map_sizes.filter(|_| spec.ftl.map_plugin().is_none());
        let whole_map = MapSize { entry_bits, bytes: units * u64::from(entry_bits.div_ceil(8)) };
        let (policy, rng) = (setup.victim_policy(units), stream(setup.seed, Purpose::Victims));
        let (threshold, levelling) = (threshold_superblocks(spec), spec.wear.static_threshold);
        let mut collector = Collector::new(&shape, streams.all, threshold, levelling, policy, rng);
        collector.least_goal_units = least_goal_units(spec);
        collector.batch = Batch::of(spec);
        Ok(SuperblockFtl {
            map: UnitMap::new(
                shape,
                units,
                setup.requests,
                streams.for_host > 1 || placement_needs.each_write,
            )?,
            region: Region::new(
                space,
                Stripes::new(shape, setup.array),
                streams.all,
                spec.ftl.slc.is_on(),
            ),
            slc: SlcCache::new(spec),
            cached_map,
            collector,
            durability: Durability::new(spec.is_buffer_protected),
            placement,
            placement_needs,
            reclaims: Reclaims::default(),
            written_units: 0,
            held: VecDeque::new(),
            held_keys: Fifo::default(),
            chosen_stream: None,
            overdraft_units: overdraft_units(spec),
            needed_superblocks: needed_superblocks(spec),
            counters: FtlCounters::default(),
            map_size: table_sizes.map_or(whole_map, MapSizes::in_controller),
        })
    }
}
