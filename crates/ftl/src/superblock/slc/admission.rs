//! Whether the host's next units go to the cache, wait for it, or bypass it.

use flashlane_base::reached;
use flashlane_flash::Cause;
use flashlane_nand::CellMode;

use crate::superblock::collector::Victim;
use crate::superblock::sizes::FLOOR;
use crate::superblock::space::State;
use crate::superblock::state::SuperblockFtl;

/// The host's units, for each superblock of the drive, between two searches that find nothing.
const UNITS_PER_SEARCHED: u64 = 2;

impl SuperblockFtl {
    /// The cache's stream and how many units the host may place there now, unless they bypass it.
    #[inline(never)]
    pub(in crate::superblock) fn cache_allowance(&mut self) -> Option<(u8, u64)> {
        let cache = self.slc.as_ref().filter(|_| self.collector.wears)?;
        let stream = cache.stream;
        if cache.is_full && self.written_units < cache.next_search_at {
            return None;
        }
        if cache.is_paced && self.durability.deferred_erases() > 0 {
            self.hasten_erases_between_folds();
        }
        if self.region.streams[usize::from(stream)].room == 0 {
            if !self.begin_cached_unit(stream) {
                return self.waits_for_cache().then_some((stream, 0));
            }
            self.cache().waited_victims = 0;
        }
        let pages = self.region.space.shape.geometry.pages_per_wordline;
        let is_paced = self.cache().is_paced && !self.collector.victims.is_empty();
        let paced_units = self.collector.credit_units / u64::from(pages);
        Some((stream, if is_paced { paced_units } else { u64::MAX }))
    }

    /// Counts so many of the host's units, and returns the credit that they have used.
    #[inline(always)]
    pub(in crate::superblock) fn count_host_units(&mut self, units: u64, are_cached: bool) -> u64 {
        let Some(cache) = &mut self.slc else { return units };
        if !are_cached {
            cache.counters.bypassed += units;
            return units;
        }
        cache.counters.cached += units;
        self.credit_for_cached(units)
    }

    /// The credit that so many units use in the cache.
    #[inline(always)]
    pub(in crate::superblock) fn credit_for_cached(&mut self, units: u64) -> u64 {
        let pages = self.region.space.shape.geometry.pages_per_wordline;
        if self.cache().is_paced { units * u64::from(pages) } else { 0 }
    }

    /// Whether a write that finds no room in the cache waits, and does not bypass it.
    fn waits_for_cache(&mut self) -> bool {
        let is_busy = !self.collector.victims.is_empty() || !self.region.stripes.is_idle();
        let superblocks = self.region.space.shape.superblocks();
        let cache = self.cache();
        cache.is_full = cache.settings.bypasses || cache.limit == 0;
        // On very small superblocks, padding can take back all that GC gains.
        !cache.is_full && is_busy && cache.waited_victims <= superblocks
    }

    /// Between folds nothing fills the host's dense streams, so GC's erases would pile up behind
    /// them. They are padded, if that takes little of what a victim gains.
    fn hasten_erases_between_folds(&mut self) {
        let padding_units = self.region.dense_streams * self.region.space.shape.program_unit;
        if self.running_folds() == 0
            && self.collector.last_gain_units > 4 * u64::from(padding_units)
        {
            self.durability.hasten_erases();
        }
    }

    /// Gives the cache's stream a program unit, in a new superblock if need be.
    fn begin_cached_unit(&mut self, number: u8) -> bool {
        let (stream, space) = (&self.region.streams[usize::from(number)], &self.region.space);
        let group = (stream.group..space.shape.groups).chain(0..stream.group).find(|&group| {
            stream.open[group as usize].is_some() || !space.erased[group as usize].is_empty()
        });
        if let Some(group) = group.filter(|&group| stream.open[group as usize].is_none())
            && self.admit_superblock()
        {
            let superblock = self.region.space.open_in_slc_mode(group, number, self.written_units);
            self.region.stripes.blocks.set_mode(superblock, CellMode::Slc);
            self.region.streams[usize::from(number)].open[group as usize] = Some(superblock);
            self.cache().superblocks.push_back(superblock);
            self.claim_fixed_cache();
        }
        self.cache().is_full = false;
        self.region.begin_program_unit(number, u32::MAX, self.written_units, &mut self.map)
    }

    /// Whether the cache may open a superblock now. It may make room for that first.
    fn admit_superblock(&mut self) -> bool {
        if self.written_units >= self.cache().next_search_at {
            self.slc.iter_mut().for_each(|cache| cache.resize(&self.region.space));
            if !self.has_cache_room() && !self.erase_stale_superblock() {
                let superblocks = u64::from(self.region.space.shape.superblocks());
                self.cache().next_search_at = self.written_units + UNITS_PER_SEARCHED * superblocks;
            }
        }
        let (has_room, can_spare) = (self.has_cache_room(), self.can_spare_superblock());
        let cache = self.cache();
        if has_room || cache.settings.bypasses || cache.limit == 0 {
            cache.is_paced &= !(has_room && can_spare);
            return has_room && can_spare;
        }
        // Without a bypass, the host fills one superblock at the pace at which another is folded.
        cache.is_paced = true;
        let is_under_limit = (cache.superblocks.len() as u32) < cache.limit;
        can_spare && (is_under_limit || self.fold_for_host())
    }

    /// Whether the cache is under its size, and GC would not have to make up for one more superblock.
    fn has_cache_room(&self) -> bool {
        let Some(cache) = &self.slc else { return false };
        let (space, collector) = (&self.region.space, &self.collector);
        let used = cache.superblocks.len() as u32 + self.running_folds();
        used < cache.fixed
            || used < cache.limit
                && collector.coming_superblocks(space) > collector.threshold + collector.claimed + 1
                && collector.lacking_units(&self.region) + (space.shape.units as i64) < 0
    }

    /// Whether GC can still finish without one of the erased superblocks.
    fn can_spare_superblock(&self) -> bool {
        let (space, collector) = (&self.region.space, &self.collector);
        space.erased_count > FLOOR
            && space.free_units_soon() >= space.shape.units + collector.unmoved_units(space)
            && space.free_units >= space.shape.units + collector.reading_units
    }

    /// Erases a superblock without valid data, if that gives the cache room. It costs no moves, so it
    /// need not wait for a rest. Returns whether there was one.
    fn erase_stale_superblock(&mut self) -> bool {
        let Some(cache) = &self.slc else { return false };
        let space = &self.region.space;
        let is_stale = |state: State, number: u32| {
            let it = &space.superblocks[number as usize];
            it.state == state && it.valid_units == 0
        };
        if let Some(place) = cache.superblocks.iter().position(|&it| is_stale(State::Cached, it)) {
            reached("the SLC cache reuses a superblock that has been overwritten");
            self.begin_fold(place, 0);
            return true;
        }
        let may_grow = cache.superblocks.len() as u32 + self.running_folds() < cache.limit;
        let stale =
            (0..space.shape.superblocks()).find(|&it| may_grow && is_stale(State::Full, it));
        let Some(number) = stale else { return false };
        reached("the SLC cache grows into a superblock that has been overwritten");
        self.region.space.mark_victim(number, Cause::Gc);
        self.report_victim(number);
        self.collector.victims.push_front(Victim::new(number, 0, 0));
        true
    }
}
