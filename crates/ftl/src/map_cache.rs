//! The cached part of a map, as a segmented LRU list: DFTL's entries, or the superblock FTL's pages of them.

use flashlane_base::store::{LpnTable, Prefetch};
use flashlane_base::{Error, Lpn};

/// 0 if an entry has not changed. Under DFTL, the version of its translation page that it has changed since.
pub type Changed = u64;

/// Each segment is a ring through `entries`, from oldest to newest, closed by one of these two.
const PROBATION: u32 = 0;
const PROTECTED: u32 = 1;

#[derive(Clone, Copy, Default)]
struct Entry {
    lpn: Lpn,
    older: u32,
    newer: u32,
    segment: u32,
    awaits_write: bool,
    changed: Changed,
}

/// A new entry is on probation, and is evicted from there. A hit protects it, until too many others
/// have been protected since.
#[derive(Clone)]
pub struct MapCache {
    capacity: usize,
    most_protected: usize,
    entries: Vec<Entry>,
    protected: usize,
    /// For each logical page, its place in `entries`, or 0. Unlike a hash map's, these can be
    /// prefetched, and those of one request are neighbours.
    places: LpnTable,
}

impl MapCache {
    /// `most_protected` is under the capacity, which leaves room for one on probation.
    pub fn new(
        capacity: u64,
        most_protected: u64,
        user_pages: u64,
        requests: u64,
    ) -> Result<MapCache, Error> {
        let ring = |it| Entry { older: it, newer: it, ..Entry::default() };
        Ok(MapCache {
            most_protected: most_protected as usize,
            capacity: capacity as usize,
            entries: vec![ring(PROBATION), ring(PROTECTED)],
            protected: 0,
            places: LpnTable::new(user_pages, u32::MAX.into(), requests)?,
        })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity as u64
    }

    pub fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.places.prefetch(lpn, distance);
    }

    /// Looks an entry up for the host, which counts as a use.
    pub fn touch(&mut self, lpn: Lpn) -> bool {
        let place = self.places.get(lpn) as u32;
        if place == 0 {
            return false;
        }
        self.protected += usize::from(self.unlink(place).segment == PROBATION);
        self.append(PROTECTED, place);
        if self.protected > self.most_protected {
            let oldest = self.entries[PROTECTED as usize].newer;
            self.unlink(oldest);
            self.append(PROBATION, oldest);
            self.protected -= 1;
        }
        true
    }

    pub fn is_protected(&self, lpn: Lpn) -> bool {
        let place = self.places.get(lpn) as usize;
        place != 0 && self.entries[place].segment == PROTECTED
    }

    /// Notes whether a partial write that has looked the entry up is yet to come. Returns the old note.
    pub fn await_write(&mut self, lpn: Lpn, awaits: bool) -> bool {
        let place = self.places.get(lpn) as usize;
        place != 0 && std::mem::replace(&mut self.entries[place].awaits_write, awaits)
    }

    pub fn peek(&mut self, lpn: Lpn) -> Option<&mut Changed> {
        let place = self.places.get(lpn) as u32;
        (place != 0).then(|| &mut self.entries[place as usize].changed)
    }

    /// Adds an entry that is absent; returns the one that it evicts.
    pub fn insert(&mut self, lpn: Lpn) -> Option<(Lpn, Changed)> {
        let (mut place, mut evicted) = (self.entries.len() as u32, None);
        if self.entries.len() - 2 < self.capacity {
            self.entries.push(Entry::default());
        } else {
            place = self.entries[PROBATION as usize].newer;
            let old = self.unlink(place);
            self.places.set(old.lpn, 0);
            evicted = Some((old.lpn, old.changed));
        }
        self.entries[place as usize] = Entry { lpn, ..Entry::default() };
        self.places.set(lpn, place.into());
        self.append(PROBATION, place);
        evicted
    }

    /// Whether the two segments hold every entry, and the table finds each.
    pub fn is_whole(&self) -> bool {
        let length = |segment: u32| {
            let newer = |&place: &u32| Some(self.entries[place as usize].newer);
            let places =
                std::iter::successors(newer(&segment), newer).take_while(|&it| it != segment);
            let is_found = |&place: &u32| {
                self.places.get(self.entries[place as usize].lpn) == u64::from(place)
            };
            places.take(self.entries.len()).filter(is_found).count()
        };
        let cached = self.entries.len() - 2;
        cached <= self.capacity
            && length(PROTECTED) == self.protected
            && length(PROBATION) + self.protected == cached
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
        let mut cache = MapCache::new(5, 4, 101, 0).unwrap();
        cache.insert(Lpn(100));
        cache.touch(Lpn(100));
        let evicted: Vec<_> =
            (0..7).filter_map(|lpn| cache.insert(Lpn(lpn))).map(|it| it.0.0).collect();
        assert_eq!(evicted, [0, 1, 2]);
        assert!(cache.touch(Lpn(100)) && !cache.touch(Lpn(2)));
    }

    #[test]
    fn the_least_recently_used_of_too_many_protected_entries_goes_back_on_probation() {
        let mut cache = MapCache::new(5, 4, 10, 0).unwrap();
        (0..5).for_each(|lpn| _ = cache.insert(Lpn(lpn)));
        [0, 1, 2, 3, 0, 4].into_iter().for_each(|lpn| assert!(cache.touch(Lpn(lpn))));
        assert_eq!(
            [cache.insert(Lpn(5)), cache.insert(Lpn(6))],
            [Some((Lpn(1), 0)), Some((Lpn(5), 0))]
        );
    }
}
