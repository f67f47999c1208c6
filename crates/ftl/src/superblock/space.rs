//! The superblocks: which are erased, open, full or on their way to being erased.

use std::collections::VecDeque;

use flashlane_base::random::Rng;
use flashlane_base::reached;
use flashlane_flash::Cause;
use flashlane_nand::CellMode;
use flashlane_policy::allocation::BlockChoice;
use flashlane_policy::victim::{Candidates, Ranks};

use crate::stripes::Shape;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Erased,
    /// It has room, or programs that have not ended.
    Open,
    Full,
    /// It is full in SLC mode, and waits to be folded.
    Cached,
    Victim,
    Erasing,
    Retired,
    /// It belongs to the log of a cached map.
    Map,
}

#[derive(Clone, Copy, Default)]
pub struct Superblock {
    pub state: State,
    pub stream: u8,
    pub mode: CellMode,
    /// In SLC mode, its first so many units have been folded.
    pub folded_units: u32,
    /// Its first so many units still hold what the initial state computes.
    pub initial_units: u64,
    /// Why it is, or was last, a victim.
    pub cause: Cause,
    pub valid_units: u32,
    pub erases: u32,
    /// The units of the program units that have been begun.
    pub taken_units: u64,
    /// In units written by the host.
    pub opened_at: u64,
}

#[derive(Clone)]
pub struct Space {
    pub shape: Shape,
    pub superblocks: Vec<Superblock>,
    /// As [`Ranks`], with when each filled, in units placed.
    ranks: Vec<u32>,
    filled_at: Vec<u64>,
    /// The erases and the stream that each had when it filled.
    erases: Vec<u32>,
    streams: Vec<u8>,
    pub placed_units: u64,
    /// For each group of dies, in order of erasing.
    pub erased: Vec<VecDeque<u32>>,
    pub erased_count: u32,
    /// Erasing superblocks that will come back.
    pub returning_count: u32,
    pub retired_count: u32,
    /// In erased and open superblocks, unless those are in SLC mode.
    pub free_units: u64,
    /// In full superblocks.
    pub invalid_units: u64,
    /// Those that have ceased to be valid, and are not yet in the FTL's counters.
    pub invalidated_units: u64,
    choice: BlockChoice,
    pub erase_limit: Option<u32>,
}

impl Space {
    pub fn new(shape: Shape, choice: BlockChoice, erase_limit: Option<u32>) -> Space {
        let count = shape.superblocks();
        let of_group = |group| (0..shape.rows).map(|row| row * shape.groups + group).collect();
        Space {
            shape,
            superblocks: vec![Superblock::default(); count as usize],
            ranks: vec![0; count as usize],
            filled_at: vec![0; count as usize],
            erases: vec![0; count as usize],
            streams: vec![0; count as usize],
            placed_units: 0,
            erased: (0..shape.groups).map(of_group).collect(),
            erased_count: count,
            returning_count: 0,
            retired_count: 0,
            free_units: u64::from(count) * shape.units,
            invalid_units: 0,
            invalidated_units: 0,
            choice,
            erase_limit,
        }
    }

    /// Opens an erased superblock of a group for a stream, if the group has one.
    pub fn open(&mut self, group: u32, stream: u8, now: u64) -> Option<u32> {
        let erased = &mut self.erased[group as usize];
        let erases = |index: usize| self.superblocks[erased[index] as usize].erases;
        let index = match self.choice {
            // Nothing beats a new superblock, and a young drive is full of them.
            BlockChoice::WearAware if !erased.is_empty() && erases(0) > 0 => {
                (0..erased.len()).min_by_key(|&it| erases(it))?
            }
            _ => 0,
        };
        let number = erased.remove(index)?;
        self.erased_count -= 1;
        let it = &mut self.superblocks[number as usize];
        *it = Superblock {
            state: State::Open,
            stream,
            opened_at: now,
            erases: it.erases,
            ..Superblock::default()
        };
        Some(number)
    }

    /// The same for the SLC cache, from a group that has one. None of its room stays free.
    pub fn open_in_slc_mode(&mut self, group: u32, stream: u8, now: u64) -> u32 {
        let number = self.open(group, stream, now).expect("the group has an erased superblock");
        self.superblocks[number as usize].mode = CellMode::Slc;
        self.free_units -= self.shape.units;
        number
    }

    /// This visits every superblock.
    pub fn valid_units(&self) -> u64 {
        self.superblocks.iter().map(|it| u64::from(it.valid_units)).sum()
    }

