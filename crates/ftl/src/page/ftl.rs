//! Page mapping as the host, and as the flash, sees it.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{LpnTable, Prefetch, WideTable};
use flashlane_base::{Diagnostic, DieId, Fault, Lpn, Pba, PlaneId, Ppa};
use flashlane_flash::{
    Cause, Data, DynamicAllocation, Flash, GcStep, HostRead, HostWrite, Tag, Transaction, Urgency,
};
use flashlane_nand::Reclaim;
use flashlane_nand::Use;
use flashlane_policy::report::Reporter;

use super::state::{PageFtl, floor_blocks};
use super::usage::STREAM_NAMES;
use crate::ftl::{
    BlockUse, DataPath, FtlCounters, Inspection, Preconditioning, Statistics, StreamUse,
};
use crate::gc_mode::GcMode;
use crate::kind::FtlKind;
use crate::map_size::MapSize;
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
    name: "page",
    help: "page mapping, with the whole map in DRAM",
    keys: Vec::new,
    ignores: &["ftl.random_logs", "ftl.sequential_logs", "ftl.concurrent_merges", "gc.placement"],
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes,
    check: |spec| check_spare(spec, 0),
    allocates_dynamically: true,
    flushes_by_block: false,
    striped: None,
    build: |setup| Ok(Box::new(PageFtl::new(setup, 0)?)),
};

/// Refuses a drive whose fullest plane could not keep its floor of erased blocks.
pub fn check_spare(spec: &DriveSpec<'_>, map_pages: u64) -> Result<(), Diagnostic> {
    let geometry = &spec.geometry;
    let planes = u64::from(geometry.planes());
    let (floor, bad) = (floor_blocks(spec, map_pages), spec.geometry.bad_blocks().div_ceil(planes));
    let usable_blocks = u64::from(geometry.blocks_per_plane).saturating_sub(u64::from(floor) + bad);
    let usable_pages = usable_blocks * u64::from(geometry.pages_per_block) * planes;
    let most_user_pages = usable_pages.saturating_sub(map_pages);
    if spec.user_pages() <= most_user_pages {
        return Ok(());
    }
    let bad = if bad > 0 { format!(", besides its {bad} bad") } else { String::new() };
    let need = format!("each plane needs {floor} spare blocks for garbage collection{bad}");
    Err(spec.spare_too_small(&need, most_user_pages))
}

/// The L2P and P2L tables.
pub fn memory_bytes(spec: &DriveSpec<'_>, requests: u64, touched_pages: u64) -> u64 {
    let pages = spec.geometry.pages();
    LpnTable::bytes(spec.user_pages(), pages, requests)
        + touched_pages * WideTable::entry_bytes(pages)
}

impl DataPath for PageFtl {
    fn offer_reclaim(&mut self, block: Pba) -> Reclaim {
        self.note_due(block)
    }

    fn is_collecting(&self) -> bool {
        self.space.collecting_planes > 0
    }

    fn set_gc(&mut self, mode: GcMode, flash: &mut Flash) -> bool {
        self.space.set_mode(mode);
        flash.note_urgency_change();
        true
    }

    fn read(&mut self, read: HostRead, flash: &mut Flash) {
        for read in read.page_by_page() {
            match self.locate(read.lpn) {
                Some(at) => flash.submit(Transaction::host_read(at, read)),
                None => flash.complete_unwritten(read.tag),
            }
        }
    }

    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash) {
        for write in writes {
            for HostWrite { lpn, data, tag, tenant, .. } in write.page_by_page() {
                let program = Transaction::unplaced_program(lpn, data, Cause::Host);
                flash.submit(program.serving(tenant).completing(tag));
            }
        }
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], flash: &mut Flash) {
        ranges.iter().for_each(|lpns| self.unmap(lpns.clone(), |_| {}));
        flash.note_urgency_change();
    }

    fn trim(&mut self, lpn: Lpn, tag: Tag, flash: &mut Flash) {
        let old = self.map.remove(lpn);
        self.invalidate(old);
        flash.note_urgency_change();
        flash.complete(tag);
    }

    fn prefetch(&self, lpns: &[Lpn], distance: Prefetch) {
        lpns.iter().for_each(|&lpn| self.map.prefetch(lpn, distance));
    }
}

