//! A table that is cut into slices, each a small hash table until it is well used, and then dense.
//!
//! All slices come from one arena of huge pages, which is handed out in order so that the pages are full.

use flashlane_base::Error;
use flashlane_base::store::{Density, WideTable};

/// A slice is dense once its hash table would have a pair for every so many of its entries.
const ENTRIES_PER_PAIR: u64 = 8;
/// The table that all untouched slices share, at the start of the arena.
const EMPTY: Slice = Slice { start: 0, shift: 31, room: 0 };
const EMPTY_CELLS: usize = 4;
/// Under this size, clearing a huge page would cost a short run more than it saves.
const LEAST_HUGE_BYTES: u64 = 1 << 23;

#[derive(Clone, Copy)]
struct Slice {
    /// Its first cell in the arena. A hash table's cells are pairs of an offset plus 1 and its entry.
    start: usize,
    /// What a hash is shifted by, or 0 if the slice is dense.
    shift: u32,
    /// The pairs that may still be added.
    room: u32,
}

impl Slice {
    fn pairs(self) -> usize {
        1 << (32 - self.shift)
    }

    #[inline(always)]
    fn first_pair(self, offset: u64) -> usize {
        ((offset as u32).wrapping_mul(0x9e37_79b1) >> self.shift) as usize
    }
}

/// Entries start as 0. A key is a slice's number over `offset_bits` of offset.
#[derive(Clone)]
pub struct Slices {
    slices: Vec<Slice>,
    offset_bits: u32,
    /// The entries in a slice.
    length: u64,
    /// The pairs that a slice takes when it is first written.
    first_pairs: usize,
    pub arena: WideTable,
    used: usize,
    /// Hash tables that have been outgrown and cleared, by their shift.
    spare: [Vec<usize>; 32],
}

impl Slices {
    /// `further_cells` can be had from [`Slices::take`]. The `expected` entries decide only speed and memory.
    pub fn new(
        count: u64,
        length: u64,
        largest: u64,
        expected: u64,
        further_cells: u64,
    ) -> Result<Slices, Error> {
        // A slice outgrows hash tables of under half its length in all.
        let cells = EMPTY_CELLS as u64 + count * (length + length / 2) + further_cells;
        let is_huge = cells.min(expected.saturating_mul(64)) * 4 > LEAST_HUGE_BYTES;
        let first_pairs = (expected / count).saturating_mul(2).min(length / 64).max(4);
        let mut arena = WideTable::zeroed(
            cells,
            largest,
            if is_huge { Density::Dense } else { Density::Sparse },
        )?;
        arena.note_used(EMPTY_CELLS);
        Ok(Slices {
            slices: vec![EMPTY; count as usize],
            offset_bits: length.next_power_of_two().ilog2(),
            length,
            first_pairs: first_pairs.next_power_of_two() as usize,
            arena,
            used: EMPTY_CELLS,
            spare: Default::default(),
        })
    }

    /// So many cells of the arena, all 0, for good.
    pub fn take(&mut self, cells: usize) -> usize {
        self.used += cells;
        self.arena.note_used(self.used);
        self.used - cells
    }

    #[inline(always)]
    fn split(&self, key: u64) -> (usize, u64) {
        ((key >> self.offset_bits) as usize, key & ((1 << self.offset_bits) - 1))
    }