    #[inline(always)]
    pub fn valid_in(&self, number: u32) -> u64 {
        self.superblocks[number as usize].valid_units.into()
    }

    /// Units have been put in an open superblock; padding is not valid.
    #[inline(always)]
    pub fn note_placed(&mut self, number: u32, units: u32, are_valid: bool) {
        let it = &mut self.superblocks[number as usize];
        it.valid_units += if are_valid { units } else { 0 };
        self.free_units -= if it.mode == CellMode::Dense { units.into() } else { 0 };
        self.placed_units += u64::from(units);
    }

    /// Makes an open superblock, whose programs have all ended, a candidate, unless it is in SLC mode.
    pub fn close(&mut self, number: u32, filled_at: u64) {
        if self.superblocks[number as usize].mode == CellMode::Slc {
            return self.superblocks[number as usize].state = State::Cached;
        }
        let Superblock { erases, stream, .. } = self.superblocks[number as usize];
        (self.erases[number as usize], self.streams[number as usize]) = (erases, stream);
        let it = &mut self.superblocks[number as usize];
        let invalid = self.shape.units as u32 - it.valid_units;
        it.state = State::Full;
        (self.ranks[number as usize], self.filled_at[number as usize]) = (invalid + 1, filled_at);
        self.invalid_units += u64::from(invalid);
    }

    #[inline]
    pub fn invalidate(&mut self, number: u32, units: u32) {
        self.superblocks[number as usize].valid_units -= units;
        self.invalidated_units += u64::from(units);
        let rank = &mut self.ranks[number as usize];
        if *rank != 0 {
            *rank += units;
            self.invalid_units += u64::from(units);
        }
    }

    pub fn candidates<'a>(&'a self, rng: &'a mut Rng) -> Candidates<'a> {
        let (ranks, filled_at) = (Ranks::Superblocks(&self.ranks), &self.filled_at);
        Candidates {
            pages_per_block: self.shape.units as u32,
            ranks,
            filled_at,
            erases: &self.erases,
            streams: &self.streams,
            plane: 0,
            changed: None,
            now: self.placed_units,
            rng,
        }
    }

    /// The least worn full superblock, if it trails the most worn by more than `threshold`.
    pub fn cold_superblock(&self, threshold: u32) -> Option<u32> {
        let in_use = self.superblocks.iter().filter(|it| it.state != State::Retired);
        let full = (0..).zip(&self.superblocks).filter(|(_, it)| it.state == State::Full);
        let (number, coldest) = full.min_by_key(|(_, it)| it.erases)?;
        (in_use.map(|it| it.erases).max()? - coldest.erases > threshold).then_some(number)
    }

    pub fn mark_victim(&mut self, number: u32, cause: Cause) {
        let rank = std::mem::take(&mut self.ranks[number as usize]);
        assert!(rank != 0, "a policy chooses one of its candidates");
        self.invalid_units -= u64::from(rank - 1);
        let it = &mut self.superblocks[number as usize];
        (it.state, it.cause) = (State::Victim, cause);
    }

    /// Whether a superblock will still be good after one more erase.
    pub fn survives_erase(&self, number: u32, wears: bool) -> bool {
        !wears || self.erase_limit != Some(self.superblocks[number as usize].erases + 1)
    }

    pub fn mark_erasing(&mut self, number: u32, wears: bool) {
        self.returning_count += u32::from(self.survives_erase(number, wears));
        let it = &mut self.superblocks[number as usize];
        assert_eq!(it.valid_units, 0, "a victim is erased only when none of its units is valid");
        it.state = State::Erasing;
    }

    /// Its blocks are always erased together, so they wear out together.
    pub fn note_erased(&mut self, number: u32, wears: bool) {
        let survives = self.survives_erase(number, wears);
        let it = &mut self.superblocks[number as usize];
        (it.erases, it.initial_units) = (it.erases + u32::from(wears), 0);
        it.state = if survives { State::Erased } else { State::Retired };
        if survives {
            self.erased[(number % self.shape.groups) as usize].push_back(number);
            (self.erased_count, self.returning_count) =
                (self.erased_count + 1, self.returning_count - 1);
            self.free_units += self.shape.units;
        } else {
            reached("a superblock retires");
            self.retired_count += 1;
        }
    }

    /// The free units once the erases that are under way have ended.
    #[inline]
    pub fn free_units_soon(&self) -> u64 {
        self.free_units + u64::from(self.returning_count) * self.shape.units
    }

    pub fn rank(&self, number: u32) -> u32 {
        self.ranks[number as usize]
    }
}
