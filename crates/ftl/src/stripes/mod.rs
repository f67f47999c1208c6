//! Flash as superblocks of mapping units, which the superblock and the zoned FTL both build on.
//!
//! A superblock is one block from each plane of some dies. A program unit is one wordline on every
//! plane of one die, and program units go round the superblock's dies. A PPN here is a superblock's
//! number over an offset, which counts the units that can hold data in the order of their writing.

mod shape;
mod syncs;
mod traffic;

pub use shape::{Shape, check_shape};
pub use traffic::{ERASE_TAG, OWN_TAG, Stripes, StripesEnded};
