//! NAND flash: its geometry, its commands, how long they take, and the health of its blocks.

mod array;
mod cell_mode;
mod cell_times;
mod keys;
mod layout;
mod media;
mod spec;

pub use array::Array;
pub use cell_mode::CellMode;
pub use cell_times::CellTimes;
pub use layout::{Layout, Location, PageNumbers};
pub use media::Media;
pub use spec::{CommandSet, Geometry, Interleave, Operation, Suspend, Timing, Use};
