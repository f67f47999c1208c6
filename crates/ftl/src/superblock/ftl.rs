//! The superblock FTL as the host sees it.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{LpnTable, Prefetch, WideTable};
use flashlane_base::{Fault, Lpn, Pba, Ppa, ensure, ratio};
use flashlane_flash::{Data, DynamicAllocation, Flash, HostRead, HostWrite, MapKey, Tag};
use flashlane_nand::CellMode;
use flashlane_nand::Reclaim;
use flashlane_policy::report::Reporter;
use serde_json::{Map, json};

use super::cached_map::{Access, MAP_TAG, MapOnFlash, MapOptions, MapSizes};
use super::map::UnitMap;
use super::region::{Region, StreamCounters};
use super::sizes::{
    FLOOR, SuperblockOptions, check_sizes, logical_units, parity_per_data, placement_setup,
    shape_of, streams_of, threshold_superblocks,
};
use super::space::{Space, State, Superblock};
use super::state::{SuperblockFtl, UNITS_PER_REQUEST};
use crate::ftl::{
    BlockUse, DataPath, FtlCounters, Inspection, Preconditioning, Statistics, StreamUse,
};
use crate::gc_mode::GcMode;
use crate::kind::{FtlKind, Striped};
use crate::map_size::MapSize;
use crate::stripes::{OWN_TAG, StripesEnded};

pub const KIND: FtlKind = FtlKind {
    name: "superblock",
    help: "units smaller than a page, in streams of superblocks, as today's drives have",
    keys: || SuperblockOptions::keys().into_iter().chain(MapOptions::keys()).collect(),
    ignores: &[
        "commands.multiplane_write",
        "commands.copyback",
        "host.write_ack",
        "ftl.random_logs",
        "ftl.sequential_logs",
        "ftl.concurrent_merges",
        "allocation.strategy",
        "allocation.priority",
        "gc.separate_block",
        "gc.preemptible",
    ],
    statistics: &["streams", "map_cache", "slc"],
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: Some(Striped {
        unit_bytes: |spec| SuperblockOptions::of(spec).unit_bytes,
        logical_units,
        parity_per_data,
        gc_threshold: |spec| {
            f64::from(threshold_superblocks(spec)) / f64::from(shape_of(spec).superblocks())
        },
        open_program_units: |spec| {
            let unit_bytes = u64::from(SuperblockOptions::of(spec).unit_bytes);
            let streams = streams_of(spec).for_host + u32::from(spec.ftl.slc.is_on());
            (u64::from(shape_of(spec).program_unit) * unit_bytes, streams)
        },
        highest_hint: |spec| {
            (spec.gc.placement_name() == "hints").then(|| placement_setup(spec, 0).handles as u8)
        },
        zones: None,
    }),
    resolve: |_, _| {},
    check: check_sizes,
    memory_bytes: |spec, requests, _| {
        let (units, shape) = (logical_units(spec), shape_of(spec));
        let ppns = u64::from(shape.superblocks()) * shape.units;
        let touched_units = requests.saturating_mul(UNITS_PER_REQUEST);
        // A placement policy may keep a table by LPN.
        let placement_bytes =
            u64::from(streams_of(spec).all > 2) * LpnTable::bytes(units, ppns, touched_units);
        // A unit has a P2L entry, and a few cells of a sparse L2P slice or one of a dense one.
        // In SLC mode, it also leaves the P2L entries of its wordline's other pages unused.
        let slc_cells =
            u64::from(spec.ftl.slc.is_on()) * u64::from(spec.geometry.pages_per_wordline);
        let cells = touched_units.saturating_mul(4 + slc_cells).min(ppns * 5 / 2);
        let map_bytes = MapSizes::of(spec).map_or(0, MapSizes::simulator_bytes);
        map_bytes
            + placement_bytes
            + cells * WideTable::entry_bytes(2 * ppns)
            + touched_units.min(ppns)
    },
    build: |setup| Ok(Box::new(SuperblockFtl::new(setup)?)),
};

/// The most units of a read whose L2P entries are fetched together: all of one line of the cache.
const READ_BATCH: usize = 64;

