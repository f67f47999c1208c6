//! How the FTL goes through a map that lies on flash.

use std::ops::Range;

use flashlane_base::{Lpn, Ppn};
use flashlane_flash::Flash;

use super::lookups::Access;
use super::on_flash::MapOnFlash;
use super::state::CachedMap;
use crate::stripes::StripesEnded;
use crate::superblock::state::SuperblockFtl;

impl SuperblockFtl {
    /// Does all that a change to the map has made possible.
    #[inline(always)]
    fn resume_accesses(&mut self, flash: &mut Flash) {
        match &mut self.cached_map {
            Some(MapOnFlash::Table(map)) if map.is_active => {
                map.write_back(&mut self.region, flash)
            }
            Some(MapOnFlash::Policy(map)) if map.is_active => {
                map.write_back(&mut self.region, flash)
            }
            _ => {}
        }
        while let Some(access) = match &mut self.cached_map {
            Some(MapOnFlash::Table(map)) => map.next_ready(),
            Some(MapOnFlash::Policy(map)) => map.next_ready(flash),
            None => None,
        } {
            self.perform(access, flash);
        }
    }

    #[inline(never)]
    pub(in crate::superblock) fn look_up(&mut self, access: Access, flash: &mut Flash) {
        let (units, region) = (&self.map, &self.region);
        match &mut self.cached_map {
            Some(MapOnFlash::Table(map)) if map.is_active => map.look_up(access, region, flash),
            Some(MapOnFlash::Table(map)) => {
                if let Access::Write(write) = access {
                    map.note_initial(write.lpn..write.lpn + write.pages);
                }
                map.ready.push_back(access);
            }
            Some(MapOnFlash::Policy(map)) => {
                let on_flash = |lpn| {
                    units.get(units.key_of(lpn)).is_some_and(|it| !region.stripes.is_in_memory(it))
                };
                map.look_up(access, on_flash, region, flash);
            }
            None => {}
        }
        self.resume_accesses(flash);
    }

    /// Precedes a long trim.
    pub(in crate::superblock) fn unmap_in_cached_map(
        &mut self,
        ranges: &[Range<Lpn>],
        flash: &mut Flash,
    ) {
        for lpns in ranges.iter().filter(|lpns| !lpns.is_empty()) {
            match &mut self.cached_map {
                Some(MapOnFlash::Table(map)) => {
                    map.hurry_reads(lpns, flash);
                    map.note_long_trim(lpns);
                }
                Some(MapOnFlash::Policy(map)) => map.note_long_trim(lpns, flash),
                None => return,
            }
        }
        self.resume_accesses(flash);
    }

    /// Precedes GC's moves of the valid units of a page.
    #[inline(never)]
    pub(in crate::superblock) fn note_moves_in_cached_map(
        &mut self,
        first: Ppn,
        flash: &mut Flash,
    ) {
        let Some(MapOnFlash::Table(cached)) = &mut self.cached_map else { return };
        if !cached.is_active {
            return;
        }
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
        let Some(map) = &mut self.cached_map else { return };
        match (map.log().read_ended(id, &mut self.region, flash), map) {
            (Some(page), MapOnFlash::Table(map)) => {
                map.insert(page);
                map.end_fetch(page, flash);
            }
            (Some(lookup), MapOnFlash::Policy(map)) => {
                map.lookup_read_ended(lookup, &self.region, flash)
            }
            (None, _) => {}
        }
        self.resume_accesses(flash);
    }

    /// For a superblock of the map's log.
    #[inline(never)]
    pub(in crate::superblock) fn map_write_ended(
        &mut self,
        ended: StripesEnded,
        flash: &mut Flash,
    ) {
        let Some(log) = self.cached_map.as_mut().map(MapOnFlash::log) else { return };
        match ended {
            StripesEnded::ProgramUnit { .. } => log.program_ended(),
            StripesEnded::Erase { superblock } => {
                log.erase_ended(superblock, &mut self.region.space, flash)
            }
        }
        self.resume_accesses(flash);
    }

    /// For when time has passed, or a superblock of the log has fallen due.
    pub(in crate::superblock) fn advance_cached_map(&mut self, flash: &mut Flash) {
        if let Some(MapOnFlash::Table(map)) = &mut self.cached_map {
            map.end_host_lookups(flash);
        }
        self.resume_accesses(flash);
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
