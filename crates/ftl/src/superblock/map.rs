//! Where each unit is. The initial state is computed where it is read, and tables hold only what has
//! changed since, so a full drive of any size takes no time and no memory until it is written.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{Density, LpnTable, Prefetch, Stretches, Table, WideTable};
use flashlane_base::{Error, Lpn, Permutation, Ppn};

use crate::stripes::Shape;

/// The L2P entry of a unit that has not changed, and of one that has been trimmed. Others are a PPN plus 2.
const INITIAL: u64 = 0;
const TRIMMED: u64 = 1;

#[derive(Clone, Default)]
pub enum InitialLayout {
    #[default]
    Empty,
    /// Whole rows of superblocks, written in order: a round of each group's dies in turn.
    InOrder,
    /// Units are shuffled, cut into a stretch for each superblock, and scattered within it. The last
    /// superblocks have a scatter each, and all before them share the first.
    Drawn { units: Box<Permutation>, starts: Vec<u64>, scatters: Vec<Scatter> },
}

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

    #[inline]
    fn of<'a>(superblock: usize, starts: &[u64], scatters: &'a [Scatter]) -> &'a Scatter {
        &scatters[(superblock + 1 + scatters.len()).saturating_sub(starts.len())]
    }
}

#[derive(Clone)]
pub struct UnitMap {
    shape: Shape,
    l2p: LpnTable,
    /// By PPN, for superblocks written since the start: the LPN, and the stream that the host wrote it to.
    p2l: WideTable,
    origins: Table<u8>,
    initial: InitialLayout,
    initial_units: u64,
    /// The initial units that long trims have covered.
    holes: Stretches,
}

impl UnitMap {
    pub fn new(shape: Shape, logical_units: u64, touched_units: u64) -> Result<UnitMap, Error> {
        let ppns = u64::from(shape.superblocks()) * shape.units;
        // Superblocks fill in long stretches.
        let density = if touched_units < 1 << 16 { Density::Sparse } else { Density::Dense };
        Ok(UnitMap {
            shape,
            l2p: LpnTable::new(logical_units, ppns + 1, touched_units)?,
            p2l: WideTable::zeroed(ppns, logical_units - 1, density)?,
            origins: Table::zeroed(ppns, density)?,
            initial: InitialLayout::Empty,
            initial_units: 0,
            holes: Stretches::default(),
        })
    }

    /// For the first so many logical units, before anything has been written.
    pub fn set_initial(&mut self, layout: InitialLayout, units: u64) {
        (self.initial, self.initial_units) = (layout, units);
    }

    #[inline]
    pub fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.l2p.prefetch(lpn, distance);
    }

    #[inline]
    pub fn get(&self, lpn: Lpn) -> Option<Ppn> {
        match self.l2p.get(lpn) {
            INITIAL => self.initial_ppn(lpn),
            TRIMMED => None,
            entry => Some(Ppn(entry - 2)),
        }
    }

    #[inline]
    pub fn set(&mut self, lpn: Lpn, ppn: Ppn, origin: u8) {
        self.l2p.set(lpn, ppn.0 + 2);
        self.p2l.set(ppn.index(), lpn.0);
        self.origins[ppn.index()] = origin;
    }

    pub fn trim(&mut self, lpn: Lpn) {
        self.l2p.set(lpn, TRIMMED);
    }

    /// Where the initial state put a unit that has not changed since, even if it is now in a hole.
    #[inline]
    pub fn unchanged_ppn(&self, lpn: Lpn) -> Option<Ppn> {
        (self.l2p.get(lpn) == INITIAL).then(|| self.laid_at(lpn))?
    }

    /// The unit that was put at an offset, valid or not. `is_initial` says that the offset still
    /// holds its initial state.
    #[inline]
    pub fn owner(&self, superblock: u32, offset: u64, is_initial: bool) -> Option<Lpn> {
        let Shape { groups, units, .. } = self.shape;
        match &self.initial {
            _ if !is_initial => {
                Some(Lpn(self.p2l.get((u64::from(superblock) * units + offset) as usize)))
            }
            InitialLayout::Empty => None,
            InitialLayout::InOrder => {
                let (round_units, groups) = (self.shape.round_units(), u64::from(groups));
                let (row, group) = (u64::from(superblock) / groups, u64::from(superblock) % groups);
                Some(Lpn(row * groups * units
                    + (offset / round_units * groups + group) * round_units
                    + offset % round_units))
            }
            InitialLayout::Drawn { units, starts, scatters } => {
                let Scatter { offsets, places } =
                    Scatter::of(superblock as usize, starts, scatters);
                let place = offsets.contains(&offset).then(|| offset - offsets.start)?;
                let rank = starts[superblock as usize] + places.backward(place);
                (rank < starts[superblock as usize + 1]).then(|| Lpn(units.backward(rank)))
            }
        }
    }

    /// Whether what [`UnitMap::owner`] found at a PPN is still valid there.
    #[inline]
    pub fn is_at(&self, lpn: Lpn, ppn: Ppn, is_initial: bool) -> bool {
        match is_initial {
            true => self.l2p.get(lpn) == INITIAL && !self.holes.contains(lpn),
            false => self.l2p.get(lpn) == ppn.0 + 2,
        }
    }

    /// The first unit of a range that has been written, moved or trimmed on its own.
    pub fn first_changed_in(&self, lpns: Range<Lpn>) -> Option<Lpn> {
        self.l2p.first_set_in(lpns)
    }

    pub fn unpunched_units(&self) -> u64 {
        self.initial_units - self.holes.len()
    }

    pub fn unpunched(&self) -> Vec<Range<Lpn>> {
        self.holes.clone().insert(Lpn(0)..Lpn(self.initial_units))
    }

    /// Trims the initial units of a range. Returns the parts that no long trim had yet covered.
    pub fn punch(&mut self, lpns: Range<Lpn>) -> Vec<Range<Lpn>> {
        let end = lpns.end.min(Lpn(self.initial_units));
        self.holes.insert(lpns.start.min(end)..end)
    }

    #[inline]
    pub fn origin(&self, ppn: Ppn) -> u8 {
        self.origins[ppn.index()]
    }

    #[inline]
    fn initial_ppn(&self, lpn: Lpn) -> Option<Ppn> {
        if self.holes.contains(lpn) { None } else { self.laid_at(lpn) }
    }

    #[inline]
    fn laid_at(&self, lpn: Lpn) -> Option<Ppn> {
        let (superblock, offset) = match &self.initial {
            _ if lpn.0 >= self.initial_units => return None,
            InitialLayout::Empty => return None,
            InitialLayout::InOrder => {
                let (round_units, groups) =
                    (self.shape.round_units(), u64::from(self.shape.groups));
                let (row, place) =
                    (lpn.0 / (groups * self.shape.units), lpn.0 % (groups * self.shape.units));
                let round = place / round_units;
                (row * groups + round % groups, round / groups * round_units + place % round_units)
            }
            InitialLayout::Drawn { units, starts, scatters } => {
                let rank = units.forward(lpn.0);
                let superblock = starts.partition_point(|&start| start <= rank) - 1;
                let Scatter { offsets, places } = Scatter::of(superblock, starts, scatters);
                (superblock as u64, offsets.start + places.forward(rank - starts[superblock]))
            }
        };
        Some(Ppn(superblock * self.shape.units + offset))
    }
}
