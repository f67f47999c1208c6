//! Block mapping, and the hybrid FTLs that put log blocks in front of it.
//!
//! A kind is a `Scheme`: the rule that picks a log for each write. It works on the shared `Mapping`
//! as if flash took no time, and leaves a plan of transactions. The `Sequencer` runs that plan as real
//! commands, each when what it depends on has ended.
//!
//! Invariants, asserted where they could break, and as a whole by `Hybrid::audit`:
//!
//! - A logical page has at most one valid copy: at its own offset in its data block, or in a log.
//! - A log's associativity is the number of logical blocks with a valid page in it, and a log is
//!   closed only when that is zero.
//! - The mapping is always ahead of the flash, never behind: it describes the drive as it will be
//!   when all planned transactions have run.

pub mod bast;
pub mod block;
pub mod fast;
mod ftl;
mod gc;
mod homes;
pub mod kast;
mod logs;
mod mapping;
mod merge;
mod plan;
mod pool;
mod sequencer;
mod sets;
mod sizes;
#[cfg(test)]
mod tests;
mod usage;
pub mod vbp_fast;

pub use sizes::LogOptions;
