//! The map entries that DFTL keeps in DRAM, as a segmented LRU list.

use crate::RunError;
use crate::store::{Lead, PageTable};
use crate::work::Lpa;

/// The version of its translation page that an entry has changed since; 0 if it never has.
pub type Changed = u64;

/// Each segment is a ring through `entries`, from oldest to newest, closed by one of these two.
const PROBATION: u32 = 0;
const PROTECTED: u32 = 1;

#[derive(Clone, Copy, Default)]
struct Entry {
    lpa: Lpa,
    older: u32,
    newer: u32,
    segment: u32,
    changed: Changed,
}

/// A new entry is on probation, and is evicted from there. A hit protects it, so that one scan
/// cannot flush the entries that are in real use.
pub struct Cache {
    capacity: usize,
    entries: Vec<Entry>,
    protected: usize,
    /// For each logical page, its place in `entries`, or 0. Unlike a hash map's, these can be
    /// prefetched, and those of one request are neighbours.
    places: PageTable,
}

impl Cache {
    pub fn new(capacity: u64, user_pages: u64, requests: u64) -> Result<Cache, RunError> {
        let ring = |it| Entry { older: it, newer: it, ..Entry::default() };
        Ok(Cache {
            capacity: capacity as usize,
            entries: vec![ring(PROBATION), ring(PROTECTED)],
            protected: 0,
            places: PageTable::new(user_pages, requests)?,
        })
    }

    pub fn prefetch(&self, lpa: Lpa, lead: Lead) {
        self.places.prefetch(lpa, lead);
    }

    /// Looks an entry up for the host, which counts as a use.
    pub fn touch(&mut self, lpa: Lpa) -> bool {
        let place = self.places.get(lpa);
        if place == 0 {
            return false;
        }
        self.protected += usize::from(self.unlink(place).segment == PROBATION);
        self.append(PROTECTED, place);
        // Four fifths are protected, which always leaves room for one on probation.
        if self.protected > self.capacity * 4 / 5 {
            let oldest = self.entries[PROTECTED as usize].newer;
            self.unlink(oldest);
            self.append(PROBATION, oldest);
            self.protected -= 1;
        }
        true
    }

    pub fn peek(&mut self, lpa: Lpa) -> Option<&mut Changed> {
        let place = self.places.get(lpa);
        (place != 0).then(|| &mut self.entries[place as usize].changed)
    }

    /// Adds an entry that is absent; returns the one that it evicts.
    pub fn insert(&mut self, lpa: Lpa) -> Option<(Lpa, Changed)> {
        let (mut place, mut evicted) = (self.entries.len() as u32, None);
        if self.entries.len() - 2 < self.capacity {
            self.entries.push(Entry::default());
        } else {
            place = self.entries[PROBATION as usize].newer;
            let old = self.unlink(place);
            *self.places.entry(old.lpa) = 0;
            evicted = Some((old.lpa, old.changed));
        }
        self.entries[place as usize] = Entry { lpa, ..Entry::default() };
        *self.places.entry(lpa) = place;
        self.append(PROBATION, place);
        evicted
    }

    fn unlink(&mut self, place: u32) -> Entry {
        let entry = self.entries[place as usize];
        self.entries[entry.older as usize].newer = entry.newer;
        self.entries[entry.newer as usize].older = entry.older;
        entry
    }

    fn append(&mut self, segment: u32, place: u32) {
        let older = std::mem::replace(&mut self.entries[segment as usize].older, place);
        self.entries[older as usize].newer = place;
        let entry = &mut self.entries[place as usize];
        (entry.older, entry.newer, entry.segment) = (older, segment, segment);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_does_not_evict_an_entry_that_was_used_twice() {
        let mut cache = Cache::new(5, 101, 0).unwrap();
        cache.insert(100);
        cache.touch(100);
        let evicted: Vec<_> = (0..7).filter_map(|lpa| cache.insert(lpa)).map(|it| it.0).collect();
        assert_eq!(evicted, [0, 1, 2]);
        assert!(cache.touch(100) && !cache.touch(2));
    }

    #[test]
    fn the_least_recently_used_of_too_many_protected_entries_goes_back_on_probation() {
        let mut cache = Cache::new(5, 10, 0).unwrap();
        (0..5).for_each(|lpa| _ = cache.insert(lpa));
        [0, 1, 2, 3, 0, 4].into_iter().for_each(|lpa| assert!(cache.touch(lpa)));
        assert_eq!([cache.insert(5), cache.insert(6)], [Some((1, 0)), Some((5, 0))]);
    }
}