impl SuperblockFtl {
    /// Returns whether GC, or what is held, may now get further.
    #[inline(always)]
    fn take_end(&mut self, ftl_tag: u32, data: Data, flash: &mut Flash) -> bool {
        if ftl_tag & OWN_TAG != 0 {
            match ftl_tag & !OWN_TAG {
                id @ ..MAP_TAG => self.gc_read_ended(id, data, flash),
                id => self.map_read_ended(id - MAP_TAG, flash),
            }
            return true;
        }
        let Region { space, stripes, .. } = &mut self.region;
        match stripes.ended(ftl_tag, flash) {
            None => return false,
            Some(
                ended @ (StripesEnded::Erase { superblock }
                | StripesEnded::ProgramUnit { superblock, .. }),
            ) if space.superblocks[superblock as usize].state == State::Map => {
                self.map_write_ended(ended, flash)
            }
            Some(StripesEnded::Erase { superblock }) => self.erase_ended(superblock, flash),
            Some(StripesEnded::ProgramUnit { superblock, first, moved_units }) => {
                self.collector.buffered_units -= u64::from(moved_units);
                let is_full =
                    space.superblocks[superblock as usize].taken_units == space.shape.units;
                if is_full && stripes.outstanding[superblock as usize].program_units == 0 {
                    space.close(superblock, space.placed_units);
                }
                if self.cached_map.is_some() {
                    self.note_program_in_map(first, flash);
                }
            }
        }
        true
    }

    fn finish_functional(&mut self, flash: &mut Flash) {
        while let Some((ftl_tag, data)) = flash.pop_functional() {
            self.transaction_ended(ftl_tag, data, flash);
        }
    }

    /// Reads, writes or trims units whose entries are in the controller.
    #[inline(always)]
    pub(super) fn perform(&mut self, access: Access, flash: &mut Flash) {
        match access {
            Access::Read(read) if read.pages > 1 => self.read_many(read, flash),
            Access::Read(read) => {
                let ppn = self.map.get(read.key.unwrap_or_else(|| self.map.key_of(read.lpn)));
                self.region.stripes.read_one(read, ppn, flash);
            }
            Access::Write(write) => {
                self.hold(write, flash);
                // Behind a write that is held, GC is already doing all that it can.
                if self.held.len() == 1 {
                    self.advance(flash);
                }
            }
            Access::Trim(lpn, tag) => {
                if let Some(old) = self.map.trim(self.map.key_of(lpn)) {
                    self.region.space.invalidate(self.region.space.shape.split(old).0, 1);
                }
                flash.complete(tag);
            }
        }
    }

    #[inline(always)]
    fn access(&mut self, access: Access, flash: &mut Flash) {
        match self.cached_map {
            Some(_) => self.look_up(access, flash),
            None => self.perform(access, flash),
        }
    }

    #[inline(never)]
    fn read_many(&mut self, read: HostRead, flash: &mut Flash) {
        for first in (0..read.pages).step_by(READ_BATCH) {
            let part = read.part(first, (read.pages - first).min(READ_BATCH as u32));
            let mut keys = [MapKey::default(); READ_BATCH];
            (0..part.pages)
                .zip(&mut keys)
                .for_each(|(unit, key)| *key = self.map.key_of(part.lpn + unit));
            keys[..part.pages as usize].iter().for_each(|&key| self.map.prefetch(key));
            self.region.stripes.read(part, |unit| self.map.get(keys[unit as usize]), flash);
        }
    }
}

/// The valid units of a superblock that were put there after the initial state.
pub(super) fn valid_since_start(region: &Region, map: &UnitMap, number: u32) -> u32 {
    let Superblock { initial_units, taken_units, .. } = region.space.superblocks[number as usize];
    let filling = region
        .streams
        .iter()
        .filter(|stream| stream.room > 0 && region.space.shape.split(stream.next).0 == number);
    map.count_valid(
        number,
        initial_units..taken_units - filling.map(|stream| u64::from(stream.room)).sum::<u64>(),
    )
}

impl DynamicAllocation for SuperblockFtl {
    fn rest_of_stripe(&self, block: Pba) -> Vec<Pba> {
        self.region.stripes.rest_of_stripe(block)
    }
}

impl DataPath for SuperblockFtl {
    fn offer_reclaim(&mut self, block: Pba) -> Reclaim {
        self.note_due(block)
    }

    fn is_collecting(&self) -> bool {
        self.collector.reading_units > 0 || self.region.stripes.running_gc > 0
    }

    fn set_gc(&mut self, mode: GcMode, flash: &mut Flash) -> bool {
        if mode == GcMode::Defer && self.collector.is_resting {
            self.end_rest();
        }
        self.collector.set_mode(mode, &self.region);
        self.advance(flash);
        true
    }

