//! NAND flash: its geometry, its commands, their time and power, and the health of its blocks.

mod array;
mod bit_errors;
mod cell_mode;
mod cell_times;
mod error_law;
mod keys;
mod layout;
mod media;
mod power;
mod power_ledger;
mod reclaim;
mod spec;

pub use array::Array;
pub use bit_errors::{BitErrors, Decoding};
pub use cell_mode::CellMode;
pub use cell_times::CellTimes;
pub use error_law::{ErrorLaw, MediaSettings};
pub use layout::{Layout, Location, PageNumbers};
pub use media::Media;
pub use power::{PowerSettings, nanowatts};
pub use power_ledger::{Booking, PowerLedger};
pub use reclaim::Reclaim;
pub use spec::{CommandSet, Geometry, Interleave, Operation, Suspend, Timing, Use};
