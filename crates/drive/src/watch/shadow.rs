//! The shadow map: proof that each read gets the last write.
//!
//! It knows nothing of any FTL. [`Contents`] follows the flash commands, [`Ledger`] follows the host.

use flashlane_nand::{Geometry, Operation, Page, PageNumbers};

use crate::RunError;
use crate::error::Fault;
use crate::store::{Table, Touch};
use crate::work::{Data, Lpa, Work};

/// What each physical page holds.
pub struct Contents {
    numbers: PageNumbers,
    pages_per_block: usize,
    pages: Table<u64>,
}

impl Contents {
    pub fn new(geometry: Geometry) -> Result<Contents, RunError> {
        Ok(Contents {
            numbers: PageNumbers::new(&geometry),
            pages_per_block: geometry.pages_per_block as usize,
            pages: Table::zeroed(geometry.pages(), Touch::Sparse)?,
        })
    }

    /// Carries out work on the data; a read gets its page's.
    pub fn apply(&mut self, work: &mut Work) {
        let number = |at| self.numbers.of(at) as usize;
        match work.operation {
            Operation::Read => work.data = Data(self.pages[number(work.at)]),
            Operation::Program => self.put(work.at, work.data),
            Operation::Copyback => self.put(work.at, Data(self.pages[number(work.from)])),
            Operation::Erase => self.erase(work.at),
        }
    }

    pub fn put(&mut self, at: Page, data: Data) {
        self.pages[self.numbers.of(at) as usize] = data.0;
    }

    pub fn erase(&mut self, block: Page) {
        let first = self.numbers.of(block) as usize;
        self.pages[first..][..self.pages_per_block].fill(Data::NONE.0);
    }
}

/// What each logical page should hold.
pub struct Ledger {
    /// Flat, though slower for a short run, so that it shares no code with the map that it checks.
    latest: Table<u64>,
    writes: u64,
}

impl Ledger {
    pub fn new(user_pages: u64) -> Result<Ledger, RunError> {
        Ok(Ledger { latest: Table::zeroed(user_pages, Touch::Sparse)?, writes: 0 })
    }

    pub fn latest(&self, lpa: Lpa) -> Data {
        Data(self.latest[lpa as usize])
    }

    pub fn set(&mut self, lpa: Lpa, data: Data) {
        self.latest[lpa as usize] = data.0;
    }

    /// Makes up the data of a new write.
    pub fn write(&mut self, lpa: Lpa) -> Data {
        self.writes += 1;
        self.set(lpa, Data(self.writes));
        Data(self.writes)
    }

    pub fn verify(lpa: Lpa, expected: Data, found: Data) -> Result<(), Fault> {
        if found == expected {
            return Ok(());
        }
        let name = |data| match data {
            Data::NONE => "nothing".to_owned(),
            Data(bits) if data == Data::initial(bits as Lpa) => {
                format!("the initial data of page {}", bits as Lpa)
            }
            Data(write) => format!("page write {write}"),
        };
        let (found, expected) = (name(found), name(expected));
        Err(Fault::new(format!("a read of logical page {lpa} got {found}, not {expected}")))
    }
}
