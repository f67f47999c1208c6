//! Which pages of the map are written back, and when.
//!
//! A cached page that has changed is written when it is evicted. GC changes entries all over the map, and
//! does not cache their pages. It notes the changes in a journal, and once that is full, the page that has
//! been in it longest is read and rewritten with all of its changes.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::Flash;

use super::log::Purpose;
use super::state::CachedMap;
use crate::superblock::region::Region;

impl CachedMap {
    /// GC has moved a unit.
    #[inline(always)]
    pub(super) fn note_move(&mut self, lpn: Lpn) {
        self.note_changes(self.page_of(lpn), 1);
    }

    #[inline(always)]
    pub(super) fn note_changes(&mut self, page: u32, changes: u32) {
        if let Some(changed) = self.cache.peek(Lpn(page.into())) {
            *changed = 1;
            return;
        }
        let state = &mut self.pages[page as usize];
        state.changes += changes;
        self.journal_changes += u64::from(changes);
        if !std::mem::replace(&mut state.is_in_journal, true) {
            self.journal.push_back(page);
        }
    }

    /// A page that a long trim covers whole maps nothing, and is dropped.
    pub(super) fn note_long_trim(&mut self, lpns: &Range<Lpn>) {
        let entries = self.sizes.entries_per_page;
        for page in self.page_of(lpns.start)..lpns.end.0.div_ceil(entries) as u32 {
            let first = u64::from(page) * entries;
            let covered = lpns.end.0.min(first + entries) - lpns.start.0.max(first);
            if covered < entries {
                self.note_changes(page, covered as u32);
            } else {
                self.mark_clean(page);
                self.log.forget(page);
            }
        }
    }

    pub(super) fn evict(&mut self, page: u32) {
        if !std::mem::replace(&mut self.pages[page as usize].is_evicted, true) {
            self.evicted.push_back(page);
        }
    }

    /// Whether writes must wait for write-backs.
    #[inline(always)]
    pub(super) fn is_behind(&self) -> bool {
        self.evicted.len() as u64 > self.log.buffer_pages
            || self.journal_changes > self.most_changes * 9 / 8
    }

    /// Starts all the write-backs and all the cleaning that the log has room for.
    #[inline(always)]
    pub(super) fn write_back(&mut self, region: &mut Region, flash: &mut Flash) {
        while self.log.has_buffer() {
            if let Some(page) = self.log.next_to_clean(region, flash) {
                self.rewrite(page, Purpose::Cleaning, region, flash);
            } else if !self.log.has_room() {
                return;
            } else if self.journal_changes > self.most_changes
                && let Some(page) = self.journal.pop_front()
            {
                self.pages[page as usize].is_in_journal = false;
                if self.pages[page as usize].changes > 0 {
                    reached("a page of the map is rewritten with the changes in the journal");
                    self.rewrite(page, Purpose::Merging, region, flash);
                }
            } else if let Some(page) = self.evicted.pop_front() {
                self.rewrite(page, Purpose::Merging, region, flash);
                self.pages[page as usize].is_evicted = false;
            } else {
                return;
            }
        }
    }

    /// A page that is not in memory is read first.
    fn rewrite(&mut self, page: u32, purpose: Purpose, region: &mut Region, flash: &mut Flash) {
        let is_in_memory = self.mark_clean(page) || self.pages[page as usize].is_evicted;
        if is_in_memory || !self.log.read(page, purpose, region, flash) {
            self.log.append(page, region, flash);
        }
    }

    /// Returns whether the page is cached.
    fn mark_clean(&mut self, page: u32) -> bool {
        self.journal_changes -= u64::from(std::mem::take(&mut self.pages[page as usize].changes));
        self.cache.peek(Lpn(page.into())).map(|changed| *changed = 0).is_some()
    }
}
