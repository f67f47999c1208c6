//! The words that the layers share: logical pages, their data, and work for the flash.

use flashlane_nand::{Operation, Page};

/// A logical page address.
pub type Lpa = u32;

/// Stands for what a page holds. It means something only under `--check`, but is always handed on,
/// from each read to the program that copies it, as real data would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Data(pub u64);

impl Data {
    /// What an unwritten, trimmed or erased page holds.
    pub const NONE: Data = Data(0);

    /// What the initial state put in a logical page.
    pub fn initial(lpa: Lpa) -> Data {
        Data(1 << 63 | u64::from(lpa))
    }
}

/// Names who, above the FTL, waits for a page. An FTL answers each ticket exactly once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ticket {
    Host { task: u32 },
    Flush { lpa: Lpa },
}

/// A whole page to be written.
#[derive(Debug, Clone, Copy)]
pub struct PageWrite {
    pub lpa: Lpa,
    pub data: Data,
    pub ticket: Ticket,
}

/// Why the flash is being used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Host,
    Collection,
    Merge,
    Wear,
    Map,
    Padding,
}

impl Cause {
    pub const COUNT: usize = 6;

    pub fn name(self) -> &'static str {
        ["host", "collection", "merge", "wear", "map", "padding"][self as usize]
    }

    /// Whether the work is the drive tidying up, which requests have to wait behind.
    pub fn is_upkeep(self) -> bool {
        !matches!(self, Cause::Host | Cause::Map)
    }
}

/// One page operation, or one block erase, for the scheduler.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    pub operation: Operation,
    pub cause: Cause,
    /// Where it acts: for a copyback, the target.
    pub at: Page,
    /// A copyback's source.
    pub from: Page,
    /// Set for a program whose place is chosen at dispatch.
    pub unplaced: Option<Lpa>,
    pub data: Data,
    pub ticket: Option<Ticket>,
    pub token: Option<u32>,
}

impl Work {
    #[inline]
    fn new(operation: Operation, cause: Cause, at: Page) -> Work {
        let (from, data) = (Page::default(), Data::NONE);
        Work { operation, cause, at, from, unplaced: None, data, ticket: None, token: None }
    }

    #[inline]
    pub fn read(at: Page, cause: Cause) -> Work {
        Work::new(Operation::Read, cause, at)
    }

    #[inline]
    pub fn program(at: Page, data: Data, cause: Cause) -> Work {
        Work { data, ..Work::new(Operation::Program, cause, at) }
    }

    /// A program whose plane the allocation strategy chooses when it is dispatched.
    #[inline]
    pub fn program_anywhere(lpa: Lpa, data: Data, cause: Cause) -> Work {
        Work { unplaced: Some(lpa), ..Work::program(Page::default(), data, cause) }
    }

    pub fn erase(block: Page, cause: Cause) -> Work {
        Work::new(Operation::Erase, cause, block)
    }

    pub fn copyback(from: Page, to: Page, cause: Cause) -> Work {
        Work { from, ..Work::new(Operation::Copyback, cause, to) }
    }

    /// Its end answers this ticket.
    #[inline]
    pub fn answering(self, ticket: Ticket) -> Work {
        Work { ticket: Some(ticket), ..self }
    }

    /// At its end the FTL is called back with this token.
    #[inline]
    pub fn reporting(self, token: u32) -> Work {
        Work { token: Some(token), ..self }
    }
}
