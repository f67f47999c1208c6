//! Zoned drives, after NVMe's Zoned Namespace command set. A zone is a superblock that the host writes
//! in order, so there is no map of units and no GC.
//!
//! Invariants, asserted where they could break, and as a whole by `ZonedFtl::audit`:
//!
//! - A superblock is erased, in use by one zone or by the log of tails, waiting for its erase, being erased, or retired.
//! - A zone's units are placed in the order of their addresses.
//! - There are no more zones than good superblocks, so a zone that needs one gets it after an erase.
//! - Nothing waits for a partly filled program unit: the buffer has room for one in each active zone.

mod ftl;
mod host_layer;
mod sizes;
mod state;
mod tail_log;
#[cfg(test)]
mod tests;

pub use ftl::KIND;
pub use host_layer::{HostLayerOptions, LogShape, MOVED_HINT};
