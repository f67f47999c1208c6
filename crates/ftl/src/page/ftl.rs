//! Page mapping as the host, and as the executor, sees it.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{LpnTable, Prefetch, WideTable};
use flashlane_base::{Diagnostic, DieId, Fault, Lpn, Pba, PlaneId, Ppa};
use flashlane_flash::{
    Cause, Data, FlashPort, GcStep, LateBinding, PageRead, PageWrite, Ticket, Untimed, Urgency,
    Work,
};
use flashlane_nand::Use;
use flashlane_policy::report::Reporter;

use super::space::Stream;
use super::state::{PageFtl, floor_blocks};
use super::usage::STREAM_NAMES;
use crate::ftl::{BlockUse, Ftl, FtlCounters, Statistics, StreamUse};
use crate::kind::Kind;
use crate::map_size::MapSize;
use crate::spec::Spec;

pub const KIND: Kind = Kind {
    name: "page",
    help: "page mapping, with the whole map in DRAM",
    keys: Vec::new,
    ignores: &["ftl.random_logs", "ftl.sequential_logs", "ftl.concurrent_merges", "gc.placement"],
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes,
    check: |spec| check_spare(spec, 0),
    binds_late: true,
    flushes_by_block: false,
    striped: None,
    build: |setup| Ok(Box::new(PageFtl::new(setup, 0)?)),
};

/// Refuses a drive whose fullest plane could not keep its floor of erased blocks.
pub fn check_spare(spec: &Spec<'_>, map_pages: u64) -> Result<(), Diagnostic> {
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
pub fn memory_bytes(spec: &Spec<'_>, requests: u64, touched_pages: u64) -> u64 {
    let pages = spec.geometry.pages();
    LpnTable::bytes(spec.user_pages(), pages, requests)
        + touched_pages * WideTable::entry_bytes(pages)
}

impl Ftl for PageFtl {
    #[inline(always)]
    fn read(&mut self, read: PageRead, port: &mut dyn FlashPort) {
        match self.locate(read.lpn) {
            Some(at) => port.submit(Work::host_read(at, read)),
            None => port.answer_unwritten(read.ticket),
        }
    }

    #[inline(always)]
    fn write(&mut self, writes: &[PageWrite], port: &mut dyn FlashPort) {
        for &PageWrite { lpn, data, ticket, .. } in writes {
            port.submit(Work::late_bound_program(lpn, data, Cause::Host).answering(ticket));
        }
    }

    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], _: &mut dyn FlashPort) {
        ranges.iter().for_each(|lpns| self.unmap(lpns.clone(), |_| {}));
    }

    fn trim(&mut self, lpn: Lpn, ticket: Ticket, port: &mut dyn FlashPort) {
        let old = self.map.remove(lpn);
        self.invalidate(old);
        port.answer(ticket, Data::NONE);
    }

    #[inline]
    fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.map.prefetch(lpn, distance);
    }

    fn write_untimed(
        &mut self,
        writes: &[PageWrite],
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        self.write(writes, flash);
        flash.settle(self)
    }

    /// Whole rows of blocks. Bad blocks, or a strategy without a fixed round, would break the pattern.
    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Untimed<'_>) -> Result<u64, Fault> {
        let geometry = self.space.geometry;
        if !flash.has_fixed_round() || geometry.bad_blocks() > 0 {
            return Ok(0);
        }
        let (planes, block_pages) = (u64::from(geometry.planes()), geometry.pages_per_block);
        let row_pages = planes * u64::from(block_pages);
        let rows = pages / row_pages;
        let round = (0..planes).map(|lpn| flash.next_plane(Lpn(lpn), |_| true));
        self.map.in_order.deal(rows * row_pages, round.collect::<Result<_, _>>()?);
        let follows_data = flash.probes().follow_data();
        for plane in geometry.all_planes() {
            for block in (0..rows as u32).map(|block| Pba { plane, block }) {
                self.space.ready(plane, Stream::Host, false);
                self.space.take_run(block.page(0), Stream::Host, block_pages);
                if !follows_data {
                    flash.fill_block(block.page(block_pages - 1));
                    continue;
                }
                for at in (0..block_pages).map(|page| block.page(page)) {
                    let lpn = self.map.owner(self.space.numbers.of(at));
                    flash.submit(Work::program(at, Data::initial(lpn), Cause::Host));
                }
            }
        }
        flash.settle(self).map(|()| rows * row_pages)
    }

    fn end_fill(&mut self, flash: &mut Untimed<'_>) {
        self.space.finish_round(|at| flash.submit(Work::program(at, Data::NONE, Cause::Padding)));
    }

    fn draw_aged(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Untimed<'_>,
    ) -> Result<Option<f64>, Fault> {
        self.draw_state(pages, 0, rng, flash)
    }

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

    #[inline]
    fn is_worn_out(&self) -> bool {
        self.worn_out
    }
}

impl LateBinding for PageFtl {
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
    fn place(&mut self, plane: PlaneId, lpn: Lpn) -> Ppa {
        let (at, ppn) = self.space.take(plane, self.stream_of(lpn, false), false);
        let old = self.map.replace(lpn, ppn);
        self.invalidate(old);
        self.counters.note_program(lpn);
        at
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

    #[inline(always)]
    fn has_urgency_changes(&self) -> bool {
        !self.space.urgency_changes.is_empty()
    }

    #[inline]
    fn pop_urgency_change(&mut self) -> Option<PlaneId> {
        self.space.urgency_changes.pop()
    }

    fn urgency(&self, die: DieId) -> Urgency {
        let planes = self.space.geometry.planes_of(die);
        planes.map(|plane| self.space.planes[plane].urgency).max().unwrap_or_default()
    }

    #[inline(always)]
    fn begin_gc_of(&mut self, plane: PlaneId) -> bool {
        self.space.needs_gc(plane) && self.take_first_victim(plane).is_some()
    }

    #[inline(always)]
    fn next_gc_step(&mut self, die: DieId, may_copy_back: bool) -> Option<(GcStep<'_>, Cause)> {
        self.gc_step(die, may_copy_back && self.commands.copyback != Use::Off)
    }

    #[inline(always)]
    fn place_moved(&mut self, from: Ppa) -> Option<Ppa> {
        let ppn = self.space.numbers.of(from);
        self.space.valid.contains(ppn.index()).then(|| self.remap(from.plane, ppn))
    }

    fn move_run(&mut self, die: DieId) -> Option<(Ppa, u32)> {
        self.remap_run(die)
    }

    fn erased(&mut self, die: DieId, wears: bool) {
        self.end_gc(die, wears);
    }
}
