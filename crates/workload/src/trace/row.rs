//! What a parser finds in a line.

use flashlane_base::Diagnostic;
use flashlane_base::units::rough_bytes;

use super::batch::Labels;
use crate::wording::check_option;
use crate::{MAX_REQUEST_BYTES, Op};

/// Added to the clock of a trace of completions, whose first requests arrived before its start.
const EARLIEST_ARRIVAL_NS: u64 = 1 << 50;

/// A request in the file, in bytes and nanoseconds, not yet checked.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub time_ns: u64,
    pub offset_bytes: u64,
    pub size_bytes: u64,
    pub disk: u32,
    pub op: Op,
}

impl Row {
    /// Turns the time of a completion into that of the arrival. All rows of its file must be turned.
    pub fn arrived_before(self, latency_ns: u64) -> Result<Self, Diagnostic> {
        let time_ns =
            self.time_ns.checked_add(EARLIEST_ARRIVAL_NS).and_then(|it| it.checked_sub(latency_ns));
        let problem = "the time or the latency is too large";
        Ok(Self {
            time_ns: time_ns
                .ok_or_else(|| check_option("number-too-large", problem, "time_unit"))?,
            ..self
        })
    }
}

/// Fails unless a request can have this extent.
pub fn check_extent(op: Op, offset_bytes: u64, size_bytes: u64) -> Result<(), Diagnostic> {
    if offset_bytes.checked_add(size_bytes).is_none() {
        return Err(check_option(
            "number-too-large",
            "the request ends past 2^64 bytes",
            "offset_unit",
        ));
    } else if !op.carries_data() || size_bytes <= MAX_REQUEST_BYTES.into() {
        return Ok(());
    }
    let problem = format!(
        "{} {} of {} ({size_bytes} bytes) is over the limit of 1 GiB",
        if op == Op::Append { "an" } else { "a" },
        op.name(),
        rough_bytes(size_bytes as f64)
    );
    Err(check_option("request-too-large", problem, "size_unit"))
}

/// A step of a request through Linux's block layer.
#[derive(Debug, Clone, Copy)]
pub struct Event {
    pub time_ns: u64,
    pub disk: u32,
    pub stage: Stage,
    pub action: Action,
    pub labels: Labels,
}

/// A later one says better what the drive was asked, and when.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Requeued,
    Completed,
    Queued,
    Inserted,
    Issued,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// With its offset and size in bytes.
    Request(Op, u64, u64),
    ResetAll,
    /// A command that moves no data.
    Other,
}

impl Action {
    pub const FLUSH: Self = Self::Request(Op::Flush, 0, 0);

    /// A read or a write of nothing is no request.
    pub fn of(op: Op, offset_bytes: u64, size_bytes: u64) -> Self {
        match op {
            Op::Reset | Op::Finish | Op::Flush => Self::Request(op, offset_bytes, size_bytes),
            _ if size_bytes == 0 => Self::Other,
            _ => Self::Request(op, offset_bytes, size_bytes),
        }
    }
}
