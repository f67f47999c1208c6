//! The L2P and P2L tables, which hold only what has changed since the initial state.
//!
//! The L2P table is keyed by a unit's home, and has a slice for each superblock. So GC of a
//! superblock that the initial state wrote walks the table in order, and only then needs its slice
//! to be dense. Units without a home have keys of their own, after all the homes.

use std::ops::Range;

use flashlane_base::store::{Density, Stretches, Table};
use flashlane_base::{Error, Lpn, Ppn};
use flashlane_flash::MapKey;

use super::layout::InitialLayout;
use super::slices::Slices;
use crate::stripes::Shape;

/// The L2P entry of a unit that has not changed, and of one that has been trimmed. Others are a PPN plus 2.
const UNCHANGED: u64 = 0;
const TRIMMED: u64 = 1;

#[derive(Clone)]
pub struct UnitMap {
    shape: Shape,
    l2p: Slices,
    /// For each superblock, where in the arena its P2L entries start, or 0 before it needs any. An
    /// entry is a key plus 1, or 0 for no unit.
    p2l: Vec<usize>,
    /// By PPN, the stream that the host wrote each unit to, if there is more than one such stream.
    origins: Option<Table<u8>>,
    layout: InitialLayout,
    /// The first so many logical units have homes.
    initial_units: u64,
    /// The key of the first unit without a home.
    first_homeless: u64,
    /// The initial units that long trims have covered.
    holes: Stretches,
    /// Until then, no lookup needs the table.
    has_changed: bool,
}

impl UnitMap {
    pub fn new(
        shape: Shape,
        logical_units: u64,
        written_units: u64,
        has_origins: bool,
    ) -> Result<UnitMap, Error> {
        let superblocks = u64::from(shape.superblocks());
        let slices = superblocks + logical_units.div_ceil(shape.units);
        let (largest, ppns) = ((slices << shape.offset_bits) + 1, superblocks << shape.offset_bits);
        let density = if written_units < 1 << 16 { Density::Sparse } else { Density::Dense };
        // Keys fall into as many slices as there are superblocks, with homes or without.
        let expected = written_units.saturating_mul(slices) / superblocks;
        Ok(UnitMap {
            shape,
            l2p: Slices::new(slices, shape.units, largest, expected, superblocks * shape.units)?,
            p2l: vec![0; superblocks as usize],
            origins: has_origins.then(|| Table::zeroed(ppns, density)).transpose()?,
            layout: InitialLayout::InOrder(shape),
            initial_units: 0,
            first_homeless: ppns,
            holes: Stretches::default(),
            has_changed: false,
        })
    }

    /// For the first so many logical units, before anything has been written.
    pub fn set_initial(&mut self, layout: InitialLayout, units: u64) {
        (self.layout, self.initial_units) = (layout, units);
    }

    #[inline(always)]
    pub fn key_of(&self, lpn: Lpn) -> MapKey {
        let (slice, offset) = match lpn.0.checked_sub(self.initial_units) {
            None => self.layout.home(lpn),
            Some(place) => (
                u64::from(self.shape.superblocks()) + place / self.shape.units,
                place % self.shape.units,
            ),
        };
        MapKey(slice << self.shape.offset_bits | offset)
    }

    #[inline]
    pub fn lpn_of(&self, key: MapKey) -> Lpn {
        let (slice, offset) = self.shape.split(Ppn(key.0));
        match slice.checked_sub(self.shape.superblocks()) {
            None => self.layout.unit_at(slice, offset).expect("a key is some unit's home"),
            Some(slice) => Lpn(self.initial_units + u64::from(slice) * self.shape.units + offset),
        }
    }

    /// The unit that the initial state put at an offset which it wrote, if any.
    pub fn initial_unit_at(&self, superblock: u32, offset: u64) -> Option<Lpn> {
        self.layout.unit_at(superblock, offset)
    }

    /// Prefetches the L2P entry of a unit that will soon be looked up.
    #[inline(always)]
    pub fn prefetch(&self, key: MapKey) {
        if self.has_changed {
            self.l2p.prefetch(key.0);
        }
    }

