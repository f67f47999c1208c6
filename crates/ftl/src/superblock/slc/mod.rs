//! The SLC cache: superblocks that hold one page a wordline, and take the host's writes while they last.
//!
//! The cache borrows its superblocks from the common pool, so all flash wears alike. It keeps its room
//! by claiming, on top of GC's threshold, the superblocks that it may still open. Its writes are one more stream,
//! whose program units use only the first page of each wordline; the other offsets stay empty. A fold
//! is a victim of the collector, whose units go to the streams that the host wrote them to.
//!
//! Invariants, checked by `SuperblockFtl::audit`:
//!
//! - The cache lists exactly the superblocks in SLC mode that are not victims.
//! - Their room never counts as free, as no move may use it.
//! - They are never candidates of the victim policy.

mod admission;
mod cache;
mod folding;
mod settings;

pub use cache::SlcCache;
pub use settings::{SlcSettings, fixed_superblocks, refuse_large_cache};
