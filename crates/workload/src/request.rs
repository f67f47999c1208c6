/// The largest read, write or append. A longer one is refused.
pub const MAX_REQUEST_BYTES: u32 = 1 << 30;

/// Stands for the tenant of work that serves none, such as GC.
pub const NO_TENANT: u16 = u16::MAX;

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
    /// Writes at the write pointer of the zone that holds its offset.
    Append,
    /// Empties each zone that it touches; without a size, the zone that holds its offset.
    Reset,
    /// Makes the zone that holds its offset full.
    Finish,
    /// Makes durable every write that completed before it. Its offset and its size are 0.
    Flush,
}

impl Op {
    /// Every op, in the order of its number.
    pub const ALL: [Op; 7] =
        [Op::Read, Op::Write, Op::Trim, Op::Append, Op::Reset, Op::Finish, Op::Flush];

    pub fn name(self) -> &'static str {
        match self {
            Op::Read => "read",
            Op::Write => "write",
            Op::Trim => "trim",
            Op::Append => "append",
            Op::Reset => "reset",
            Op::Finish => "finish",
            Op::Flush => "flush",
        }
    }

    /// Whether only a zoned drive knows it.
    pub fn is_zone_op(self) -> bool {
        matches!(self, Op::Append | Op::Reset | Op::Finish)
    }

    /// Whether its size is data that moves between the host and the drive.
    pub fn carries_data(self) -> bool {
        matches!(self, Op::Read | Op::Write | Op::Append)
    }
}

/// One request of the host.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Request {
    pub arrival_ns: u64,
    pub offset_bytes: u64,
    /// At most [`MAX_REQUEST_BYTES`] if the op carries data.
    pub size_bytes: u64,
    pub op: Op,
    /// Where the host wants a write placed. 0 is no hint.
    pub hint: u8,
    /// Force unit access: a write or an append that completes only once it is durable.
    pub fua: bool,
    /// Its tenant's number, which policies see. It is 0 where there are no tenants.
    pub tenant: u16,
}

const _: () = assert!(size_of::<Request>() == 32);

impl Request {
    pub fn flush(arrival_ns: u64) -> Self {
        Self { arrival_ns, op: Op::Flush, ..Self::default() }
    }
}

/// What a generated workload is drawn for. A trace replays the same for every draw, unless it is tiled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Draw {
    /// The whole address space, which on a zoned drive includes the gap that ends each zone.
    pub capacity_bytes: u64,
    pub page_bytes: u32,
    /// With the chips on each, these say how much of the drive a confined tenant can fill.
    pub channels: u32,
    pub chips_per_channel: u32,
    pub zones: Option<Zones>,
    pub seed: u64,
    /// Each round of one seed is a fresh draw.
    pub round: u32,
    /// Whether round follows round. A tiled trace then spreads its copies' requests over many.
    pub repeats: bool,
}

/// The zones of a zoned drive, as its host sees them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Zones {
    /// From the start of one zone to the start of the next.
    pub size_bytes: u64,
    /// The writable bytes at the start of each zone.
    pub capacity_bytes: u64,
    pub count: u64,
    /// How many zones may be partly written at once.
    pub max_open: u64,
    /// The first this many zones are full when the run starts, and the rest are empty.
    pub initially_full: u64,
    /// Whether zones that the workload only reads are made full for it, too.
    pub are_full_where_read: bool,
}

/// A Linux device as the number of a disk, the way the kernel packs it.
pub(crate) fn linux_device(major: u32, minor: u32) -> Option<u32> {
    (major < 1 << 12 && minor < 1 << 20).then_some(major << 20 | minor)
}
