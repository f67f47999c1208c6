//! Work for the flash, the data that it carries, and who waits for it.

use std::fmt;
use std::num::NonZeroU64;

use flashlane_base::{Lpn, Pba, Ppa};
use flashlane_nand::Operation;

/// Stands for what a page holds. It means something only under `--check`, but is always handed on,
/// from each read to the program that copies it, as real data would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Data(pub u64);

impl Data {
    /// What an unwritten, trimmed or erased page holds.
    pub const NONE: Data = Data(0);

    /// What a page of several units holds. Each unit's own data goes through the port.
    pub const UNITS: Data = Data(u64::MAX);

    /// What the initial state put in a logical page.
    pub fn initial(lpn: Lpn) -> Data {
        Data(1 << 63 | lpn.0)
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 >> 63, self.0 << 1 >> 1) {
            (0, 0) => out.write_str("nothing"),
            (0, write) => write!(out, "page write {write}"),
            (_, lpn) => write!(out, "the initial data of page {lpn}"),
        }
    }
}

/// Names who, above the FTL, waits for a page. An FTL answers each ticket exactly once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(NonZeroU64);

impl Ticket {
    /// For work without a clock, which nobody waits for.
    pub const NOBODY: Ticket = Ticket(NonZeroU64::MAX);

    /// Only the ticket's holder knows what the number, of up to 63 bits, stands for.
    #[inline(always)]
    pub fn new(number: u64) -> Ticket {
        Ticket(NonZeroU64::MIN | number << 1)
    }

    #[inline(always)]
    pub fn number(self) -> u64 {
        self.0.get() >> 1
    }
}

/// A page, or part of one, to be read.
#[derive(Debug, Clone, Copy)]
pub struct PageRead {
    pub lpn: Lpn,
    pub ticket: Ticket,
    /// The sectors that are asked for, or 0 for all.
    pub sectors: u16,
    /// Whether it follows another page of its request.
    pub continues: bool,
    /// Whether it fetches the old page for a partial write, which will follow.
    pub precedes_write: bool,
}

/// A whole page to be written.
#[derive(Debug, Clone, Copy)]
pub struct PageWrite {
    pub lpn: Lpn,
    pub data: Data,
    pub ticket: Ticket,
    /// Where the host would like it placed; 0 is no hint.
    pub hint: u8,
}

impl PageWrite {
    /// A write of the initial state, which nobody waits for.
    #[inline]
    pub fn initial(lpn: Lpn) -> PageWrite {
        PageWrite { lpn, data: Data::initial(lpn), ticket: Ticket::NOBODY, hint: 0 }
    }
}

/// Why the flash is being used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Host,
    Gc,
    Merge,
    Wear,
    Map,
    Padding,
    Parity,
}

impl Cause {
    pub const COUNT: usize = 7;

    pub const NAMES: [&str; Cause::COUNT] =
        ["host", "collection", "merge", "wear", "map", "padding", "parity"];

    pub fn name(self) -> &'static str {
        Cause::NAMES[self as usize]
    }

    /// Whether the work is the drive's own, such as GC, rather than something that a request needs.
    pub fn is_background(self) -> bool {
        !matches!(self, Cause::Host | Cause::Map)
    }
}

/// One page operation, or one block erase, for the executor.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    pub operation: Operation,
    pub cause: Cause,
    /// Where it acts: for a copyback, the target.
    pub at: Ppa,
    /// The sectors that a partial read moves, or 0 for the whole page.
    pub sectors: u16,
    /// A copyback's source.
    pub from: Ppa,
    /// Set for a program whose place is chosen at dispatch, which then needs its LPN.
    pub is_late_bound: bool,
    pub lpn: Lpn,
    pub data: Data,
    pub ticket: Option<Ticket>,
    pub token: Option<u32>,
}

impl Work {
    #[inline]
    fn new(operation: Operation, cause: Cause, at: Ppa) -> Work {
        let (from, data) = (Ppa::default(), Data::NONE);
        Work {
            operation,
            cause,
            at,
            sectors: 0,
            from,
            is_late_bound: false,
            lpn: Lpn(0),
            data,
            ticket: None,
            token: None,
        }
    }

    #[inline]
    pub fn read(at: Ppa, cause: Cause) -> Work {
        Work::new(Operation::Read, cause, at)
    }

    #[inline]
    pub fn program(at: Ppa, data: Data, cause: Cause) -> Work {
        Work { data, ..Work::new(Operation::Program, cause, at) }
    }

    /// A program whose plane the allocation strategy chooses when it is dispatched.
    #[inline]
    pub fn late_bound_program(lpn: Lpn, data: Data, cause: Cause) -> Work {
        Work { is_late_bound: true, lpn, ..Work::program(Ppa::default(), data, cause) }
    }

    /// The program of the wordline that starts at a page. Submit one for each plane of the die.
    pub fn one_shot(at: Ppa, cause: Cause) -> Work {
        Work { data: Data::UNITS, ..Work::new(Operation::OneShot, cause, at) }
    }

    pub fn erase(block: Pba, cause: Cause) -> Work {
        Work::new(Operation::Erase, cause, block.page(0))
    }

    pub fn copyback(from: Ppa, to: Ppa, cause: Cause) -> Work {
        Work { from, ..Work::new(Operation::Copyback, cause, to) }
    }

    /// The read that answers a host's read.
    #[inline]
    pub fn host_read(at: Ppa, read: PageRead) -> Work {
        Work { sectors: read.sectors, ..Work::read(at, Cause::Host).answering(read.ticket) }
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
