//! The counters of every layer, over one stretch of a run.

use flashlane_nand::{BusyTime, Counters};
use flashlane_workload::Op;

use super::latency::Latencies;
use super::ratio;
use crate::allocation::MapSize;
use crate::buffer::BufferCounters;
use crate::ftl::FtlCounters;
use crate::scheduler::SchedulerCounters;

/// Completed requests of one kind.
#[derive(Debug, Clone, Default)]
pub(crate) struct OpCounters {
    pub latency: Latencies,
    pub bytes: u64,
    pub pages: u64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct HostCounters {
    /// By [`Op`].
    pub by_op: [OpCounters; 3],
    pub wrapped: u64,
    pub unwritten_pages: u64,
}

impl HostCounters {
    pub fn of(&self, op: Op) -> &OpCounters {
        &self.by_op[op as usize]
    }

    pub fn all_latencies(&self) -> Latencies {
        self.by_op.iter().fold(Latencies::default(), |all, it| all.merged(&it.latency))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Period {
    pub duration_ns: u64,
    pub busy: BusyTime,
    pub host: HostCounters,
    /// With the pages still in the buffer at the end.
    pub buffer: Option<(BufferCounters, u64)>,
    pub ftl: FtlCounters,
    pub map_size: MapSize,
    pub scheduler: SchedulerCounters,
    pub flash: Counters,
}

impl Period {
    pub fn programs(&self) -> u64 {
        self.flash.plane_programs.iter().sum()
    }

    pub fn write_amplification(&self) -> Option<f64> {
        ratio(self.programs() as f64, self.host.of(Op::Write).pages as f64)
    }

    pub fn planes_collecting(&self) -> u64 {
        self.flash.plane_erases.iter().filter(|&&erases| erases > 0).count() as u64
    }
}
