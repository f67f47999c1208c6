//! The figures of bit errors, and the lifetime that a period's wear projects.

use flashlane_base::ratio;
use flashlane_base::units::{DAY_NS, YEAR_NS};
use flashlane_device::Device;
use flashlane_flash::{Cause, MediaCounters};
use flashlane_workload::Op;
use serde::Serialize;

use super::period::{Period, fewest_telling_pages, starts_in_gc};

/// The time over which data sheets state drive writes per day.
const WARRANTY_DAYS: u64 = 5 * YEAR_NS / DAY_NS;
/// The mean erases of the blocks in use, after which a block without any is taken to stay unused.
const TELLING_ROUNDS: u64 = 3;

#[derive(Debug, Clone, Serialize)]
pub struct MediaFigures {
    pub retries: u64,
    pub retried_reads: u64,
    pub failed_reads: u64,
    pub reclaimed_blocks: u64,
    pub mean_rber: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Endurance {
    pub tbw_bytes: Option<f64>,
    pub dwpd: Option<f64>,
    pub years: Option<f64>,
}

impl MediaFigures {
    pub(crate) fn new(counted: &MediaCounters, device: &Device) -> MediaFigures {
        let has_errors = device.media.ecc_limit_in_force().is_some();
        MediaFigures {
            retries: counted.retries,
            retried_reads: counted.retried_reads,
            failed_reads: counted.failed_reads,
            reclaimed_blocks: counted.reclaimed_blocks,
            mean_rber: ratio(counted.rber_sum, counted.reads as f64).filter(|_| has_errors),
        }
    }
}

impl Endurance {
    /// The whole life of a drive whose blocks in use wear evenly, under the period's writes.
    pub(crate) fn new(period: &Period, device: &Device) -> Endurance {
        let cycles = wearing_blocks(period, device) * u64::from(device.rated_cycles());
        let written_bytes = period.host.of(Op::Write).bytes as f64;
        let tbw_bytes = lasting_erases(period, device)
            .and_then(|erases| ratio(cycles as f64 * written_bytes, erases))
            .filter(|_| written_bytes > 0.0);
        let rated_years = period.rated_ns(device).map(|it| it as f64 / YEAR_NS as f64);
        Endurance {
            tbw_bytes,
            dwpd: tbw_bytes.map(|it| it / device.capacity_bytes() as f64 / WARRANTY_DAYS as f64),
            years: tbw_bytes.zip(rated_years).map(|(tbw, years)| years * tbw / written_bytes),
        }
    }
}

/// The good blocks, less those whose data has lain still while the others went round several times.
/// Only static wear levelling would bring those into use.
fn wearing_blocks(period: &Period, device: &Device) -> u64 {
    let good = device.all_blocks() - device.all_bad_blocks();
    let erases: u64 = period.flash.plane_erases.iter().sum();
    let ignores_levelling = device.ftl_kind.ignores.contains(&"wear.static_threshold");
    if erases == 0 || device.wear.static_threshold.is_some() && !ignores_levelling {
        return good;
    }
    let erased = period.flash.block_erases.iter().filter(|&&erases| erases > 0).count() as u64;
    if erases >= TELLING_ROUNDS * erased { erased } else { good }
}

/// The erases that the period's writes cost once the drive is in GC. `None` unless it got there.
///
/// A run of seconds erases a few superblocks or none, so the erases are found from the flash that it
/// used up. Hybrids and zones also erase blocks that are not full, which only the erases show.
fn lasting_erases(period: &Period, device: &Device) -> Option<f64> {
    let (flash, geometry) = (&period.flash, &device.geometry);
    let erases: u64 = flash.plane_erases.iter().sum();
    let reclaimed = flash.media.reclaimed_blocks;
    // An SLC cache erases its superblocks long before there is any GC.
    let gc_erases =
        if device.ftl.slc.is_on() { period.ftl.collections + reclaimed } else { erases };
    if gc_erases + flash.programs[Cause::Gc as usize] <= reclaimed {
        return None;
    }
    let (programs, host_programs) = (period.programs(), flash.programs[Cause::Host as usize]);
    let unused =
        period.ftl.wasted_pages + flash.slc_programs * u64::from(geometry.pages_per_wordline - 1);
    let pages = period.programmed_units(device)? / f64::from(period.units_per_page)
        * ratio((programs + unused) as f64, programs as f64)?;
    let has_partial_blocks = period.ftl.merges.total() > 0 || erases >= device.all_blocks();
    let counted = if has_partial_blocks { erases as f64 } else { 0.0 };
    let used = pages / f64::from(geometry.pages_per_block);

    // The writes that only filled the free space say nothing of the WAF that lasts.
    let (early, early_host) = flash.programs_before_erase.unwrap_or_default();
    let (late, late_host) = ((programs - early) as f64, (host_programs - early_host) as f64);
    if starts_in_gc(device) || late_host < fewest_telling_pages(device) as f64 {
        return Some(used.max(counted));
    }
    let to_whole = host_programs as f64 / late_host;
    Some((used * late / programs as f64).max(counted) * to_whole)
}
