//! Where the initial state put each unit: its *home*. That is computed, and never stored, so a full
//! or an aged drive of any size takes no time and no memory until it is written.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::{Lpn, Permutation};

use crate::stripes::Shape;

/// A random order of some offsets of a superblock.
#[derive(Clone)]
pub struct Scatter {
    offsets: Range<u64>,
    places: Permutation,
}

impl Scatter {
    pub fn new(offsets: Range<u64>, rng: &mut Rng) -> Scatter {
        Scatter { places: Permutation::new((offsets.end - offsets.start).max(1), rng), offsets }
    }
}

/// Units are shuffled, cut into a stretch for each superblock, and scattered within it.
#[derive(Clone)]
pub struct Shuffled {
    units: Permutation,
    /// The rank at which each superblock's stretch starts, and then the number of units.
    starts: Vec<u64>,
    /// The superblock of every so many ranks, which spares a search of `starts`.
    guide: Vec<u32>,
    guide_bits: u32,
    /// The last superblocks have one each, and all before them share the first.
    scatters: Vec<Scatter>,
    /// The shared scatter backwards, as far as GC has needed it. It serves for every victim.
    shared_places: Vec<u32>,
}

impl Shuffled {
    pub fn new(starts: Vec<u64>, scatters: Vec<Scatter>, rng: &mut Rng) -> Shuffled {
        let units = starts[starts.len() - 1];
        let guide_bits = (units / starts.len() as u64 / 2).max(1).ilog2();
        let superblock_of = |rank| starts.partition_point(|&start| start <= rank) as u32 - 1;
        let guide = (0..units).step_by(1 << guide_bits).map(superblock_of).collect();
        Shuffled {
            units: Permutation::new(units, rng),
            starts,
            guide,
            guide_bits,
            scatters,
            shared_places: Vec::new(),
        }
    }

    #[inline(always)]
    fn scatter_of(&self, superblock: usize) -> &Scatter {
        &self.scatters[(superblock + 1 + self.scatters.len()).saturating_sub(self.starts.len())]
    }

    #[inline(always)]
    fn home(&self, lpn: Lpn) -> (u64, u64) {
        let rank = self.units.forward(lpn.0);
        let mut superblock = self.guide[(rank >> self.guide_bits) as usize] as usize;
        // The first step cannot be foreseen, so it does not branch. A second is rare.
        superblock += usize::from(self.starts[superblock + 1] <= rank);
        while self.starts[superblock + 1] <= rank {
            superblock += 1;
        }
        let Scatter { offsets, places } = self.scatter_of(superblock);
        (superblock as u64, offsets.start + places.forward(rank - self.starts[superblock]))
    }

    /// The rank of the unit at an offset, if there is one.
    #[inline(always)]
    fn rank_at(&self, superblock: usize, offset: u64) -> Option<u64> {
        let Scatter { offsets, places } = self.scatter_of(superblock);
        let place = offsets.contains(&offset).then(|| offset - offsets.start)?;
        Some(self.starts[superblock] + places.backward(place))
            .filter(|&rank| rank < self.starts[superblock + 1])
    }
}

#[derive(Clone)]
pub enum InitialLayout {
    /// Whole rows of superblocks, written in order: a round of each group's dies in turn.
    InOrder(Shape),
    Shuffled(Box<Shuffled>),
}

impl InitialLayout {
    /// The superblock and the offset of one of its units.
    #[inline(always)]
    pub fn home(&self, lpn: Lpn) -> (u64, u64) {
        match self {
            InitialLayout::Shuffled(layout) => layout.home(lpn),
            InitialLayout::InOrder(Shape { groups: 1, units, .. }) => {
                (lpn.0 / units, lpn.0 % units)
            }
            InitialLayout::InOrder(shape) => {
                let (round_units, groups) = (shape.round_units(), u64::from(shape.groups));
                let (row, place) = (lpn.0 / (groups * shape.units), lpn.0 % (groups * shape.units));
                let round = place / round_units;
                (row * groups + round % groups, round / groups * round_units + place % round_units)
            }
        }
    }

    /// Whether an offset, among those that the initial state wrote, is some unit's home.
    #[inline(always)]
    pub fn is_home(&self, superblock: u32, offset: u64) -> bool {
        match self {
            InitialLayout::Shuffled(layout) => {
                layout.rank_at(superblock as usize, offset).is_some()
            }
            InitialLayout::InOrder(_) => true,
        }
    }

    /// The same for a run of such offsets, each counted from the first.
    #[inline(always)]
    pub fn for_each_offset(
        &mut self,
        superblock: u32,
        offsets: Range<u64>,
        mut visit: impl FnMut(usize, bool),
    ) {
        if let InitialLayout::Shuffled(layout) = self
            && let Shuffled { starts, scatters, shared_places, .. } = &mut **layout
            && superblock as usize + scatters.len() < starts.len()
            && let Scatter { offsets: Range { start: 0, end }, places } = &scatters[0]
            && offsets.end <= *end
        {
            shared_places.extend(
                (shared_places.len() as u64..offsets.end)
                    .map(|offset| places.backward(offset) as u32),
            );
            let units = (starts[superblock as usize + 1] - starts[superblock as usize]) as u32;
            let places = shared_places[offsets.start as usize..offsets.end as usize].iter();
            return places.enumerate().for_each(|(index, &place)| visit(index, place < units));
        }
        offsets
            .enumerate()
            .for_each(|(index, offset)| visit(index, self.is_home(superblock, offset)));
    }

    /// The unit whose home is such an offset.
    #[inline]
    pub fn unit_at(&self, superblock: u32, offset: u64) -> Option<Lpn> {
        match self {
            InitialLayout::Shuffled(layout) => layout
                .rank_at(superblock as usize, offset)
                .map(|rank| Lpn(layout.units.backward(rank))),
            InitialLayout::InOrder(shape) => {
                let (round_units, groups) = (shape.round_units(), u64::from(shape.groups));
                let (row, group) = (u64::from(superblock) / groups, u64::from(superblock) % groups);
                let round = offset / round_units * groups + group;
                Some(Lpn(row * groups * shape.units + round * round_units + offset % round_units))
            }
        }
    }
}
