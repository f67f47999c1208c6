//! The superblock FTL of today's drives: it maps units smaller than a page, writes them in streams of
//! one-shot programs, and collects whole superblocks at a pace that the host feels evenly.
//!
//! Invariants, asserted where they could break, and as a whole by `SuperblockFtl::audit`:
//!
//! - A unit is valid exactly if the map names it, and a superblock's count is that of its valid units.
//! - A superblock becomes a candidate only when all its programs have ended, and is erased only when
//!   its valid units are in memory or elsewhere.
//! - The host takes free units only while the victims' valid units still fit in the rest, or a whole
//!   superblock's if there is no victim. A move may go to any stream's open superblock when no erased
//!   one is left. So GC can always finish.
//! - Nothing waits for a partly filled program unit. The buffer has room for one in each host stream,
//!   and GC's memory for one in every stream. So only the initial state needs padding, and a drive
//!   without power-loss protection.
//! - Writes take effect in the order in which they came.

mod audit;
mod cached_map;
mod collector;
mod durability;
mod equilibrium;
mod ftl;
mod gc;
mod initial;
mod layout;
mod map;
mod pacing;
mod reclaim;
mod region;
mod sizes;
mod slc;
mod slices;
mod space;
mod state;
#[cfg(test)]
mod tests;
mod writes;
mod zone_log;

pub use ftl::KIND;
pub use sizes::{reserve, streams_of};
pub use slc::SlcSettings;
pub use zone_log::{Work, WorkId, ZoneLog};
