//! How the FTL goes through its cached map.

use std::ops::Range;

use flashlane_base::{Lpn, Ppn};
use flashlane_flash::Flash;

use super::lookups::Access;
use super::state::CachedMap;
use crate::stripes::StripesEnded;
use crate::superblock::region::Region;
use crate::superblock::state::SuperblockFtl;

impl SuperblockFtl {
    /// Lets `work` use the cached map, and then does all that has become possible.
    #[inline(always)]
    fn with_cached_map(
        &mut self,
        flash: &mut Flash,
        work: impl FnOnce(&mut CachedMap, &mut Region, &mut Flash),
    ) {
        let Some(cached) = &mut self.cached_map else { return };
        work(cached, &mut self.region, flash);
        if cached.is_active {
            cached.write_back(&mut self.region, flash);
        }
        while let Some(access) = self.cached_map.as_mut().and_then(|cached| cached.next_ready()) {
            self.perform(access, flash);
        }
    }

    #[inline(never)]
    pub(in crate::superblock) fn look_up(&mut self, access: Access, flash: &mut Flash) {
        self.with_cached_map(flash, |cached, region, flash| {
            if cached.is_active {
                return cached.look_up(access, region, flash);
            } else if let Access::Write(write) = access {
                cached.note_initial(write.lpn..write.lpn + write.pages);
            }
            cached.ready.push_back(access);
        });
    }

    /// Precedes a long trim.
    pub(in crate::superblock) fn unmap_in_cached_map(
        &mut self,
        ranges: &[Range<Lpn>],
        flash: &mut Flash,
    ) {
        self.with_cached_map(flash, |cached, _, flash| {
            for lpns in ranges.iter().filter(|lpns| !lpns.is_empty()) {
                cached.hurry_reads(lpns, flash);
                cached.note_long_trim(lpns);
            }
        });
    }

    /// Precedes GC's moves of the valid units of a page.
    #[inline(never)]
    pub(in crate::superblock) fn note_moves_in_cached_map(
        &mut self,
        first: Ppn,
        flash: &mut Flash,
    ) {
        let Some(cached) = self.cached_map.as_mut().filter(|cached| cached.is_active) else {
            return;
        };
        let first_cell = self.map.owner_cell(first);
        for unit in 0..self.region.space.shape.units_per_page {
            if let Some((key, _)) = self.map.valid_owner(first_cell + unit as usize, first + unit) {
                cached.note_move(self.map.lpn_of(key));
            }
        }
        cached.write_back(&mut self.region, flash);
    }

    #[inline(never)]
    pub(in crate::superblock) fn map_read_ended(&mut self, id: u32, flash: &mut Flash) {
        self.with_cached_map(flash, |cached, region, flash| {
            if let Some(page) = cached.log.read_ended(id, region, flash) {
                cached.insert(page);
                cached.end_fetch(page, flash);
            }
        });
    }

    /// For a superblock of the map's log.
    #[inline(never)]
    pub(in crate::superblock) fn map_write_ended(
        &mut self,
        ended: StripesEnded,
        flash: &mut Flash,
    ) {
        self.with_cached_map(flash, |cached, region, flash| match ended {
            StripesEnded::ProgramUnit { .. } => cached.log.program_ended(),
            StripesEnded::Erase { superblock } => {
                cached.log.erase_ended(superblock, &mut region.space, flash)
            }
        });
    }

    /// For when time has passed, or a superblock of the log has fallen due.
    pub(in crate::superblock) fn advance_cached_map(&mut self, flash: &mut Flash) {
        self.with_cached_map(flash, |cached, _, flash| cached.end_host_lookups(flash));
    }
}

impl CachedMap {
    /// Reads go first, as one may be older than a write of the same unit, and is never younger.
    #[inline(always)]
    fn next_ready(&mut self) -> Option<Access> {
        match self.ready.pop_front() {
            None if !self.is_behind() => self.throttled.pop_front().map(Access::Write),
            access => access,
        }
    }
}
