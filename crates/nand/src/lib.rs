//! NAND flash: its geometry, its timing, and the array that enforces its rules.

mod address;
mod array;
mod cells;
mod command;
mod counters;
mod spec;
mod units;

pub use address::{Layout, Page, PageNumbers, Site};
pub use array::Array;
pub use command::{Command, Operation, Span, Violation};
pub use counters::{BusyTime, Counters, Mix};
pub use spec::{CommandSet, Geometry, Interleave, Timing, Use};
pub use units::{PerChannel, Ring, Units};
