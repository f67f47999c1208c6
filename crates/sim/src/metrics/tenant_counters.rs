//! The counters of one tenant.

use flashlane_host::{Completion, OpCounters};
use flashlane_workload::Op;

use super::arrivals::{Arrivals, LastArrival};

#[derive(Debug, Clone, Default)]
pub struct TenantCounters {
    /// Reads, writes, trims, the resets and finishes of zones, and flushes.
    pub by_kind: [OpCounters; 5],
    pub fua_writes: u64,
    /// From the end of its ramp to the end of its last job, summed over its phases.
    pub duration_ns: u64,
    /// The pages that it wrote while the drive's own figures were counted, and the programs that
    /// are put down to it meanwhile.
    pub written_pages: u64,
    pub programs: f64,
    /// The requests fetched from the tenant's timed jobs, and the last of them.
    pub arrivals: u64,
    pub last_arrival: LastArrival,
    /// The requests that its saturated jobs keep outstanding, unless they are fio's or MQSim's.
    pub depth: u32,
}

impl TenantCounters {
    #[inline(always)]
    pub fn record(&mut self, completion: &Completion) {
        let kind = match completion.op {
            Op::Read => 0,
            Op::Write | Op::Append => 1,
            Op::Trim => 2,
            Op::Reset | Op::Finish => 3,
            Op::Flush => 4,
        };
        self.fua_writes += u64::from(completion.is_fua);
        self.by_kind[kind].latency.record(completion.latency_ns);
        self.by_kind[kind].bytes += completion.size_bytes;
    }

    pub fn outran_drive(&self) -> bool {
        Arrivals::until(self.last_arrival, self.arrivals).outran_drive
    }

    /// Whether its rates are those that the drive sustains, and so wait for the buffer's backlog.
    pub fn awaits_flush(&self) -> bool {
        self.depth > 0 && self.by_kind[1].bytes > 0
    }
}
