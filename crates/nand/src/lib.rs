//! NAND flash: its geometry, its timing, and the array that enforces its rules.

mod array;
mod cell_times;
mod cells;
mod command;
mod counters;
mod keys;
mod layout;
mod one_shot;
mod overlap;
mod spec;
mod state;

pub use cell_times::CellTimes;
pub use command::{Command, CommandKind, Operation, Span, Violation};
pub use counters::{BusyTime, Counters, Mix};
pub use layout::{Layout, Location, PageNumbers};
pub use spec::{CommandSet, Geometry, Interleave, Suspend, Timing, Use};
pub use state::Array;