impl Preconditioning for PageFtl {
    fn write_functional(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        self.write(writes, flash);
        flash.settle(self)
    }

    /// Whole rows of blocks. Bad blocks, or a strategy without a fixed round, would break the pattern.
    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Flash) -> Result<u64, Fault> {
        let geometry = self.space.geometry;
        if !flash.has_fixed_round() || geometry.bad_blocks() > 0 {
            return Ok(0);
        }
        let (planes, block_pages) = (u64::from(geometry.planes()), geometry.pages_per_block);
        let row_pages = planes * u64::from(block_pages);
        let rows = pages / row_pages;
        self.map.layout.deal(rows * row_pages, flash.round_of_planes()?, None);
        self.space.fill_rows(rows as u32);
        if flash.probes().follow_data() {
            for plane in geometry.all_planes() {
                (0..rows as u32).for_each(|block| self.show_prefilled(Pba { plane, block }, flash));
            }
        }
        flash.settle(self).map(|()| rows * row_pages)
    }

    fn end_fill(&mut self, flash: &mut Flash) {
        self.space
            .finish_round(|at| flash.submit(Transaction::program(at, Data::NONE, Cause::Padding)));
    }

    fn age_analytically(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        self.compute_aged_state(pages, 0, rng, flash)
    }
}

impl Inspection for PageFtl {
    fn blocks(&self) -> Vec<BlockUse> {
        self.space.block_uses()
    }

    fn streams(&self) -> Vec<StreamUse> {
        STREAM_NAMES.map(StreamUse::named).into()
    }

    fn audit(&self) -> Result<(), Fault> {
        self.audit_tables()
    }

    fn counters(&mut self) -> &mut FtlCounters {
        self.counters.wasted_pages += std::mem::take(&mut self.space.skipped_pages);
        &mut self.counters
    }

    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        PageFtl::locate(self, lpn)
    }

    fn statistics(&self) -> Statistics {
        Vec::new()
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        Vec::from_iter(self.policy.reporter())
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }
}

impl DynamicAllocation for PageFtl {
    #[inline(always)]
    fn has_room(&self, plane: PlaneId, lpn: Lpn) -> bool {
        self.space.has_room(plane, self.stream_of(lpn, false))
    }

    #[inline]
    fn can_share(&self, first_plane: PlaneId, planes: u64) -> bool {
        self.space.common_row(&self.commands, first_plane, planes).is_some()
    }

    fn align(&mut self, first_plane: PlaneId, planes: u64) {
        self.space.align(&self.commands, first_plane, planes);
    }

    #[inline(always)]
    fn place(&mut self, plane: PlaneId, lpn: Lpn) -> (u32, u32) {
        let (at, ppn) = self.space.take(plane, self.stream_of(lpn, false), false);
        let old = self.map.replace(lpn, ppn);
        self.invalidate(old);
        self.counters.note_program(lpn);
        (at.block, at.page)
    }

    #[inline(always)]
    fn prefetch_placing(&self, lpn: Lpn, distance: Prefetch) {
        match distance {
            Prefetch::Far => self.map.prefetch(lpn, distance),
            Prefetch::Near => {
                _ = self.map.get(lpn).map(|old| self.space.valid.prefetch(old.index()))
            }
        }
    }

    #[inline]
    fn pop_urgency_change(&mut self) -> Option<(PlaneId, Urgency)> {
        let (plane, geometry) = (self.space.urgency_changes.pop()?, &self.space.geometry);
        let planes = geometry.planes_of(DieId(plane.0 / geometry.planes_per_die));
        Some((
            plane,
            planes.map(|plane| self.space.planes[plane].urgency).max().unwrap_or_default(),
        ))
    }

    #[inline(always)]
    fn begin_gc_of(&mut self, plane: PlaneId) -> bool {
        self.space.needs_gc(plane) && self.take_first_victim(plane).is_some()
    }

    fn next_gc_step(
        &mut self,
        die: DieId,
        most_moves: u32,
        may_copy_back: bool,
    ) -> Option<(GcStep<'_>, Cause)> {
        self.gc_step(die, most_moves, may_copy_back && self.commands.copyback != Use::Off)
    }

    fn erased(&mut self, die: DieId, wears: bool) {
        self.end_gc(die, wears);
    }

    fn is_worn_out(&self) -> bool {
        self.worn_out
    }
}
