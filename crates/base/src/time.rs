//! Simulated time, which is a whole number of nanoseconds from the start of a run.

/// The time of what will not happen.
pub const NEVER: u64 = u64::MAX;

/// Times past this, some 292 years, could overflow.
pub const MAX_TIME_NS: u64 = u64::MAX / 2;
