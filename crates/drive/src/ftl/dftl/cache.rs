//! The map entries that DFTL keeps in DRAM, as a segmented LRU list.

use hashlink::LinkedHashMap;
use rustc_hash::FxBuildHasher;

use crate::work::Lpa;

/// The version of its translation page that an entry has changed since; 0 if it never has.
pub type Changed = u64;

type Segment = LinkedHashMap<Lpa, Changed, FxBuildHasher>;

/// A new entry is on probation, and is evicted from there. A hit protects it, so that one scan
/// cannot flush the entries that are in real use.
pub struct Cache {
    capacity: usize,
    probation: Segment,
    protected: Segment,
}

impl Cache {
    pub fn new(capacity: u64) -> Cache {
        Cache {
            capacity: capacity as usize,
            probation: Segment::default(),
            protected: Segment::default(),
        }
    }

    /// Looks an entry up for the host, which counts as a use.
    pub fn touch(&mut self, lpa: Lpa) -> Option<&mut Changed> {
        if let Some(changed) = self.probation.remove(&lpa) {
            self.protected.insert(lpa, changed);
            // Four fifths are protected, which always leaves room for one on probation.
            if self.protected.len() > self.capacity * 4 / 5 {
                let (oldest, changed) = self.protected.pop_front()?;
                self.probation.insert(oldest, changed);
            }
            return self.peek(lpa);
        }
        self.protected.to_back(&lpa)
    }

    pub fn peek(&mut self, lpa: Lpa) -> Option<&mut Changed> {
        self.protected.get_mut(&lpa).or_else(|| self.probation.get_mut(&lpa))
    }

    /// Adds an entry that is absent; returns the one that it evicts.
    pub fn insert(&mut self, lpa: Lpa) -> Option<(Lpa, Changed)> {
        let is_full = self.probation.len() + self.protected.len() >= self.capacity;
        let evicted = if is_full { self.probation.pop_front() } else { None };
        self.probation.insert(lpa, 0);
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_does_not_evict_an_entry_that_was_used_twice() {
        let mut cache = Cache::new(5);
        cache.insert(100);
        cache.touch(100);
        let evicted: Vec<_> = (0..7).filter_map(|lpa| cache.insert(lpa)).map(|it| it.0).collect();
        assert_eq!(evicted, [0, 1, 2]);
        assert!(cache.touch(100).is_some() && cache.touch(2).is_none());
    }
}
