//! A full drive at once: pages that go round the planes in order have places that can be computed.

use std::ops::Range;

use flashlane_base::store::{Bits, Density, PerPlane};
use flashlane_base::{Error, Lpn, PlaneId, Ppa, Ppn};
use flashlane_nand::{Geometry, PageNumbers};

/// Where the first logical pages were put. Page n is the (n / planes)th of the plane whose turn is
/// n % planes.
#[derive(Clone)]
pub struct InOrder {
    pages: u64,
    numbers: PageNumbers,
    block_pages: u64,
    /// The planes in turn, and the turn of each.
    round: Vec<PlaneId>,
    turns: PerPlane<u32>,
    trimmed: Bits,
}

impl InOrder {
    /// It holds no pages until it is given them.
    pub fn new(geometry: &Geometry, logical_pages: u64) -> Result<InOrder, Error> {
        Ok(InOrder {
            pages: 0,
            numbers: PageNumbers::new(geometry),
            block_pages: geometry.pages_per_block.into(),
            round: Vec::new(),
            turns: PerPlane::with_length(geometry.planes()),
            trimmed: Bits::new(logical_pages, Density::Sparse)?,
        })
    }

    /// `round` has every plane once.
    pub fn deal(&mut self, pages: u64, round: Vec<PlaneId>) {
        (0..).zip(&round).for_each(|(turn, &plane)| self.turns[plane] = turn);
        (self.pages, self.round) = (pages, round);
    }

    #[inline(always)]
    pub fn ppn_of(&self, lpn: Lpn) -> Option<Ppn> {
        (lpn.0 < self.pages && !self.trimmed.contains(lpn.index())).then(|| {
            let planes = self.round.len() as u64;
            let (rounds, plane) = (lpn.0 / planes, self.round[(lpn.0 % planes) as usize]);
            let [block, page] = [rounds / self.block_pages, rounds % self.block_pages];
            self.numbers.of(Ppa { plane, block: block as u32, page: page as u32 })
        })
    }

    pub fn owner(&self, ppn: Ppn) -> Lpn {
        let Ppa { plane, block, page } = self.numbers.ppa(ppn);
        let rounds = u64::from(block) * self.block_pages + u64::from(page);
        Lpn(rounds * self.round.len() as u64 + u64::from(self.turns[plane]))
    }

    pub fn trim(&mut self, lpn: Lpn) {
        if lpn.0 < self.pages {
            self.trimmed.insert(lpn.index());
        }
    }

    pub fn first_untrimmed_in(&self, lpns: Range<Lpn>) -> Option<Lpn> {
        let end = lpns.end.0.min(self.pages) as usize;
        self.trimmed.first_absent_in(lpns.start.index()..end).map(|it| Lpn(it as u64))
    }
}