    /// In a hash table, the cell of an offset's pair, or of the empty one where that would go.
    #[inline(always)]
    fn find(&self, slice: Slice, offset: u64) -> (usize, bool) {
        let mut pair = slice.first_pair(offset);
        loop {
            let found = self.arena.low(slice.start + 2 * pair);
            if found == 0 || found == offset as u32 + 1 {
                return (slice.start + 2 * pair, found != 0);
            }
            pair = (pair + 1) & (u32::MAX >> slice.shift) as usize;
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, key: u64) {
        let (number, offset) = self.split(key);
        let slice = self.slices[number];
        self.arena.prefetch(
            slice.start
                + if slice.shift == 0 { offset as usize } else { 2 * slice.first_pair(offset) },
        );
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> u64 {
        self.arena.get(self.place_of(key))
    }

    /// The cell that holds a key's entry. If it has none, this is a cell of 0 that must stay so.
    #[inline(always)]
    pub fn place_of(&self, key: u64) -> usize {
        let (number, offset) = self.split(key);
        let slice = self.slices[number];
        if slice.shift == 0 {
            slice.start + offset as usize
        } else {
            self.find(slice, offset).0 + 1
        }
    }

    /// The cell of the arena that holds a key's entry, until another key's is asked for.
    #[inline(always)]
    pub fn cell(&mut self, key: u64) -> usize {
        let (number, offset) = self.split(key);
        if self.slices[number].room == 0 {
            self.grow(number);
        }
        let slice = self.slices[number];
        if slice.shift == 0 {
            return slice.start + offset as usize;
        }
        let (cell, was_there) = self.find(slice, offset);
        self.slices[number].room -= u32::from(!was_there);
        self.arena.set(cell, offset + 1);
        cell + 1
    }

    #[cold]
    fn grow(&mut self, number: usize) {
        let pairs = self.first_pairs.max(2 * self.slices[number].pairs());
        if pairs as u64 * ENTRIES_PER_PAIR > self.length {
            return self.make_dense(number);
        }
        let shift = 32 - pairs.ilog2();
        let start = self.spare[shift as usize].pop().unwrap_or_else(|| self.take(2 * pairs));
        self.replace(number, Slice { start, shift, room: pairs as u32 / 2 });
    }

    pub fn make_dense(&mut self, number: usize) {
        if self.slices[number].shift != 0 {
            let start = self.take(self.length as usize);
            self.replace(number, Slice { start, shift: 0, room: u32::MAX });
        }
    }

    fn replace(&mut self, number: usize, new: Slice) {
        let old = std::mem::replace(&mut self.slices[number], new);
        if old.start == EMPTY.start {
            return;
        }
        for pair in (old.start..).step_by(2).take(old.pairs()) {
            if let Some(offset) = self.arena.replace(pair, 0).checked_sub(1) {
                let (entry, cell) = (
                    self.arena.replace(pair + 1, 0),
                    self.cell((number as u64) << self.offset_bits | offset),
                );
                self.arena.set(cell, entry);
            }
        }
        self.spare[old.shift as usize].push(old.start);
    }

    /// About how many cells [`Slices::keys_in`] visits over all slices.
    pub fn cells_in_use(&self) -> u64 {
        self.used as u64
    }

    pub fn count(&self) -> usize {
        self.slices.len()
    }

    /// The keys of a slice whose entries are not 0, in no order.
    pub fn keys_in(&self, number: usize) -> Vec<u64> {
        let (slice, first) = (self.slices[number], (number as u64) << self.offset_bits);
        if slice.shift == 0 {
            return (0..self.length)
                .filter(|&offset| self.arena.get(slice.start + offset as usize) != 0)
                .map(|offset| first | offset)
                .collect();
        }
        let pairs = (slice.start..).step_by(2).take(slice.pairs());
        pairs
            .filter(|&pair| self.arena.get(pair + 1) != 0)
            .map(|pair| first | (self.arena.get(pair) - 1))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use flashlane_base::random::{Purpose, stream};
    use rand::Rng;

    use super::*;

    #[test]
    fn slices_agree_with_a_plain_map_as_they_grow_dense() {
        let (mut slices, mut model) =
            (Slices::new(4, 1000, 1 << 36, 0, 0).unwrap(), BTreeMap::new());
        let mut rng = stream(1, Purpose::Ageing);
        for step in 1..2000 {
            // Slice 0 gets most keys and ends dense, and slice 3 gets none.
            let mut draw = || {
                [0, 0, 0, 1, 1, 2][rng.random_range(0..5 + usize::from(step % 9 == 0))] << 10
                    | rng.random_range(0..1000)
            };
            let (written, read) = (draw(), draw());
            let cell = slices.cell(written);
            slices.arena.set(cell, step << 24);
            model.insert(written, step << 24);
            assert_eq!(slices.get(read), model.get(&read).copied().unwrap_or(0));
        }
        assert_eq!([0, 2].map(|number| slices.slices[number].shift == 0), [true, false]);
        let mut keys: Vec<_> = (0..4).flat_map(|number| slices.clone().keys_in(number)).collect();
        keys.sort_unstable();
        assert!(keys.iter().eq(model.keys()));
    }
}
