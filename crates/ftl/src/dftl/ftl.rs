//! DFTL as the host sees it.

use std::ops::Range;

use flashlane_base::keys::{Options, key, size, within};
use flashlane_base::random::Rng;
use flashlane_base::store::Prefetch;
use flashlane_base::{DieId, Fault, Lpn, Pba, PlaneId, Ppa, ensure, ratio};
use flashlane_flash::{
    Cause, Data, DynamicAllocation, Flash, GcStep, HostRead, HostWrite, Tag, Urgency,
};
use flashlane_nand::Reclaim;
use flashlane_policy::report::Reporter;
use serde_json::json;

use super::state::{Access, Dftl, DftlOptions, map_pages, partial_cache_entries};
use crate::ftl::{
    BlockUse, DataPath, FtlCounters, Inspection, Preconditioning, Statistics, StreamUse,
};
use crate::gc_mode::GcMode;
use crate::kind::FtlKind;
use crate::map_cache::MapCache;
use crate::map_size::MapSize;
use crate::page::{check_spare, memory_bytes};

/// The simulator's own memory for a cached entry, with the translation jobs that it causes.
const MEMORY_BYTES_PER_ENTRY: u64 = 160;

pub const KIND: FtlKind = FtlKind {
    name: "dftl",
    help: "page mapping, with the map on flash and part of it cached",
    keys: || {
        let size = key("ftl.dftl.cache_size", size(8..=1 << 40), |it: &mut DftlOptions| {
            &mut it.cache_bytes
        })
        .default("512KiB")
        .help("DRAM for cached map entries, at 8 bytes each.");
        within(Options::get_mut, vec![size])
    },
    ignores: crate::page::KIND.ignores,
    statistics: &["map_cache"],
    resolve: |_, _| {},
    memory_bytes: |spec, requests, touched_pages| {
        // Cached entries are found through a second table.
        let map_bytes = memory_bytes(spec, requests, touched_pages);
        let cache_bytes =
            |entries: u64| map_bytes + entries.min(touched_pages) * MEMORY_BYTES_PER_ENTRY;
        map_bytes + partial_cache_entries(spec).map_or(0, cache_bytes)
    },
    check: |spec| check_spare(spec, map_pages(spec)),
    allocates_dynamically: true,
    flushes_by_block: false,
    striped: None,
    build: |setup| Ok(Box::new(Dftl::new(setup)?)),
};

impl DataPath for Dftl {
    fn offer_reclaim(&mut self, block: Pba) -> Reclaim {
        self.pages.offer_reclaim(block)
    }

    fn is_collecting(&self) -> bool {
        self.pages.is_collecting()
    }

    fn set_gc(&mut self, mode: GcMode, flash: &mut Flash) -> bool {
        self.pages.set_gc(mode, flash)
    }

    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        read.page_by_page().for_each(|read| self.access(read.lpn, Access::Read(read), flash));
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        writes
            .iter()
            .flat_map(|write| write.page_by_page())
            .for_each(|write| self.access(write.lpn, Access::Write(write), flash));
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], flash: &mut Flash) {
        ranges.iter().for_each(|lpns| self.unmap(lpns.clone(), flash));
    }

    fn trim(&mut self, lpn: Lpn, tag: Tag, flash: &mut Flash) {
        self.access(lpn, Access::Trim(tag), flash);
    }

    fn transaction_ended(&mut self, ftl_tag: u32, _: Data, flash: &mut Flash) {
        self.note_moves();
        self.job_ended(ftl_tag, flash);
    }

    fn prefetch(&self, lpns: &[Lpn], distance: Prefetch) {
        self.pages.prefetch(lpns, distance);
        self.cache
            .as_ref()
            .inspect(|cache| lpns.iter().for_each(|&lpn| cache.prefetch(lpn, distance)));
    }
}

impl Preconditioning for Dftl {
    /// Ageing goes straight to page mapping, and leaves the cache and the map to its end.
    fn write_functional(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        self.pages.write_functional(writes, flash)?;
        self.pages.moved.as_mut().map(Vec::clear);
        Ok(())
    }

    fn age_analytically(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        let map_pages = pages.div_ceil(self.entries_per_page).min(self.translation.len() as u64);
        let amplification = self.pages.compute_aged_state(pages, map_pages, rng, flash);
        self.pages.moved.as_mut().map(Vec::clear);
        amplification
    }