    #[inline(always)]
    fn decode(&self, key: MapKey, entry: u64) -> Option<Ppn> {
        let is_gone = entry == TRIMMED
            || entry == UNCHANGED
                && (key.0 >= self.first_homeless || !self.holes.is_empty() && self.is_in_hole(key));
        (!is_gone).then_some(Ppn(if entry == UNCHANGED { key.0 } else { entry.wrapping_sub(2) }))
    }

    #[inline(never)]
    fn is_in_hole(&self, key: MapKey) -> bool {
        self.holes.contains(self.lpn_of(key))
    }

    #[inline(always)]
    pub fn get(&self, key: MapKey) -> Option<Ppn> {
        self.decode(key, if self.has_changed { self.l2p.get(key.0) } else { UNCHANGED })
    }

    /// Gives a superblock that is about to be written, or collected, its P2L entries.
    pub fn prepare(&mut self, superblock: u32) {
        self.has_changed = true;
        if self.p2l[superblock as usize] == 0 {
            self.p2l[superblock as usize] = self.l2p.take(self.shape.units as usize);
        }
    }

    /// The cell of the arena that holds a PPN's P2L entry. Those of the next PPNs follow it.
    #[inline(always)]
    pub fn owner_cell(&self, ppn: Ppn) -> usize {
        let (superblock, offset) = self.shape.split(ppn);
        self.p2l[superblock as usize] + offset as usize
    }

    /// The unit that was put where a cell stands for, valid or not.
    #[inline(always)]
    pub fn owner(&self, cell: usize) -> Option<MapKey> {
        self.l2p.arena.get(cell).checked_sub(1).map(MapKey)
    }

    /// The same, if it is still valid at this PPN, with the cell of its L2P entry. That of a unit
    /// which has been written or spelled out has a cell.
    #[inline(always)]
    pub fn valid_owner(&self, cell: usize, ppn: Ppn) -> Option<(MapKey, usize)> {
        let key = self.owner(cell)?;
        let entry_cell = self.l2p.place_of(key.0);
        let entry = self.l2p.arena.get(entry_cell);
        let is_at_home = (entry == UNCHANGED) & (key.0 == ppn.0);
        let is_valid = (entry == ppn.0 + 2) | is_at_home
            && !(!self.holes.is_empty() && is_at_home && self.is_in_hole(key));
        is_valid.then_some((key, entry_cell))
    }

    /// Moves a unit that [`UnitMap::valid_owner`] has just given.
    #[inline(always)]
    pub fn relocate(&mut self, (key, entry_cell): (MapKey, usize), ppn: Ppn, owner_cell: usize) {
        self.l2p.arena.set(owner_cell, key.0 + 1);
        self.l2p.arena.set(entry_cell, ppn.0 + 2);
    }

    /// Maps a unit to a PPN, whose `owner_cell` this is. Returns where it was.
    #[inline(always)]
    pub fn remap(&mut self, key: MapKey, ppn: Ppn, owner_cell: usize) -> Option<Ppn> {
        let cell = self.l2p.cell(key.0);
        self.l2p.arena.set(owner_cell, key.0 + 1);
        let entry = self.l2p.arena.replace(cell, ppn.0 + 2);
        self.decode(key, entry)
    }

    pub fn clear_owner(&mut self, ppn: Ppn) {
        let cell = self.owner_cell(ppn);
        self.l2p.arena.set(cell, 0);
    }

    /// Returns where the unit was.
    #[inline]
    pub fn trim(&mut self, key: MapKey) -> Option<Ppn> {
        let old = self.get(key)?;
        let cell = self.l2p.cell(key.0);
        self.l2p.arena.set(cell, TRIMMED);
        self.has_changed = true;
        Some(old)
    }

    /// Writes the P2L entries of offsets that the initial state wrote, so that GC can treat them like any other.
    #[inline]
    pub fn spell_out(&mut self, superblock: u32, offsets: Range<u64>, origin: u8) {
        self.prepare(superblock);
        self.l2p.make_dense(superblock as usize);
        let first = self.shape.ppn(superblock, 0);
        let (first_cell, first_owner) =
            (self.owner_cell(first + offsets.start as u32), first.0 + offsets.start + 1);
        let arena = &mut self.l2p.arena;
        self.layout.for_each_offset(superblock, offsets.clone(), |index, is_home| {
            arena.set(first_cell + index, u64::from(is_home) * (first_owner + index as u64));
        });
        if let Some(origins) = &mut self.origins {
            origins[first.index()..][offsets.start as usize..offsets.end as usize].fill(origin);
        }
    }

