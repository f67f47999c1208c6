//! Page mapping: any logical page may go to any free page, chosen when its write is dispatched.
//!
//! Invariants, asserted where they could break, and as a whole by `PageFtl::audit`:
//!
//! - A page is valid exactly if the L2P table names it, and the P2L table then names its LPN.
//! - A block is erased, open, full, a victim or bad. Only a full block has a rank, which is one more
//!   than its pages that are not valid.
//! - A plane's free pages are those of its erased blocks, and the rest of its open ones.
//! - Only a move may take a plane's last erased block, and a victim's valid pages fit its plane's
//!   free ones. So GC can always finish.

mod align;
mod analytic;
mod audit;
mod ftl;
mod gc;
mod layout;
mod map;
mod reclaim;
mod space;
mod state;
#[cfg(test)]
mod tests;
mod usage;

pub(crate) use analytic::settle;
pub use ftl::{KIND, check_spare, memory_bytes};
pub use state::{PageFtl, floor_blocks};
