//! Where the initial state put each page. That is computed, so a page that was dealt by a bulk
//! fill or a drawn aged state needs no L2P or P2L entry until it moves.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{Bits, Density, PerPlane};
use flashlane_base::{Error, Lpn, Pba, Permutation, PlaneId, Ppa, Ppn};
use flashlane_nand::{Geometry, PageNumbers};
use rand::seq::SliceRandom;

/// The first logical pages are dealt to the planes in turn: page n is the (n / planes)th of the
/// plane whose turn is n % planes. On a full drive each plane holds its pages in that order.
#[derive(Clone)]
pub struct InitialLayout {
    pages: u64,
    numbers: PageNumbers,
    block_pages: u64,
    /// The planes in turn, and the turn of each.
    round: Vec<PlaneId>,
    turns: PerPlane<u32>,
    scatter: Option<Box<Scatter>>,
    trimmed: Bits,
}

/// The disorder of an aged drive. Pages are shuffled before they are dealt, each among those that
/// may use the same planes. A plane's pages are cut into a stretch for each block, and scattered in it.
#[derive(Clone)]
pub struct Scatter {
    geometry: Geometry,
    /// The allocation strategy's classes, of which page n is in n % classes, and the pages in each.
    classes: u64,
    class_pages: u64,
    shuffle: Permutation,
    /// Where each stretch starts among a plane's pages, and then their number.
    starts: Vec<u64>,
    /// By [`Geometry::block_index`], the block of each stretch, and the stretch of each block.
    blocks: Vec<u32>,
    stretches: Vec<u32>,
    /// A random order of a block's pages, and its inverse. Each block rotates it.
    pages: Vec<u32>,
    places: Vec<u32>,
}

/// A number below `bound` that looks random.
fn offset_of(seed: u64, bound: u64) -> u64 {
    let hash = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((u128::from(hash) * u128::from(bound)) >> 64) as u64
}

/// The remainder of a number that is under twice the bound.
fn wrap(number: u64, bound: u64) -> u64 {
    number.min(number.wrapping_sub(bound))
}

impl Scatter {
    /// Every plane has a stretch for each of the `valid_pages`.
    pub fn new(geometry: Geometry, classes: u32, valid_pages: &[u32], rng: &mut Rng) -> Scatter {
        let ends = valid_pages.iter().scan(0, |sum, &pages| {
            *sum += u64::from(pages);
            Some(*sum)
        });
        let starts: Vec<u64> = std::iter::once(0).chain(ends).collect();
        let class_pages = starts[valid_pages.len()] * u64::from(geometry.planes() / classes);
        let mut pages: Vec<u32> = (0..geometry.pages_per_block).collect();
        pages.shuffle(rng);
        let mut places = pages.clone();
        (0..).zip(&pages).for_each(|(place, &page)| places[page as usize] = place);
        let (blocks, stretches) =
            (vec![0; geometry.blocks() as usize], vec![0; geometry.blocks() as usize]);
        let shuffle = Permutation::new(class_pages, rng);
        Scatter {
            geometry,
            classes: classes.into(),
            class_pages,
            shuffle,
            starts,
            blocks,
            stretches,
            pages,
            places,
        }
    }

    /// Puts one of its plane's stretches in a block. Returns the pages of the block that are left over.
    pub fn assign(&mut self, stretch: u32, block: Pba) -> impl Iterator<Item = u32> {
        self.blocks[self.geometry.block_index(Pba { block: stretch, ..block })] = block.block;
        self.stretches[self.geometry.block_index(block)] = stretch;
        let valid = self.starts[stretch as usize + 1] - self.starts[stretch as usize];
        let (rotation, size) = self.rotation(block);
        self.pages[valid as usize..]
            .iter()
            .map(move |&page| wrap(u64::from(page) + rotation, size) as u32)
    }

    /// How far a block rotates the order of pages, and its size.
    fn rotation(&self, block: Pba) -> (u64, u64) {
        let size = self.pages.len() as u64;
        (offset_of(self.geometry.block_index(block) as u64, size), size)
    }

    /// Classes start the shuffle at different places, or neighbours would stay together.
    fn shuffled(&self, number: u64) -> u64 {
        let (rank, class) = (number / self.classes, number % self.classes);
        let rank = wrap(rank + offset_of(class, self.class_pages), self.class_pages);
        self.shuffle.forward(rank) * self.classes + class
    }

    fn unshuffled(&self, number: u64) -> u64 {
        let (rank, class) = (self.shuffle.backward(number / self.classes), number % self.classes);
        wrap(rank + self.class_pages - offset_of(class, self.class_pages), self.class_pages)
            * self.classes
            + class
    }

    fn place(&self, plane: PlaneId, rank: u64) -> Ppa {
        let stretch = self.starts.partition_point(|&start| start <= rank) - 1;
        let block = Pba {
            plane,
            block: self.blocks[self.geometry.block_index(Pba { plane, block: stretch as u32 })],
        };
        let ((rotation, size), page) =
            (self.rotation(block), self.pages[(rank - self.starts[stretch]) as usize]);
        block.page(wrap(u64::from(page) + rotation, size) as u32)
    }

    fn rank_at(&self, at: Ppa) -> u64 {
        let ((rotation, size), stretch) =
            (self.rotation(at.pba()), self.stretches[self.geometry.block_index(at.pba())]);
        self.starts[stretch as usize]
            + u64::from(self.places[wrap(u64::from(at.page) + size - rotation, size) as usize])
    }
}

impl InitialLayout {
    /// It holds no pages until it is given them.
    pub fn new(geometry: &Geometry, logical_pages: u64) -> Result<InitialLayout, Error> {
        Ok(InitialLayout {
            pages: 0,
            numbers: PageNumbers::new(geometry),
            block_pages: geometry.pages_per_block.into(),
            round: Vec::new(),
            turns: PerPlane::with_length(geometry.planes()),
            scatter: None,
            trimmed: Bits::new(logical_pages, Density::Sparse)?,
        })
    }

    /// `round` has every plane once, and `pages` make whole rounds.
    pub fn deal(&mut self, pages: u64, round: Vec<PlaneId>, scatter: Option<Scatter>) {
        (0..).zip(&round).for_each(|(turn, &plane)| self.turns[plane] = turn);
        (self.pages, self.round, self.scatter) = (pages, round, scatter.map(Box::new));
    }

    #[inline(always)]
    pub fn ppn_of(&self, lpn: Lpn) -> Option<Ppn> {
        (lpn.0 < self.pages && !self.trimmed.contains(lpn.index())).then(|| self.home(lpn))
    }

    fn home(&self, lpn: Lpn) -> Ppn {
        let (number, planes) = (
            self.scatter.as_ref().map_or(lpn.0, |scatter| scatter.shuffled(lpn.0)),
            self.round.len() as u64,
        );
        let (rank, plane) = (number / planes, self.round[(number % planes) as usize]);
        self.numbers.of(match &self.scatter {
            Some(scatter) => scatter.place(plane, rank),
            None => Ppa {
                plane,
                block: (rank / self.block_pages) as u32,
                page: (rank % self.block_pages) as u32,
            },
        })
    }

    /// The logical page that the initial state put in a physical one.
    #[inline(never)]
    pub fn owner(&self, ppn: Ppn) -> Lpn {
        let at = self.numbers.ppa(ppn);
        let number = |rank: u64| rank * self.round.len() as u64 + u64::from(self.turns[at.plane]);
        Lpn(match &self.scatter {
            Some(scatter) => scatter.unshuffled(number(scatter.rank_at(at))),
            None => number(u64::from(at.block) * self.block_pages + u64::from(at.page)),
        })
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
