//! GC and static wear levelling, as steps for the flash to run.
//!
//! A plane's floor is one erased block for each block that it keeps open, and one more. Below it,
//! the host waits. The map changes when a move is planned, so a page that is overwritten meanwhile
//! is still moved, and its copy is invalid.
//!
//! A blind copyback gives way to a move over the channel if the page to skip is its block's last,
//! or if a further skip would leave no gain from the victim.

use flashlane_base::store::{Prefetch, ones};
use flashlane_base::{DieId, Lpn, Pba, PlaneId, Ppa, Ppn, reached};
use flashlane_flash::{Cause, GcStep};
use flashlane_nand::Use;

use super::space::WritePoint;
use super::state::PageFtl;

impl PageFtl {
    #[inline(always)]
    pub(super) fn gc_step(
        &mut self,
        die: DieId,
        most_moves: u32,
        copies_back: bool,
    ) -> Option<(GcStep<'_>, Cause)> {
        if self.gc[die].victims.is_empty() {
            self.begin_gc(die)?;
        }
        let cause = self.gc[die].cause;
        let Some(from) = self.next_valid_page(die) else {
            return Some((GcStep::Erase(&self.gc[die].victims), cause));
        };
        if copies_back && self.can_copy_back(die, from) {
            return Some((GcStep::Copyback { from, to: self.remap_run(die, from, 1) }, cause));
        }
        let to = self.remap_run(die, from, if copies_back { 1 } else { most_moves });
        Some((GcStep::Moves { from: from.pba(), pages: &self.run, to }, cause))
    }

    #[inline(always)]
    fn next_valid_page(&mut self, die: DieId) -> Option<Ppa> {
        let gc = &mut self.gc[die];
        loop {
            if let Some(ppn) = self.space.valid.first_in(gc.unmoved.clone()) {
                gc.unmoved.start = ppn;
                let pages_left = (gc.unmoved.end - ppn) as u32;
                return Some(
                    gc.victims[gc.current].page(self.space.geometry.pages_per_block - pages_left),
                );
            }
            gc.unmoved = self.space.ppns_of(*gc.victims.get(gc.current + 1)?);
            gc.current += 1;
        }
    }

    /// Hu et al. (IEEE Transactions on Computers, 2013), section 4.1.1.
    fn can_copy_back(&mut self, die: DieId, from: Ppa) -> bool {
        let ppn = self.space.numbers.of(from);
        let stream = self.stream_of(self.map.owner(ppn), true);
        let (stream, &mut next) = self.space.ready(from.plane, stream, true);
        if !from.can_copy_back_to(Ppa { page: next.page, ..from }) {
            let gc = &mut self.gc[die];
            let skips = &mut gc.skips[gc.current];
            let fits_block = next.page + 1 < self.space.geometry.pages_per_block;
            if self.commands.copyback != Use::Blind || *skips == 0 || !fits_block {
                return false;
            }
            reached("a blind copyback skips a page");
            *skips -= 1;
            self.space.skip_to(from.plane, stream, next.page + 1);
        }
        true
    }