    fn start_reclaims(&mut self, flash: &mut Flash) {
        self.advance_cached_map(flash);
        self.advance(flash);
    }

    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        self.access(Access::Read(read), flash);
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        for &write in writes {
            self.access(Access::Write(write), flash);
        }
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], flash: &mut Flash) {
        self.unmap_in_cached_map(ranges, flash);
        let region = &self.region;
        let valid_at_home = |map: &UnitMap, number: u32| match region.space.superblocks
            [number as usize]
        {
            Superblock { initial_units: 0, .. } => 0,
            Superblock { valid_units, .. } => valid_units - valid_since_start(region, map, number),
        };
        for (number, units) in (0..).zip(self.map.trim_ranges(ranges, valid_at_home)) {
            self.region.space.invalidate(number, units);
        }
    }

    fn trim(&mut self, lpn: Lpn, tag: Tag, flash: &mut Flash) {
        self.access(Access::Trim(lpn, tag), flash);
    }

    fn sync(&mut self, lpns: Option<&[Lpn]>, tag: Tag, flash: &mut Flash) -> u32 {
        self.begin_sync(lpns, tag, flash)
    }

    fn transaction_ended(&mut self, ftl_tag: u32, data: Data, flash: &mut Flash) {
        if self.take_end(ftl_tag, data, flash) {
            self.advance(flash);
        }
    }

    fn wake(&mut self, flash: &mut Flash) {
        self.advance_cached_map(flash);
    }

    fn idle_after_ns(&self) -> Option<u64> {
        self.slc.as_ref().map(|cache| cache.settings.idle_after_ns)
    }

    fn host_fell_idle(&mut self, flash: &mut Flash) {
        if self.collector.mode != GcMode::Defer {
            self.begin_rest(flash);
        }
    }

    fn host_woke(&mut self) {
        self.end_rest();
    }

    fn overdraft_pages(&self) -> Option<u64> {
        self.overdraft_units
    }

    /// Two loops, as the keys are found much sooner when no prefetch waits between them.
    fn prefetch_keys(&self, lpns: &[Lpn], keys: &mut [MapKey]) -> bool {
        keys.iter_mut().zip(lpns).for_each(|(key, &lpn)| *key = self.map.key_of(lpn));
        keys[..lpns.len()].iter().for_each(|&key| self.map.prefetch(key));
        if self.placement_needs.each_move {
            lpns.iter().for_each(|&lpn| self.placement.prefetch(lpn, Prefetch::Far));
        }
        true
    }
}

impl Preconditioning for SuperblockFtl {
    /// One write at a time, so that GC sees a superblock as full as soon as it is.
    fn write_functional(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        for batch in writes.chunks(READ_BATCH) {
            let mut keys = [MapKey::default(); READ_BATCH];
            let mut lpns = [Lpn(0); READ_BATCH];
            lpns.iter_mut().zip(batch).for_each(|(lpn, write)| *lpn = write.lpn);
            self.prefetch_keys(&lpns[..batch.len()], &mut keys);
            for (&write, key) in batch.iter().zip(keys) {
                self.write(&[HostWrite { key: Some(key), ..write }], flash);
                self.finish_functional(flash);
            }
        }
        ensure(self.held.is_empty(), "the initial state has room for every write")
    }

    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Flash) -> Result<u64, Fault> {
        let taken = self.fill_rows(pages, flash);
        self.cached_map.iter_mut().for_each(|cached| cached.note_initial(Lpn(0)..Lpn(taken)));
        self.finish_functional(flash);
        Ok(taken)
    }

    fn age_analytically(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        let amplification = self.compute_aged_state(pages, rng, flash);
        self.finish_functional(flash);
        Ok(amplification)
    }

    /// A miss may evict a page of the map that has changed.
    fn reads_cause_writes(&self) -> bool {
        self.cached_map.is_some()
    }

    fn end_ageing(&mut self, pages: u64, _: &mut Rng, _: &mut Flash) -> Result<Option<f64>, Fault> {
        self.cached_map.iter_mut().for_each(|cached| cached.age(pages));
        Ok(None)
    }

    fn end_preload(&mut self, _: &mut Flash) -> Result<(), Fault> {
        self.claim_whole_cache(self.region.space.valid_units());
        Ok(())
    }

    fn end_initial_state(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        self.claim_fixed_cache();
        self.start_safe_erases(flash);
        self.finish_functional(flash);
        // Padding must not take the room that a victim needs, nor start moves that would need more.
        while self.region.streams.iter().any(|it| it.room > 0)
            && (self.region.space.erased_count <= FLOOR && self.region.space.invalid_units > 0
                || self.collector.unmoved_units(&self.region.space)
                    > u64::from(self.region.space.erased_count) * self.region.space.shape.units)
        {
            self.collector.credit_units = 0;
            self.advance(flash);
            self.finish_functional(flash);
        }
        self.pad_streams(flash);
        while let Some((ftl_tag, data)) = flash.pop_functional() {
            self.take_end(ftl_tag, data, flash);
        }
        self.start_map(flash);
        self.collector.wears = true;
        self.region.stripes.forget_counts();
        Ok(())
    }
}

