//! NAND flash: its geometry, its timing, and the array that enforces its rules.

mod spec;

pub use spec::{CommandSet, Geometry, Interleave, Timing, Use};
