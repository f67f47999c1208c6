//! The counters of every layer, over one stretch of a run.

use flashlane_base::ratio;
use flashlane_device::{Device, InitialState};
use flashlane_flash::{BusyTime, Cause, FlashCounters};
use flashlane_ftl::{FtlCounters, MapSize, Statistics};
use flashlane_host::{BufferCounters, HostCounters};
use flashlane_workload::Op;

use super::tenant_counters::TenantCounters;
use crate::stack::LayerCounters;

#[derive(Debug, Clone)]
pub(crate) struct Period {
    pub duration_ns: u64,
    /// The same, with the time in which the flash went on working after the last request.
    pub worked_ns: u64,
    pub busy: BusyTime,
    pub host: HostCounters,
    pub buffer: Option<BufferCounters>,
    pub dirty_pages: u64,
    /// The pages that were only in the buffer when the last request completed.
    pub backlog_pages: u64,
    /// In a saturated run, the time that the drive takes for these requests, flushing included.
    pub sustained_ns: Option<u64>,
    pub ftl: FtlCounters,
    pub ftl_statistics: Statistics,
    pub map_size: MapSize,
    pub units_per_page: u32,
    pub flash: FlashCounters,
    /// Each tenant's counters. Only a search for the steady state fills them in.
    pub tenants: Vec<TenantCounters>,
    /// For a stack: what its layer has counted, and its members' own periods.
    pub layer: LayerCounters,
    pub members: Vec<Period>,
}

/// The fewest written pages that give a meaningful WAF or rate, since GC and flushes come in lumps of
/// up to a block.
pub(super) fn fewest_telling_pages(device: &Device) -> u64 {
    (16 * u64::from(device.geometry.pages_per_block)).min(4096)
}

pub(super) fn starts_in_gc(device: &Device) -> bool {
    device.initial.state == InitialState::Aged && device.zones().is_none()
}

impl Period {
    pub fn programs(&self) -> u64 {
        self.flash.plane_programs.iter().sum()
    }

    /// The logical pages that are programmed for the period's writes, unless it is too short to
    /// tell. Pages that are left in the buffer will cost what those did that reached the flash.
    pub fn programmed_units(&self, device: &Device) -> Option<f64> {
        let units = |programs: u64| programs * u64::from(self.units_per_page);
        let written = self.at_drives(&|it| it.of(Op::Write).pages);
        let programmed = units(self.programs()) as f64;
        let (write_hits, dirty_pages) =
            (self.buffer.map_or(0, |buffer| buffer.write_hits), self.dirty_pages);
        let flushed = units(self.flash.programs[Cause::Host as usize]);
        let settled = if dirty_pages == 0 { written } else { flushed + write_hits };
        if starts_in_gc(device) && settled < fewest_telling_pages(device) {
            None
        } else if dirty_pages == 0 || flushed == 0 && write_hits > dirty_pages {
            Some(programmed)
        } else {
            let bound_for_flash = written.saturating_sub(write_hits).min(flushed + dirty_pages);
            ratio(programmed * bound_for_flash as f64, flushed as f64)
        }
    }

    /// The time that rates are taken over, unless too few writes would decide them.
    pub fn rated_ns(&self, device: &Device) -> Option<u64> {
        let Some(sustained_ns) = self.sustained_ns else { return Some(self.duration_ns) };
        let [read, written] = [Op::Read, Op::Write].map(|op| self.host.of(op).pages);
        let uncertain_pages = if starts_in_gc(device) { written } else { self.backlog_pages };
        let is_told =
            written >= fewest_telling_pages(device) || 10 * uncertain_pages <= read + written;
        (is_told && !self.is_ruled_by_resets(device)).then_some(sustained_ns)
    }

    /// Whether much of the time went into resetting zones that the writes have hardly begun to fill.
    fn is_ruled_by_resets(&self, device: &Device) -> bool {
        let (resets, written) = (&self.host.of(Op::Reset).latency, self.host.of(Op::Write).pages);
        let freed_pages = device.zones().map_or(0, |it| resets.count() * it.capacity);
        let longest_us = resets.figures().max.unwrap_or(0.0);
        (1..freed_pages / 2).contains(&written) && 10.0 * longest_us > self.duration_ns as f64 / 1e3
    }

    pub fn planes_collecting(&self) -> u64 {
        self.flash.plane_erases.iter().filter(|&&erases| erases > 0).count() as u64
    }
}
