//! NAND flash: its geometry, its timing, and the array that enforces its rules.

mod array;
mod cells;
mod command;
mod counters;
mod keys;
mod layout;
mod spec;

pub use array::Array;
pub use command::{Command, Operation, Span, Violation};
pub use counters::{BusyTime, Counters, Mix};
pub use layout::{Layout, Location, PageNumbers};
pub use spec::{CommandSet, Geometry, Interleave, Timing, Use};