impl Inspection for SuperblockFtl {
    fn counters(&mut self) -> &mut FtlCounters {
        let Space { invalidated_units, shape, .. } = &mut self.region.space;
        self.counters.invalidated_pages += *invalidated_units / u64::from(shape.units_per_page);
        *invalidated_units %= u64::from(shape.units_per_page);
        &mut self.counters
    }

    fn take_statistics(&mut self) -> Statistics {
        let statistics = self.statistics();
        self.region.streams.iter_mut().for_each(|it| it.counters = StreamCounters::default());
        self.cached_map.iter_mut().for_each(MapOnFlash::reset_counters);
        self.slc.iter_mut().for_each(|cache| cache.counters = Default::default());
        statistics
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.map.get(self.map.key_of(lpn)).map(|ppn| self.region.stripes.blocks.locate(ppn).0)
    }

    fn statistics(&self) -> Statistics {
        let streams = &self.region.streams[..self.region.dense_streams as usize];
        let figures = streams.iter().enumerate().map(|(number, stream)| {
            let StreamCounters { writes, moves, moved_in, collections } = stream.counters;
            let figures = json!({
                "writes": writes,
                "moves": moves,
                "write_amplification": ratio((writes + moves) as f64, writes as f64),
                "moved_in": moved_in,
                "collections": collections,
            });
            (number.to_string(), figures)
        });
        let slc = self.slc.as_ref().map(|cache| cache.statistics(&self.region.space));
        let map_cache = self.cached_map.as_ref().and_then(|cached| cached.figures());
        vec![
            ("streams", figures.collect::<Map<_, _>>().into()),
            ("map_cache", map_cache.into()),
            ("slc", slc.into()),
        ]
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        let map = self.cached_map.as_mut().and_then(MapOnFlash::reporter);
        [self.collector.policy.reporter(), self.placement.reporter(), map]
            .into_iter()
            .flatten()
            .collect()
    }

    fn map_size(&self) -> MapSize {
        let declared = self.cached_map.as_ref().and_then(MapOnFlash::declared_bytes);
        MapSize { bytes: declared.unwrap_or(self.map_size.bytes), ..self.map_size }
    }

    fn blocks(&self) -> Vec<BlockUse> {
        let geometry = &self.region.space.shape.geometry;
        let capacity = |it: &Superblock, offsets: u64| {
            let is_erased = matches!(it.state, State::Erased | State::Retired);
            let pages = geometry.wordline_pages(if is_erased { CellMode::Dense } else { it.mode });
            offsets as u32 / geometry.pages_per_wordline * pages
        };
        let block_use = |(number, it): (u32, &Superblock)| BlockUse {
            block: self.region.stripes.blocks.block(number, 0, 0),
            pages: capacity(it, self.region.space.shape.units),
            valid_pages: it.valid_units,
            free_pages: match it.state {
                State::Erased => self.region.space.shape.units as u32,
                State::Open => capacity(it, self.region.space.shape.units - it.taken_units),
                _ => 0,
            },
            is_full: it.state == State::Full,
            stream: match it.state {
                State::Erased | State::Retired => None,
                State::Map => Some(self.region.streams.len() as u8),
                _ => Some(it.stream),
            },
        };
        (0..).zip(&self.region.space.superblocks).map(block_use).collect()
    }

    fn streams(&self) -> Vec<StreamUse> {
        let counters = self.region.streams.iter().map(|it| it.counters).enumerate();
        let stream_use = |(number, StreamCounters { writes, moves, .. })| StreamUse {
            name: match number < self.region.dense_streams as usize {
                true => format!("stream {number}"),
                false => "SLC cache".into(),
            },
            writes,
            moves,
        };
        let map = self.cached_map.as_ref().map(|_| StreamUse::named("map"));
        counters.map(stream_use).chain(map).collect()
    }

    fn audit(&self) -> Result<(), Fault> {
        self.audit_tables()
    }
}
