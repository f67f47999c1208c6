//! What the host interface counts.

use flashlane_workload::Op;

use crate::latency::Latencies;

/// Completed requests of one kind.
#[derive(Debug, Clone, Default)]
pub struct OpCounters {
    pub latency: Latencies,
    pub bytes: u64,
    pub pages: u64,
}

#[derive(Debug, Clone, Default)]
pub struct HostCounters {
    /// By [`Op`]. An append counts as a write.
    pub by_op: [OpCounters; Op::ALL.len()],
    pub fua_writes: u64,
    pub wrapped: u64,
    pub unwritten_pages: u64,
    /// Requests with a hint that the drive pays no attention to.
    pub ignored_hints: u64,
}

impl HostCounters {
    pub fn of(&self, op: Op) -> &OpCounters {
        &self.by_op[op as usize]
    }

    pub fn all_latencies(&self) -> Latencies {
        self.by_op.iter().fold(Latencies::default(), |all, it| all.merged(&it.latency))
    }
}
