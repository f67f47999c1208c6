//! Transactions for the flash, the data that they carry, and who waits for them.

use std::fmt;
use std::num::NonZeroU64;

use flashlane_base::{Lpn, Pba, Ppa};
use flashlane_nand::Operation;
use flashlane_workload::NO_TENANT;

/// Stands for what a logical page holds. It means something only under `--check`, but is handed
/// on from each read to the program that copies it, as real data would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Data(pub u64);

impl Data {
    /// Enough to number the logical pages of the largest request.
    const PAGE_BITS: u32 = 22;

    /// What an unwritten, trimmed or erased page holds.
    pub const NONE: Data = Data(0);

    /// What a flash page of several mapping units holds. The probes know each unit's own data.
    pub const UNITS: Data = Data(u64::MAX);

    /// What the initial state put in a logical page.
    pub fn initial(lpn: Lpn) -> Data {
        Data(1 << 63 | lpn.0)
    }

    /// What the request of this number writes to its first page.
    #[inline(always)]
    pub fn written_by(request: u64) -> Data {
        Data(((request + 1) << Data::PAGE_BITS) & (u64::MAX >> 1))
    }

    /// The data of a later logical page of the same write.
    #[inline(always)]
    pub fn plus(self, pages: u32) -> Data {
        Data(self.0 + u64::from(pages))
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 >> 63, self.0 << 1 >> 1) {
            (0, 0) => out.write_str("nothing"),
            (0, write) => {
                let (request, page) = (write >> Data::PAGE_BITS, write % (1 << Data::PAGE_BITS));
                write!(out, "page {page} of request {request}")
            }
            (_, lpn) => write!(out, "the initial data of page {lpn}"),
        }
    }
}

/// Names who, above the FTL, waits for a logical page. Consecutive pages have consecutive tags.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(NonZeroU64);

impl Tag {
    /// For functional mode, in which nobody waits.
    pub const NOBODY: Tag = Tag(NonZeroU64::MAX);

    /// Only the tag's holder knows what the number, of up to 62 bits, stands for.
    #[inline(always)]
    pub fn new(number: u64) -> Tag {
        Tag(NonZeroU64::MIN | number << 1)
    }

    #[inline(always)]
    pub fn number(self) -> u64 {
        self.0.get() >> 1
    }

    #[inline(always)]
    pub fn plus(self, pages: u32) -> Tag {
        Tag(self.0.saturating_add(u64::from(pages) << 1))
    }
}

/// Where an FTL keeps the L2P entry of a logical page. Only that FTL knows what the number means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MapKey(pub u64);

/// Consecutive logical pages to be read.
#[derive(Debug, Clone, Copy)]
pub struct HostRead {
    pub lpn: Lpn,
    pub pages: u32,
    pub tag: Tag,
    /// The sectors that it asks for in its first page and in its last, where 0 is all of them. A
    /// read of one page has them in the first.
    pub sectors: [u16; 2],
    /// Whether it fetches the old page for a partial write, which will follow.
    pub precedes_write: bool,
    /// The first page's key, if the FTL has given it already.
    pub key: Option<MapKey>,
    pub tenant: u16,
}

/// Consecutive logical pages to be written whole.
#[derive(Debug, Clone, Copy)]
pub struct HostWrite {
    pub lpn: Lpn,
    pub pages: u32,
    pub data: Data,
    pub tag: Tag,
    /// Where the host would like them placed; 0 is no hint.
    pub hint: u8,
    pub key: Option<MapKey>,
    pub tenant: u16,
}

impl HostRead {
    /// A read of one whole page.
    #[inline]
    pub fn of_page(lpn: Lpn, tag: Tag) -> HostRead {
        HostRead {
            lpn,
            pages: 1,
            tag,
            sectors: [0; 2],
            precedes_write: false,
            key: None,
            tenant: 0,
        }
    }

    /// So many of its pages, after the first `skipped`.
    #[inline(always)]
    pub fn part(self, skipped: u32, pages: u32) -> HostRead {
        let last =
            if skipped + pages == self.pages && self.pages > 1 { self.sectors[1] } else { 0 };
        let sectors = match (skipped, pages) {
            (0, _) => [self.sectors[0], last],
            (_, 1) => [last, 0],
            _ => [0, last],
        };
        let key = self.key.filter(|_| skipped == 0);
        HostRead {
            lpn: self.lpn + skipped,
            pages,
            tag: self.tag.plus(skipped),
            sectors,
            key,
            ..self
        }
    }

    #[inline(always)]
    pub fn page_by_page(self) -> impl Iterator<Item = HostRead> {
        (0..self.pages).map(move |page| self.part(page, 1))
    }
}

impl HostWrite {
    /// A write of the initial state, which nobody waits for.
    #[inline]
    pub fn initial(lpn: Lpn) -> HostWrite {
        HostWrite {
            lpn,
            pages: 1,
            data: Data::initial(lpn),
            tag: Tag::NOBODY,
            hint: 0,
            key: None,
            tenant: 0,
        }
    }

    /// What is left without the first so many pages.
    #[inline(always)]
    pub fn skip(self, pages: u32) -> HostWrite {
        let (lpn, data, tag) = (self.lpn + pages, self.data.plus(pages), self.tag.plus(pages));
        HostWrite {
            lpn,
            pages: self.pages - pages,
            data,
            tag,
            key: self.key.filter(|_| pages == 0),
            ..self
        }
    }