    /// Maps at most so many of the victim's valid pages, from this one on, to new pages of one block.
    /// Lists them in `run`, and returns where the first goes.
    fn remap_run(&mut self, die: DieId, from: Ppa, most: u32) -> Ppa {
        let unmoved = self.gc[die].unmoved.clone();
        let wanted = self.stream_of(self.map.owner(Ppn(unmoved.start as u64)), true);
        let (stream, &mut WritePoint { block, page }) = self.space.ready(from.plane, wanted, true);
        let to = Ppa { plane: from.plane, block, page };
        let (first, room) =
            (self.space.numbers.of(to), most.min(self.space.geometry.pages_per_block - page));
        let (mut pages, mut end) = (0, unmoved.end);
        self.run.clear();
        'run: for (base, word) in self.space.valid.words(unmoved.clone()) {
            for old in ones(word).map(|bit| base + bit as usize) {
                let lpn = self.map.owner(Ppn(old as u64));
                if pages == room || self.stream_of(lpn, true) != wanted {
                    end = old;
                    break 'run;
                }
                self.map.set(lpn, first + pages);
                self.run.push((from.page as usize + old - unmoved.start) as u16);
                pages += 1;
            }
        }
        if self.moved.is_some() || self.counters.programmed.is_some() {
            (0..pages).for_each(|index| self.note_move(self.map.owner(first + index)));
        }
        self.space.valid.set_all(unmoved.start..end, false);
        self.space.take_run(to, stream, pages);
        self.counters.invalidated_pages += u64::from(pages);
        to
    }

    #[inline(always)]
    fn note_move(&mut self, lpn: Lpn) {
        self.counters.note_program(lpn);
        if let Some(moved) = self.moved.as_mut().filter(|_| lpn.0 < self.user_pages) {
            moved.push(lpn);
        }
    }

    fn choose_victim(&mut self, plane: PlaneId) -> Pba {
        let block = self.policy.choose(&mut self.space.candidates(plane, &mut self.rng));
        self.space.changed.iter_mut().for_each(|it| it[plane].clear());
        Pba { plane, block }
    }

    #[inline(never)]
    fn begin_gc(&mut self, die: DieId) -> Option<()> {
        let planes = self.space.geometry.planes_of(die);
        let needy = planes.clone().filter(|&plane| self.space.needs_gc(plane));
        let Some(first) = needy.min_by_key(|&it| self.space.planes[it].erased_blocks) else {
            return self.begin_reclaim(die).or_else(|| self.begin_levelling(die));
        };
        let victim = self.take_first_victim(first)?;
        for plane in planes.filter(|&plane| plane != first) {
            if self.commands.multiplane_erase && self.space.needs_gc(plane) {
                let partner = self.choose_victim(plane);
                if self.commands.same_row(victim.page(0), partner.page(0))
                    && self.take_victim(partner, Cause::Gc)
                {
                    reached("two victims share an erase");
                }
            }
        }
        Some(())
    }

    #[inline(never)]
    pub(super) fn take_first_victim(&mut self, plane: PlaneId) -> Option<Pba> {
        let chosen = self.choose_victim(plane);
        if self.take_victim(chosen, Cause::Gc) {
            return Some(chosen);
        }
        // Only retired blocks can leave a plane without room for a victim's pages.
        reached("a policy's victim does not fit its plane");
        let block = self.space.candidates(plane, &mut self.rng).most_invalid();
        let emptiest = Some(Pba { plane, block }).filter(|&it| self.take_victim(it, Cause::Gc));
        self.worn_out |= emptiest.is_none();
        emptiest
    }

    fn begin_levelling(&mut self, die: DieId) -> Option<()> {
        let threshold = self.static_threshold?;
        while let Some(plane) = self.gc[die].cold_planes.pop() {
            let cold = self.space.cold_block(plane, threshold);
            if cold.is_some_and(|block| self.take_victim(Pba { plane, block }, Cause::Wear)) {
                reached("wear levelling moves a cold block");
                return Some(());
            }
            self.space.planes[plane].collecting = false;
            self.space.update_urgency(plane);
        }
        None
    }

    /// Makes a block a victim, if its valid pages fit the plane's free ones.
    pub(super) fn take_victim(&mut self, victim: Pba, cause: Cause) -> bool {
        let ppns = self.space.ppns_of(victim);
        let valid = self.space.valid.count_in(ppns.clone());
        let free_pages = self.space.planes[victim.plane].free_pages;
        let Some(room) = free_pages.checked_sub(valid.into()) else { return false };
        let gain = self.space.geometry.pages_per_block - valid;
        let gc = &mut self.gc[DieId(victim.plane.0 / self.space.geometry.planes_per_die)];
        if gc.victims.is_empty() {
            (gc.current, gc.unmoved, gc.cause) = (0, ppns.clone(), cause);
        }
        gc.victims.push(victim);
        gc.due.take_if(|due| *due == victim);
        gc.skips.push(room.min(gain.saturating_sub(1).into()) as u32);
        self.space.mark_victim(victim);

        // The moves will change these entries.
        self.map.prefetch_owners(ppns.clone());
        self.space.valid.for_each_in(ppns, |ppn| {
            self.map.prefetch(self.map.owner(Ppn(ppn as u64)), Prefetch::Near);
        });
        true
    }

    pub(super) fn end_gc(&mut self, die: DieId, wears: bool) {
        let gc = &mut self.gc[die];
        gc.skips.clear();
        for index in 0..gc.victims.len() {
            let victim = gc.victims[index];
            let plane = victim.plane;
            let is_empty = self.space.valid.first_in(self.space.ppns_of(victim)).is_none();
            assert!(is_empty, "a victim is erased only when none of its pages is valid");
            if wears {
                self.worn_out |= !self.space.wear_and_release(victim);
            } else {
                self.space.release(victim);
            }
            self.counters.collections += u64::from(gc.cause == Cause::Gc);
            // Only GC earns a round of levelling, or levelling could go on for ever.
            let is_uneven = |threshold| self.space.cold_block(plane, threshold).is_some();
            if wears
                && gc.cause == Cause::Gc
                && !gc.cold_planes.contains(&plane)
                && self.static_threshold.is_some_and(is_uneven)
            {
                gc.cold_planes.push(plane);
            }
            self.space.planes[plane].collecting = gc.owes_work(plane);
            self.space.update_urgency(plane);
        }
        gc.victims.clear();
    }
}
