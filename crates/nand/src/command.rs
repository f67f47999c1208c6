//! What can be asked of one die, and how it can be refused.

use crate::Page;

/// A command to one die. Naming several pages makes it a multi-plane command.
#[derive(Debug, Clone, Copy)]
pub enum Command<'a> {
    /// Senses pages into the die's registers; the die stays busy until their `DataOut`.
    Read(&'a [Page]),
    DataOut {
        die: u32,
    },
    Program(&'a [Page]),
    Erase(&'a [Page]),
    /// Copies each page of `from` to the matching page of `to`, without using the bus for data.
    Copyback {
        from: &'a [Page],
        to: &'a [Page],
    },
}

/// What the cells do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Read,
    Program,
    Erase,
    Copyback,
}

/// When a command runs: it has the channel from `start_ns` to `channel_end_ns`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub start_ns: u64,
    pub channel_end_ns: u64,
    /// When the cells are done, or the last data is out.
    pub end_ns: u64,
}

/// A rule of the flash that a command would break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("a command names no page")]
    NoPage,
    #[error("{0} is outside the drive")]
    OutsideDrive(Page),
    #[error("{0} is in a bad block")]
    BadBlock(Page),
    #[error("{0} is programmed out of order, or again without an erase")]
    NotErased(Page),
    #[error("{0} does not fit the multi-plane rule")]
    MultiplaneMismatch(Page),
    #[error("a copyback to {0} leaves its plane or changes between odd and even pages")]
    CopybackMismatch(Page),
    #[error("the command for {0} is one that this flash has switched off")]
    SwitchedOff(Page),
    #[error("die {0} is busy")]
    DieBusy(u32),
    #[error("the chip of die {0} is busy")]
    ChipBusy(u32),
    #[error("die {0} has no sensed data to move out")]
    NothingSensed(u32),
}
