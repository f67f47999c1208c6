/// The largest request. A longer read or write is refused, and a longer trim is split.
pub const MAX_REQUEST_BYTES: u32 = 1 << 30;

/// Requests in one batch of a replay: few enough to stay in the processor's cache.
pub(crate) const BATCH_REQUESTS: usize = 2048;

/// The latest arrival: 146 years, which leaves the simulated clock room to run on.
pub(crate) const MAX_ARRIVAL_NS: u64 = 1 << 62;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Op {
    #[default]
    Read,
    Write,
    Trim,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Op::Read => "read",
            Op::Write => "write",
            Op::Trim => "trim",
        }
    }
}

/// One request of the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Request {
    pub arrival_ns: u64,
    pub offset_bytes: u64,
    pub size_bytes: u32,
    pub op: Op,
}

/// What a generated workload is drawn for. A trace replays the same for every draw.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Draw {
    pub capacity_bytes: u64,
    pub page_bytes: u32,
    pub seed: u64,
    /// Each round of one seed is a fresh draw.
    pub round: u32,
}

/// A Linux device as the number of a disk, the way the kernel packs it.
pub(crate) fn linux_device(major: u32, minor: u32) -> Option<u32> {
    (major < 1 << 12 && minor < 1 << 20).then_some(major << 20 | minor)
}
