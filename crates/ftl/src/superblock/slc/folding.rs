//! Folding: when a superblock of the cache becomes a victim, and what becomes of it afterwards.

use flashlane_base::reached;
use flashlane_flash::{Cause, Flash};
use flashlane_nand::CellMode;

use crate::superblock::collector::Victim;
use crate::superblock::sizes::{FLOOR, most_victims};
use crate::superblock::space::{State, Superblock};
use crate::superblock::state::SuperblockFtl;

/// A folded superblock is written on, and not erased, until one part in so many of it has been used.
/// Otherwise a host that pauses often would cause an erase for every few writes.
const LEAST_ERASED_PART: u64 = 4;

impl SuperblockFtl {
    /// The host has fallen idle. Until it wakes, the cache is folded and GC makes room for all of it.
    pub(in crate::superblock) fn begin_rest(&mut self, flash: &mut Flash) {
        let (valid_units, superblocks) =
            (self.region.space.valid_units(), self.region.space.shape.superblocks());
        let cache = self.cache();
        cache.resize_for_rest(valid_units);
        // A threshold that is out of reach would keep GC going for ever.
        cache.rest_victims = 2 * superblocks;
        self.collector.is_resting = true;
        self.advance(flash);
    }

    pub(in crate::superblock) fn end_rest(&mut self) {
        self.collector.is_resting = false;
        self.cache().next_search_at = 0;
        self.claim_fixed_cache();
    }

    /// Counts a victim of GC against a wait for the cache, and against the current rest.
    pub(in crate::superblock) fn count_victim(&mut self) {
        let Some(cache) = &mut self.slc else { return };
        cache.waited_victims = cache.waited_victims.saturating_add(1);
        if self.collector.is_resting {
            self.cache().rest_victims -= 1;
            if self.cache().rest_victims == 0 {
                self.end_rest();
            }
        }
    }

    /// Makes a superblock of the cache a victim, if a rest or a lack of space calls for it. Returns
    /// whether it did.
    #[inline(never)]
    pub(in crate::superblock) fn take_fold(&mut self, flash: &mut Flash) -> bool {
        self.collector.victims.len() < most_victims(&self.region.space.shape) as usize
            && (self.collector.is_resting && self.held.is_empty() && self.fold_at_rest(flash)
                || self.fold_for_space())
    }

    fn fold_at_rest(&mut self, flash: &mut Flash) -> bool {
        let stream = self.cache().stream;
        self.pad_stream(stream, flash);
        // What a rest gains is for the cache, and not for the host's next writes to dense flash.
        self.collector.credit_units = 0;
        let Some(cache) = &self.slc else { return false };
        let (space, outstanding) = (&self.region.space, &self.region.stripes.outstanding);
        let is_unfolded = |&number: &u32| {
            let it = &space.superblocks[number as usize];
            it.taken_units > it.folded_units.into()
        };
        let Some(place) = cache.superblocks.iter().position(is_unfolded) else {
            self.collector.claimed = cache.claim_for(cache.limit);
            return false;
        };
        // GC makes room in step with the folds, so the drive is ready whenever the host wakes.
        let may_fold = outstanding[cache.superblocks[place] as usize].program_units == 0
            && (self.collector.coming_superblocks(space) >= cache.needed_erased()
                || space.invalid_units == 0);
        may_fold && self.try_fold(place)
    }

    /// Gives back what the cache has borrowed, once that frees more than any dense victim would.
    fn fold_for_space(&mut self) -> bool {
        let Some(cache) = &self.slc else { return false };
        let (space, collector) = (&self.region.space, &self.collector);
        if cache.superblocks.len() as u32 <= cache.fixed
            || !collector.is_short(&self.region)
            || collector.room_for_victim(space).is_none()
        {
            return false;
        }
        let Some(place) = self.oldest_cached() else { return false };
        let valid_units = space.valid_in(cache.superblocks[place]);
        let is_better =
            |it: &Superblock| it.state == State::Full && u64::from(it.valid_units) < valid_units;
        let folds = !space.superblocks.iter().any(is_better) && self.try_fold(place);
        if folds {
            reached("the SLC cache is folded because space runs short");
        }
        folds
    }

    /// Folds for a host that may not bypass the cache, even beside as many victims as GC may have.
    pub(super) fn fold_for_host(&mut self) -> bool {
        let space = &self.region.space;
        let Some(place) = self.oldest_cached() else { return false };
        // The superblock that the host is about to open is no room for the moves.
        let needed_units = self.collector.unmoved_units(space) + 2 * space.shape.units;
        let folds = self.running_folds() < most_victims(&space.shape)
            && needed_units <= space.free_units_soon()
            && self.try_fold(place);
        if folds {
            reached("the SLC cache is folded for a host that waits");
        }
        folds
    }

    /// The place in the cache of its oldest full superblock.
    fn oldest_cached(&self) -> Option<usize> {
        let is_full = |&it: &u32| self.region.space.superblocks[it as usize].state == State::Cached;
        self.slc.as_ref()?.superblocks.iter().position(is_full)
    }

    /// The victims in SLC mode that still have data to move.
    pub(super) fn running_folds(&self) -> u32 {
        let superblocks = &self.region.space.superblocks;
        let victims = self.collector.victims.iter().map(|it| &superblocks[it.number as usize]);
        victims.filter(|it| it.mode == CellMode::Slc && it.valid_units > 0).count() as u32
    }

    /// Folds the superblock at a place in the cache, if its units are sure of room.
    fn try_fold(&mut self, place: usize) -> bool {
        let number = self.cache().superblocks[place];
        let space = &self.region.space;
        let valid_units = space.valid_in(number);
        if self.collector.unmoved_units(space) + valid_units > space.free_units_soon() {
            return false;
        }
        // With space to spare, the host may fill a whole superblock while this one is folded.
        let spare_units = if self.collector.is_short(&self.region) { 0 } else { valid_units };
        self.begin_fold(place, space.shape.units + spare_units);
        true
    }

    /// The moves and the host share `budget_units`.
    pub(super) fn begin_fold(&mut self, place: usize, budget_units: u64) {
        let number = self.cache().superblocks.remove(place).expect("the place is in the cache");
        let group = number % self.region.space.shape.groups;
        let it = &mut self.region.space.superblocks[number as usize];
        (it.state, it.cause) = (State::Victim, Cause::Fold);
        self.region.streams[usize::from(it.stream)].open[group as usize]
            .take_if(|open| *open == number);
        let victim = Victim::new(number, it.folded_units.into(), budget_units);
        self.collector.victims.push_front(victim);
        self.claim_fixed_cache();
    }

    /// Takes a victim in SLC mode that has been emptied. Returns whether the cache keeps it open; if
    /// not, it is to be erased.
    #[cold]
    pub(in crate::superblock) fn end_fold(&mut self, number: u32) -> bool {
        let space = &mut self.region.space;
        let has_spare = space.erased_count > FLOOR + self.collector.victims.len() as u32;
        let it = &mut space.superblocks[number as usize];
        let stream = &mut self.region.streams[usize::from(it.stream)];
        let open = &mut stream.open[(number % space.shape.groups) as usize];
        if LEAST_ERASED_PART * it.taken_units >= space.shape.units || open.is_some() || !has_spare {
            self.region.stripes.blocks.set_mode(number, CellMode::Dense);
            return false;
        }
        reached("a superblock of the SLC cache stays open after its fold");
        (it.state, it.folded_units, *open) = (State::Open, it.taken_units as u32, Some(number));
        self.cache().superblocks.push_back(number);
        self.claim_fixed_cache();
        true
    }
}
