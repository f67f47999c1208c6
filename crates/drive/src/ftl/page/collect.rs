//! Garbage collection and static wear levelling, as steps for the scheduler to run.
//!
//! Each step is decided only when its die can take it, so it sees every overwrite until then.

use flashlane_nand::{Page, Use};

use super::PageFtl;
use crate::gc::{GREEDY, Policy};
use crate::scheduler::Step;
use crate::store::Lead;
use crate::work::{Cause, Lpa};

/// What one die is collecting.
#[derive(Clone, Default)]
pub struct Collection {
    /// At most one a plane; they are erased together.
    victims: Vec<Page>,
    /// For each victim, the pages that blind copyback may still skip and leave a net gain.
    skips: Vec<u32>,
    levelling: bool,
    /// Planes that owe a round of wear levelling.
    cold_planes: Vec<u32>,
}

impl Collection {
    pub fn cause(&self) -> Cause {
        if self.levelling { Cause::Wear } else { Cause::Collection }
    }
}

impl PageFtl {
    #[inline]
    pub(super) fn step(&mut self, die: u32) -> Option<(Step<'_>, Cause)> {
        if self.collections[die as usize].victims.is_empty() {
            self.begin_collection(die)?;
        }
        let cause = self.collections[die as usize].cause();
        let step = match self.next_valid_page(die) {
            Some((_, from, _)) if self.commands.copyback == Use::Off => Step::Move { from },
            Some((victim, from, _)) => self.copyback_or_move(die, victim, from),
            None => Step::Erase(&self.collections[die as usize].victims),
        };
        Some((step, cause))
    }

    /// Which of a die's victims it is in, the page, and its number.
    #[inline(always)]
    pub(super) fn next_valid_page(&self, die: u32) -> Option<(usize, Page, u32)> {
        self.collections[die as usize].victims.iter().enumerate().find_map(|(index, &victim)| {
            let pages = self.space.pages_of(victim);
            let number = self.space.valid_pages().first_in(pages.clone())?;
            Some((index, Page { page: (number - pages.start) as u32, ..victim }, number as u32))
        })
    }

    /// Hu et al. (IEEE Transactions on Computers, 2013), section 4.1.1.
    fn copyback_or_move(&mut self, die: u32, victim: usize, from: Page) -> Step<'static> {
        let number = self.space.numbers.of(from);
        let stream = self.stream_of(self.map.owner(number), true);
        let (stream, &mut next) = self.space.ready(from.plane, stream, true);
        if !from.can_copy_back_to(Page { page: next.page, ..from }) {
            let skips = &mut self.collections[die as usize].skips[victim];
            let fits_block = next.page + 1 < self.space.geometry.pages_per_block;
            if self.commands.copyback != Use::Blind || *skips == 0 || !fits_block {
                return Step::Move { from };
            }
            *skips -= 1;
            self.space.skip_to(from.plane, stream, next.page + 1);
        }
        Step::Copyback { from, to: self.relocate(from.plane, number).0 }
    }

    /// Maps a victim's valid page to a new page of its plane.
    #[inline(always)]
    pub(super) fn relocate(&mut self, plane: u32, number: u32) -> (Page, Lpa) {
        let lpa = self.map.owner(number);
        let (to, new_number) = self.space.take(plane, self.stream_of(lpa, true), true);
        self.map.set(lpa, new_number);
        self.space.vacate(number);
        self.counters.invalidated_pages += 1;
        if let Some(moved) = self.moved.as_mut().filter(|_| u64::from(lpa) < self.user_pages) {
            moved.push(lpa);
        }
        (to, lpa)
    }

    pub(super) fn choose_victim(&mut self, plane: u32, policy: &Policy) -> Page {
        let block = (policy.choose)(&mut self.space.candidates(plane, &self.gc, &mut self.rng));
        Page { plane, block, page: 0 }
    }

    fn begin_collection(&mut self, die: u32) -> Option<()> {
        let planes = self.space.planes_of(die);
        let needy = planes.clone().filter(|&plane| self.space.needs_collection(plane));
        let Some(first) = needy.min_by_key(|&it| self.space.planes[it].erased_blocks) else {
            return self.begin_levelling(die);
        };
        // Only retired blocks can leave a plane without room for a victim's pages.
        let victim = [self.gc.policy, &GREEDY].into_iter().find_map(|policy| {
            let victim = self.choose_victim(first, policy);
            self.adopt(die, victim).then_some(victim)
        });
        self.worn_out |= victim.is_none();
        let victim = victim?;
        self.collections[die as usize].levelling = false;
        for plane in planes.filter(|&plane| plane != first) {
            if self.commands.multiplane_erase && self.space.needs_collection(plane) {
                let partner = self.choose_victim(plane, self.gc.policy);
                if self.commands.same_row(victim, partner) {
                    self.adopt(die, partner);
                }
            }
        }
        Some(())
    }

    fn begin_levelling(&mut self, die: u32) -> Option<()> {
        let threshold = self.static_threshold?;
        while let Some(plane) = self.collections[die as usize].cold_planes.pop() {
            let cold = self.space.cold_block(plane, threshold);
            if cold.is_some_and(|block| self.adopt(die, Page { plane, block, page: 0 })) {
                self.collections[die as usize].levelling = true;
                return Some(());
            }
            self.space.planes[plane].collecting = false;
            self.space.review(plane);
        }
        None
    }

    /// Makes a block a victim, if its valid pages fit the plane's free ones.
    fn adopt(&mut self, die: u32, victim: Page) -> bool {
        let valid = self.space.valid_pages().count_in(self.space.pages_of(victim));
        let free_pages = self.space.planes[victim.plane].free_pages;
        let Some(room) = free_pages.checked_sub(valid.into()) else { return false };
        let gain = self.space.geometry.pages_per_block - valid;
        let collection = &mut self.collections[die as usize];
        collection.victims.push(victim);
        collection.skips.push(room.min(gain.saturating_sub(1).into()) as u32);
        self.space.condemn(victim);
        self.prefetch_entries(victim);
        true
    }

    /// Starts fetching the map entries that a victim's moves will change.
    pub(super) fn prefetch_entries(&self, victim: Page) {
        self.map.prefetch_owners(self.space.pages_of(victim));
        self.space.valid_pages().for_each_in(self.space.pages_of(victim), |number| {
            self.map.prefetch(self.map.owner(number as u32), Lead::Near);
        });
    }

    pub(super) fn end_collection(&mut self, die: u32) {
        let collection = &mut self.collections[die as usize];
        collection.skips.clear();
        for victim in collection.victims.drain(..) {
            let plane = victim.plane;
            self.worn_out |= !self.space.wear_and_release(victim);
            self.counters.collections += u64::from(!collection.levelling);
            // Only a collection earns a round of levelling, or levelling could go on for ever.
            let is_uneven = |threshold| self.space.cold_block(plane, threshold).is_some();
            if !collection.levelling
                && !collection.cold_planes.contains(&plane)
                && self.static_threshold.is_some_and(is_uneven)
            {
                collection.cold_planes.push(plane);
            }
            self.space.planes[plane].collecting = collection.cold_planes.contains(&plane);
            self.space.review(plane);
        }
    }
}
