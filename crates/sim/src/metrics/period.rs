//! The counters of every layer, over one stretch of a run.

use flashlane_base::ratio;
use flashlane_flash::ExecutorCounters;
use flashlane_ftl::{FtlCounters, MapSize, Statistics};
use flashlane_host::{BufferCounters, HostCounters};
use flashlane_nand::{BusyTime, Counters};
use flashlane_workload::Op;

#[derive(Debug, Clone)]
pub(crate) struct Period {
    pub duration_ns: u64,
    pub busy: BusyTime,
    pub host: HostCounters,
    pub buffer: Option<BufferCounters>,
    pub ftl: FtlCounters,
    pub ftl_statistics: Statistics,
    pub map_size: MapSize,
    pub units_per_page: u32,
    pub executor: ExecutorCounters,
    pub flash: Counters,
}

impl Period {
    pub fn programs(&self) -> u64 {
        self.flash.plane_programs.iter().sum()
    }

    pub fn write_amplification(&self) -> Option<f64> {
        ratio(
            (self.programs() * u64::from(self.units_per_page)) as f64,
            self.host.of(Op::Write).pages as f64,
        )
    }

    pub fn planes_collecting(&self) -> u64 {
        self.flash.plane_erases.iter().filter(|&&erases| erases > 0).count() as u64
    }
}