    #[inline(always)]
    pub fn page_by_page(self) -> impl Iterator<Item = HostWrite> {
        (0..self.pages).map(move |page| HostWrite { pages: 1, ..self.skip(page) })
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
    /// A move out of the SLC cache.
    Fold,
    /// A move of a block that has been read too often, or whose data is too old.
    Reclaim,
}

impl Cause {
    pub const COUNT: usize = 9;

    pub const NAMES: [&str; Cause::COUNT] =
        ["host", "collection", "merge", "wear", "map", "padding", "parity", "fold", "reclaim"];

    pub fn name(self) -> &'static str {
        Cause::NAMES[self as usize]
    }

    /// Whether the transaction is the drive's own, such as GC, rather than something that a request needs.
    #[inline(always)]
    pub fn is_background(self) -> bool {
        !matches!(self, Cause::Host | Cause::Map)
    }
}

/// One page operation, or one block erase.
#[derive(Debug, Clone, Copy, Default)]
pub struct Transaction {
    pub operation: Operation,
    pub cause: Cause,
    /// Where it acts: for a copyback, the target.
    pub at: Ppa,
    /// The sectors that a partial read moves, or 0 for the whole page.
    pub sectors: u16,
    /// The logical pages that its tag stands for.
    pub pages: u16,
    /// A copyback's source.
    pub from: Ppa,
    /// Set for a program whose place is chosen at dispatch, which then needs its LPN.
    pub is_unplaced: bool,
    pub lpn: Lpn,
    pub data: Data,
    pub tag: Option<Tag>,
    pub ftl_tag: Option<u32>,
    /// Whom it serves, which only a scheduler policy reads: a tenant, or [`NO_TENANT`].
    pub tenant: u16,
}

impl Transaction {
    #[inline(always)]
    fn new(operation: Operation, cause: Cause, at: Ppa) -> Transaction {
        Transaction { operation, cause, at, pages: 1, tenant: NO_TENANT, ..Transaction::default() }
    }

    #[inline(always)]
    pub fn read(at: Ppa, cause: Cause) -> Transaction {
        Transaction::new(Operation::Read, cause, at)
    }

    #[inline(always)]
    pub fn program(at: Ppa, data: Data, cause: Cause) -> Transaction {
        Transaction { data, ..Transaction::new(Operation::Program, cause, at) }
    }

    /// A program whose plane the allocation strategy chooses when it is dispatched.
    #[inline(always)]
    pub fn unplaced_program(lpn: Lpn, data: Data, cause: Cause) -> Transaction {
        Transaction { is_unplaced: true, lpn, ..Transaction::program(Ppa::default(), data, cause) }
    }

    /// The program of the wordline that starts at a page. Submit one for each plane of the die.
    pub fn one_shot(at: Ppa, cause: Cause) -> Transaction {
        Transaction { data: Data::UNITS, ..Transaction::new(Operation::OneShot, cause, at) }
    }

    pub fn erase(block: Pba, cause: Cause) -> Transaction {
        Transaction::new(Operation::Erase, cause, block.page(0))
    }

    pub fn copyback(from: Ppa, to: Ppa, cause: Cause) -> Transaction {
        Transaction { from, ..Transaction::new(Operation::Copyback, cause, to) }
    }

    /// The read of the flash page that holds a host's read of one logical page.
    #[inline(always)]
    pub fn host_read(at: Ppa, read: HostRead) -> Transaction {
        let HostRead { pages, tag, sectors: [sectors, _], tenant, .. } = read;
        Transaction {
            sectors,
            pages: pages as u16,
            tenant,
            ..Transaction::read(at, Cause::Host).completing(tag)
        }
    }

    #[inline(always)]
    pub fn serving(self, tenant: u16) -> Transaction {
        Transaction { tenant, ..self }
    }

    /// Its end completes this tag.
    #[inline(always)]
    pub fn completing(self, tag: Tag) -> Transaction {
        Transaction { tag: Some(tag), ..self }
    }

    /// Its end is reported to the FTL, with this tag of the FTL's own.
    #[inline(always)]
    pub fn reporting(self, ftl_tag: u32) -> Transaction {
        Transaction { ftl_tag: Some(ftl_tag), ..self }
    }
}

/// News for the layers above the flash. Nothing reaches them in any other way.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ended {
    pub tag: Option<Tag>,
    pub ftl_tag: Option<u32>,
    /// The logical pages that it is about, from the tag's on.
    pub pages: u32,
    /// What a read has brought.
    pub data: Data,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Done,
    /// A read found that its pages were never written, or were trimmed.
    Unwritten,
    /// A read found its pages in a program unit that is still in memory.
    InMemory,
    /// A write's data has reached its die. `Done` follows.
    Transferred,
    /// The FTL has mapped a write's pages and serves their reads, but they keep their slots in the
    /// buffer. `Freed` follows, and `Done` does not.
    Mapped,
    /// So many slots in the buffer are free again.
    Freed,
    /// The FTL wants to be woken, at the time that `data` holds.
    Alarm,
}
