//! The cache's state, its size, and its claim on the erased superblocks.

use std::collections::VecDeque;

use flashlane_base::{Fault, ensure};
use flashlane_nand::CellMode;
use serde_json::{Value, json};

use super::settings::{SlcSettings, fixed_superblocks};
use crate::spec::DriveSpec;
use crate::stripes::Shape;
use crate::superblock::sizes::{
    SuperblockOptions, logical_units, shape_of, streams_of, threshold_superblocks,
};
use crate::superblock::space::{Space, State};
use crate::superblock::state::SuperblockFtl;

/// In units.
#[derive(Clone, Copy, Default)]
pub struct SlcCounters {
    pub cached: u64,
    pub folded: u64,
    pub bypassed: u64,
}

#[derive(Clone)]
pub struct SlcCache {
    pub settings: SlcSettings,
    /// Its number among the region's streams, of which it is the last.
    pub stream: u8,
    /// Its superblocks that are not being folded, oldest first.
    pub(super) superblocks: VecDeque<u32>,
    /// The superblocks of `slc.size`.
    pub(super) fixed: u32,
    /// The drive's valid units when they were last counted, and the fewest since the last rest.
    valid_units: u64,
    least_valid_units: u64,
    /// The most superblocks that it may have, as of that count.
    pub(super) limit: u32,
    logical_units: u64,
    shape: Shape,
    unit_bytes: u64,
    /// GC's threshold without a cache, and the lower of that and `auto`, which is always within reach.
    base_threshold: u32,
    least_threshold: u32,
    /// Whether its writes must wait for GC's credit, as they use room that has yet to be made.
    pub(super) is_paced: bool,
    /// The superblocks are not searched again until the host has written this many units.
    pub(super) next_search_at: u64,
    /// Whether writes bypass it until then.
    pub(super) is_full: bool,
    /// The victims that the current rest may still take.
    pub(super) rest_victims: u32,
    /// The victims that GC has taken since the cache last began a program unit.
    pub(super) waited_victims: u32,
    pub counters: SlcCounters,
}

impl SlcCache {
    pub fn new(spec: &DriveSpec<'_>) -> Option<Box<SlcCache>> {
        let base_threshold = threshold_superblocks(spec);
        let auto_threshold =
            threshold_superblocks(&DriveSpec { given_gc_threshold: None, ..*spec });
        spec.ftl.slc.is_on().then(|| {
            Box::new(SlcCache {
                settings: spec.ftl.slc,
                stream: streams_of(spec).all as u8,
                superblocks: VecDeque::new(),
                fixed: fixed_superblocks(spec) as u32,
                valid_units: 0,
                least_valid_units: 0,
                limit: 0,
                logical_units: logical_units(spec),
                shape: shape_of(spec),
                unit_bytes: SuperblockOptions::of(spec).unit_bytes.into(),
                base_threshold,
                least_threshold: base_threshold.min(auto_threshold),
                is_paced: false,
                next_search_at: 0,
                is_full: false,
                rest_victims: 0,
                waited_victims: 0,
                counters: SlcCounters::default(),
            })
        })
    }

    /// Sizes the cache for a drive whose valid units will all be in dense flash.
    pub(super) fn resize_for_rest(&mut self, valid_units: u64) {
        (self.valid_units, self.least_valid_units) = (valid_units, valid_units);
        self.limit = self.limit_with(valid_units);
    }

    /// New data uses capacity once it has left the cache, and an overwrite frees none.
    pub(super) fn resize(&mut self, space: &Space) {
        let cached_units: u64 = self.superblocks.iter().map(|&it| space.valid_in(it)).sum();
        self.valid_units = space.valid_units();
        self.least_valid_units = self.least_valid_units.min(self.valid_units);
        self.limit = self.limit_with(self.least_valid_units.max(self.valid_units - cached_units));
    }

    fn limit_with(&self, used_units: u64) -> u32 {
        let unused_units = self.logical_units - used_units;
        let borrowed_units = (self.settings.dynamic_share * unused_units as f64 + 1e-6) as u64;
        self.fixed + (borrowed_units / self.shape.units) as u32
    }

    /// How many superblocks it lacks of so many.
    fn short_of(&self, superblocks: u32) -> u32 {
        superblocks.saturating_sub(self.superblocks.len() as u32)
    }

    /// The erased superblocks that GC and the rest of `slc.size` cannot do without.
    pub(super) fn needed_erased(&self) -> u32 {
        self.least_threshold + self.short_of(self.fixed)
    }

    /// The erased superblocks that GC must add if the cache is to have so many, as far as it can.
    pub(super) fn claim_for(&self, superblocks: u32) -> u32 {
        let unused = ((self.logical_units - self.valid_units) / self.shape.units) as u32;
        let reachable = (self.needed_erased() + unused).saturating_sub(self.base_threshold);
        self.short_of(superblocks).min(reachable)
    }

    pub fn statistics(&self, space: &Space) -> Value {
        let SlcCounters { cached, folded, bypassed } = self.counters;
        let limit = self.limit_with(space.valid_units());
        let superblock_units = self.shape.units / u64::from(self.shape.geometry.pages_per_wordline);
        json!({
            "host_bytes": cached * self.unit_bytes,
            "folded_bytes": folded * self.unit_bytes,
            "bypassed_bytes": bypassed * self.unit_bytes,
            "size_bytes": u64::from(limit) * superblock_units * self.unit_bytes,
        })
    }

    pub fn audit(&self, space: &Space) -> Result<(), Fault> {
        let is_listed = |&number: &u32| {
            let it = &space.superblocks[number as usize];
            it.mode == CellMode::Slc && matches!(it.state, State::Open | State::Cached)
        };
        let listed = (0..self.shape.superblocks()).filter(is_listed).count();
        ensure(
            listed == self.superblocks.len() && self.superblocks.iter().all(is_listed),
            "the SLC cache lists the superblocks that are in SLC mode",
        )
    }
}

impl SuperblockFtl {
    /// Has GC keep room for the whole cache while a drive with so many valid units is aged. So every
    /// initial state is that of a drive which has had a rest.
    pub(in crate::superblock) fn claim_whole_cache(&mut self, valid_units: u64) {
        if let Some(cache) = &mut self.slc {
            cache.resize_for_rest(valid_units);
            self.collector.claimed = cache.claim_for(cache.limit);
        }
    }

    /// Has GC keep room for what the cache lacks of `slc.size`.
    pub(in crate::superblock) fn claim_fixed_cache(&mut self) {
        if let Some(cache) = &self.slc {
            self.collector.claimed = cache.claim_for(cache.fixed);
        }
    }

    #[inline(always)]
    pub(in crate::superblock) fn cache(&mut self) -> &mut SlcCache {
        self.slc.as_mut().expect("the drive has an SLC cache")
    }
}
