//! The order of accesses that share a block: each waits until the earlier ones have taken effect.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_base::store::Slab;
use rangemap::RangeMap;

#[derive(Clone, Default)]
struct Entry<T> {
    access: T,
    lpns: Range<Lpn>,
    /// How many earlier accesses it waits for, and the later ones that wait for it.
    awaited: u32,
    followers: Vec<u32>,
}

/// The accesses that have yet to take effect.
#[derive(Clone, Default)]
pub struct Order<T: Default> {
    entries: Slab<Entry<T>>,
    /// For each block, the last of them that touches it.
    last: RangeMap<Lpn, u32>,
    ready: VecDeque<u32>,
}

impl<T: Default> Order<T> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The accesses that are the last for any of these blocks.
    pub fn lasts_in(&self, lpns: &Range<Lpn>) -> impl Iterator<Item = &T> {
        self.last.overlapping(lpns).map(|(_, &id)| &self.entries[id].access)
    }

    pub fn last_at(&self, lpn: Lpn) -> Option<&T> {
        self.last.get(&lpn).map(|&id| &self.entries[id].access)
    }

    pub fn push(&mut self, lpns: Range<Lpn>, access: T) {
        let id = self.entries.insert(Entry { access, lpns: lpns.clone(), ..Entry::default() });
        for (_, &earlier) in self.last.overlapping(&lpns) {
            self.entries[earlier].followers.push(id);
            self.entries[id].awaited += 1;
        }
        self.last.insert(lpns, id);
        self.ready.extend((self.entries[id].awaited == 0).then_some(id));
    }

    /// An access that no longer waits for any other.
    pub fn pop_ready(&mut self) -> Option<u32> {
        self.ready.pop_front()
    }

    pub fn access(&mut self, id: u32) -> &mut T {
        &mut self.entries[id].access
    }

    /// An access has taken effect.
    pub fn remove(&mut self, id: u32) {
        let Entry { lpns, followers, .. } = std::mem::take(&mut self.entries[id]);
        self.entries.release(id);
        if followers.is_empty() {
            return self.last.remove(lpns);
        }
        let own = self.last.overlapping(&lpns).filter(|it| *it.1 == id).map(|it| it.0.clone());
        Vec::from_iter(own).into_iter().for_each(|lpns| self.last.remove(lpns));
        for follower in followers {
            self.entries[follower].awaited -= 1;
            self.ready.extend((self.entries[follower].awaited == 0).then_some(follower));
        }
    }
}
