//! Distributions behind the summary, for charts.

use flashlane_workload::Op;
use serde::Serialize;

use super::period::Period;
use crate::probes::PowerOverTime;

#[derive(Debug, Clone, Serialize)]
pub struct Detail {
    /// By plane, counted across the drive: planes of a die, then dies, chips and channels.
    pub plane_reads: Vec<u64>,
    pub plane_programs: Vec<u64>,
    pub plane_erases: Vec<u64>,
    /// How many good blocks were erased 0, 1, 2... times.
    pub erase_histogram: Vec<u64>,
    pub latency_cdf: LatencyCdf,
    /// Only for a report, on a drive whose work takes energy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerOverTime>,
}

/// The latency at each share of requests; empty where there was no such request.
#[derive(Debug, Clone, Serialize)]
pub struct LatencyCdf {
    pub shares: Vec<f64>,
    pub all_us: Vec<f64>,
    pub read_us: Vec<f64>,
    pub write_us: Vec<f64>,
    pub flush_us: Vec<f64>,
}

impl Detail {
    pub(crate) fn new(period: &Period, bad_blocks: u64) -> Detail {
        let tail = [0.99, 0.995, 0.998, 0.999, 0.9995, 0.9999, 1.0];
        let shares: Vec<_> = (0..50).map(|step| f64::from(step) / 50.0).chain(tail).collect();
        Detail {
            plane_reads: period.flash.plane_reads.to_vec(),
            plane_programs: period.flash.plane_programs.to_vec(),
            plane_erases: period.flash.plane_erases.to_vec(),
            erase_histogram: erase_histogram(&period.flash.block_erases, bad_blocks),
            power: None,
            latency_cdf: LatencyCdf {
                all_us: period.host.all_latencies().quantiles_us(&shares),
                read_us: period.host.of(Op::Read).latency.quantiles_us(&shares),
                write_us: period.host.of(Op::Write).latency.quantiles_us(&shares),
                flush_us: period.host.of(Op::Flush).latency.quantiles_us(&shares),
                shares,
            },
        }
    }
}

/// Factory bad blocks, which are never erased, are left out.
pub(super) fn erase_histogram(block_erases: &[u32], bad_blocks: u64) -> Vec<u64> {
    let mut histogram = vec![0];
    for blocks in block_erases.chunks(1024) {
        // A young drive is a million zeros, which this passes over at the speed of memory.
        if blocks.iter().fold(0, |any, erases| any | erases) == 0 {
            histogram[0] += blocks.len() as u64;
            continue;
        }
        for &erases in blocks {
            histogram.resize(histogram.len().max(erases as usize + 1), 0);
            histogram[erases as usize] += 1;
        }
    }
    histogram[0] -= bad_blocks;
    histogram
}
