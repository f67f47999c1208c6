//! What can be asked of one die, and how it can be refused.

use flashlane_base::{DieId, Fault, Ppa};

/// A command to one die. Naming several pages makes it a multi-plane command.
#[derive(Debug, Clone, Copy)]
pub enum Command<'a> {
    /// Senses pages into the die's registers; the die stays busy until their `DataOut`.
    Read(&'a [Ppa]),
    /// The same for one read group, which leaves the die's other groups free to read.
    GroupRead(&'a [Ppa]),
    /// `group` is that of a `GroupRead`. `sectors` has a count for each page, where 0 is all of it,
    /// or is empty for whole pages.
    DataOut {
        die: DieId,
        group: Option<u32>,
        sectors: &'a [u16],
    },
    Program(&'a [Ppa]),
    /// Erases the blocks that these pages are in.
    Erase(&'a [Ppa]),
    /// Copies each page of `from` to the matching page of `to`, without using the bus for data.
    Copyback {
        from: &'a [Ppa],
        to: &'a [Ppa],
    },
    /// Moves in one page of a one-shot program. The first takes the die.
    DataIn {
        die: DieId,
    },
    /// Moves in the last page, and programs the wordlines that start at these pages.
    OneShot(&'a [Ppa]),
    /// Stops the program or erase whose cells are at work.
    Suspend {
        die: DieId,
    },
    Resume {
        die: DieId,
    },
}

impl<'a> Command<'a> {
    /// Only a copyback has `sources`.
    #[inline(always)]
    pub fn new(operation: Operation, pages: &'a [Ppa], sources: &'a [Ppa]) -> Command<'a> {
        match operation {
            Operation::Read => Command::Read(pages),
            Operation::Program => Command::Program(pages),
            Operation::Erase => Command::Erase(pages),
            Operation::OneShot => Command::OneShot(pages),
            Operation::Copyback => Command::Copyback { from: sources, to: pages },
        }
    }

    /// Moves out the whole pages of a `Read`.
    #[inline(always)]
    pub fn data_out(die: DieId) -> Command<'a> {
        Command::DataOut { die, group: None, sectors: &[] }
    }

    #[inline(always)]
    pub fn kind(self) -> CommandKind {
        match self {
            Command::Read(_) | Command::GroupRead(_) => CommandKind::Start(Operation::Read),
            Command::Program(_) => CommandKind::Start(Operation::Program),
            Command::Erase(_) => CommandKind::Start(Operation::Erase),
            Command::Copyback { .. } => CommandKind::Start(Operation::Copyback),
            Command::OneShot(_) => CommandKind::Start(Operation::OneShot),
            Command::DataOut { .. } => CommandKind::DataOut,
            Command::DataIn { .. } => CommandKind::DataIn,
            Command::Suspend { .. } => CommandKind::Suspend,
            Command::Resume { .. } => CommandKind::Resume,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandKind {
    /// It sets the cells to work.
    Start(Operation),
    DataOut,
    DataIn,
    Suspend,
    Resume,
}

/// What the cells do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Read,
    Program,
    Erase,
    Copyback,
    /// The program of a whole wordline.
    OneShot,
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
    OutsideDrive(Ppa),
    #[error("{0} is in a bad block")]
    BadBlock(Ppa),
    #[error("{0} is programmed out of order, or again without an erase")]
    NotErased(Ppa),
    #[error("{0} does not fit the multi-plane rule")]
    MultiplaneMismatch(Ppa),
    #[error("a copyback to {0} leaves its plane or changes between odd and even pages")]
    CopybackMismatch(Ppa),
    #[error("the command for {0} is one that this flash has switched off")]
    SwitchedOff(Ppa),
    #[error("die {0} is busy")]
    DieBusy(DieId),
    #[error("the chip of die {0} is busy")]
    ChipBusy(DieId),
    #[error("die {0} has no sensed data to move out")]
    NothingSensed(DieId),
    #[error("{0} does not start a wordline whose pages have all been moved in")]
    NotLoaded(Ppa),
    #[error("die {0} cannot be suspended, or resumed, now")]
    BadSuspension(DieId),
    #[error("{0} is in a block whose program or erase is suspended")]
    UnderSuspension(Ppa),
}

impl From<Violation> for Fault {
    #[cold]
    fn from(violation: Violation) -> Fault {
        Fault::new("flash-rule-broken", format!("the flash refused a command: {violation}"))
    }
}
