//! The cache: all of the host's data that is in the controller, and the only table of hazards.
//!
//! Commands take effect on each logical page in the order of their admission. From then until the
//! FTL takes a written page over, the cache holds it, so later reads and partial writes of it need
//! no flash read. A write buffer, if the drive has one, lets writes complete while it does. A read
//! cache keeps clean pages besides. A `CachePolicy` chooses what leaves a write-back buffer or a read
//! cache, and the two may be one pool under one policy.
//!
//! Invariants:
//!
//! - The FTL is never asked to read or trim a page that the cache holds.
//! - A policy knows exactly the dirty and the clean pages that it orders.
//! - A line exists exactly while it holds data or has an access that has not finished.

mod access;
mod buffer;
mod counters;
mod lines;
mod long_trims;
mod pool;
mod read_cache;
mod state;
mod syncs;
#[cfg(test)]
mod tests;
mod write_back;

pub use buffer::Buffer;
pub use counters::{BufferCounters, BufferFigures};
pub(crate) use lines::LINE_PAGES;
pub use read_cache::ReadCache;
pub use state::{Backend, Cache};
pub use syncs::Syncs;