    /// Neighbours share a translation page, and so one rewrite of it.
    fn gains_from_order(&self) -> bool {
        self.cache.is_some()
    }

    fn end_ageing(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        self.age_map(pages, rng, flash)
    }

    fn ages_by_short_cut(&self) -> bool {
        self.cache.is_some()
    }

    /// A miss may evict a dirty entry.
    fn reads_cause_writes(&self) -> bool {
        self.cache.is_some()
    }

    fn preload(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        for write in writes.iter().filter(|_| self.cache.is_some()) {
            self.translation[(write.lpn.0 / self.entries_per_page) as usize].is_stale = true;
        }
        self.pages.preload(writes, flash)
    }

    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Flash) -> Result<u64, Fault> {
        let taken = self.pages.preload_in_bulk(pages, flash)?;
        let map_pages = taken.div_ceil(self.entries_per_page) as usize;
        self.translation.iter_mut().take(map_pages).for_each(|it| it.is_stale = true);
        Ok(taken)
    }

    fn end_fill(&mut self, flash: &mut Flash) {
        self.pages.end_fill(flash);
    }

    /// Writes each translation page that maps initial data.
    fn end_preload(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        let pages = (0..).zip(&mut self.translation);
        let used =
            pages.filter_map(|(number, page)| std::mem::take(&mut page.is_stale).then_some(number));
        let writes: Vec<_> =
            used.map(|number| HostWrite::initial(self.first_map_lpn + number)).collect();
        self.pages.preload(&writes, flash)
    }
}

impl Inspection for Dftl {
    fn take_statistics(&mut self) -> Statistics {
        let statistics = self.statistics();
        (self.hit_count, self.miss_count) = (0, 0);
        statistics
    }

    fn blocks(&self) -> Vec<BlockUse> {
        self.pages.blocks()
    }

    fn streams(&self) -> Vec<StreamUse> {
        self.pages.streams()
    }

    fn audit(&self) -> Result<(), Fault> {
        ensure(
            self.misses.is_empty() && self.jobs.is_empty(),
            "no miss outlasts its transactions",
        )?;
        ensure(
            self.cache.as_ref().is_none_or(MapCache::is_whole),
            "the cache's segments hold its entries",
        )?;
        self.pages.audit()
    }

    fn counters(&mut self) -> &mut FtlCounters {
        self.pages.counters()
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.pages.locate(lpn)
    }

    fn statistics(&self) -> Statistics {
        let (hits, misses) = (self.hit_count, self.miss_count);
        let hit_rate = ratio(hits as f64, (hits + misses) as f64);
        Vec::from_iter(
            hit_rate.map(|rate| ("map_cache", json!({"hit_rate": rate, "misses": misses}))),
        )
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        self.pages.reporters()
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }
}

/// Page mapping places all of DFTL's pages, and collects them.
impl DynamicAllocation for Dftl {
    fn has_room(&self, plane: PlaneId, lpn: Lpn) -> bool {
        self.pages.has_room(plane, lpn)
    }

    fn can_share(&self, first_plane: PlaneId, planes: u64) -> bool {
        self.pages.can_share(first_plane, planes)
    }

    fn align(&mut self, first_plane: PlaneId, planes: u64) {
        self.pages.align(first_plane, planes);
    }

    fn place(&mut self, plane: PlaneId, lpn: Lpn) -> (u32, u32) {
        self.pages.place(plane, lpn)
    }

    fn pop_urgency_change(&mut self) -> Option<(PlaneId, Urgency)> {
        self.pages.pop_urgency_change()
    }

    fn begin_gc_of(&mut self, plane: PlaneId) -> bool {
        self.pages.begin_gc_of(plane)
    }

    fn next_gc_step(
        &mut self,
        die: DieId,
        most_moves: u32,
        may_copy_back: bool,
    ) -> Option<(GcStep<'_>, Cause)> {
        self.pages.next_gc_step(die, most_moves, may_copy_back)
    }

    fn erased(&mut self, die: DieId, wears: bool) {
        self.pages.erased(die, wears);
    }

    fn is_worn_out(&self) -> bool {
        self.pages.is_worn_out()
    }
}