    /// `None` if the host writes to one stream only.
    #[inline(always)]
    pub fn origin(&self, ppn: Ppn) -> Option<u8> {
        self.origins.as_ref().map(|origins| origins[ppn.index()])
    }

    #[inline(always)]
    pub fn set_origin(&mut self, first: Ppn, units: u32, origin: u8) {
        if let Some(origins) = &mut self.origins {
            origins[first.index()..][..units as usize].fill(origin);
        }
    }

    /// Trims some ranges, and tells of the superblock of each unit that was valid. Unchanged units
    /// get no entry for it, so that this takes no memory. `valid_at_home` counts a superblock's.
    pub fn trim_ranges(
        &mut self,
        ranges: &[Range<Lpn>],
        valid_at_home: impl Fn(&UnitMap, u32) -> u32,
    ) -> Vec<u32> {
        let mut dropped = vec![0; self.p2l.len()];
        let end = Lpn(self.initial_units);
        let mut holes = self.holes.clone();
        let punched: Vec<_> = ranges
            .iter()
            .flat_map(|lpns| holes.insert(lpns.start.min(end)..lpns.end.min(end)))
            .collect();
        if punched.iter().map(|lpns| lpns.end - lpns.start).sum::<u64>()
            > self.initial_units - holes.len()
        {
            // It is less work to count what stays.
            (0..)
                .zip(&mut dropped)
                .for_each(|(number, units)| *units = valid_at_home(self, number));
            self.for_each_at_home(&holes.clone().insert(Lpn(0)..end), |number| {
                dropped[number as usize] -= 1
            });
        } else {
            self.for_each_at_home(&punched, |number| dropped[number as usize] += 1);
        }
        self.holes = holes;
        let mut trim = |map: &mut UnitMap, key| {
            map.trim(key).inspect(|&old| dropped[map.shape.split(old).0 as usize] += 1)
        };
        if ranges.iter().map(|lpns| lpns.end - lpns.start).sum::<u64>()
            < self.l2p.cells_in_use() + self.l2p.count() as u64
        {
            for lpn in ranges.iter().flat_map(|lpns| lpns.start.0..lpns.end.0) {
                let key = self.key_of(Lpn(lpn));
                if self.l2p.get(key.0) != UNCHANGED {
                    trim(self, key);
                }
            }
        } else {
            let mut trimmed = Stretches::default();
            ranges.iter().for_each(|lpns| _ = trimmed.insert(lpns.clone()));
            for number in 0..self.l2p.count() {
                for key in self.l2p.keys_in(number).into_iter().map(MapKey) {
                    if trimmed.contains(self.lpn_of(key)) {
                        trim(self, key);
                    }
                }
            }
        }
        dropped
    }

    /// Visits the superblock of each unit that has not changed since the initial state.
    fn for_each_at_home(&self, parts: &[Range<Lpn>], mut visit: impl FnMut(u32)) {
        for key in
            parts.iter().flat_map(|lpns| lpns.start.0..lpns.end.0).map(|lpn| self.key_of(Lpn(lpn)))
        {
            if self.l2p.get(key.0) == UNCHANGED {
                visit(self.shape.split(Ppn(key.0)).0);
            }
        }
    }

    /// The valid units among some offsets that were written after the initial state.
    pub fn count_valid(&self, superblock: u32, offsets: Range<u64>) -> u32 {
        let ppns = offsets.map(|offset| self.shape.ppn(superblock, offset));
        ppns.filter(|&ppn| self.valid_owner(self.owner_cell(ppn), ppn).is_some()).count() as u32
    }

    /// The same for offsets that the initial state wrote.
    pub fn count_at_home(&self, superblock: u32, offsets: Range<u64>) -> u32 {
        let homes = offsets
            .filter(|&offset| self.layout.is_home(superblock, offset))
            .map(|offset| self.shape.ppn(superblock, offset));
        homes.filter(|&home| self.get(MapKey(home.0)) == Some(home)).count() as u32
    }
}
