//! Records of the few logical pages that are in flight, found by address.
//!
//! Every written page passes through one of these. Records keep their numbers, so the common life of
//! one is a single hashed insertion and a removal: under half the work of a general hash map.

use std::iter::repeat_n;
use std::ops::{Index, IndexMut, Range};

use super::slab::Slab;
use super::small_table::SmallTable;
use super::table::prefetch;
use crate::address::Lpn;

const END: u32 = u32::MAX;
/// Buckets are kept this much more numerous than records, so that chains are rare.
const BUCKETS_PER_RECORD: u32 = 8;

#[derive(Clone, Default)]
struct Record<T> {
    lpn: Lpn,
    /// The next record in the same bucket.
    next: u32,
    value: T,
}

#[derive(Clone)]
pub struct LpnMap<T> {
    buckets: SmallTable<u32>,
    shift: u32,
    records: Slab<Record<T>>,
}

impl<T: Default> Default for LpnMap<T> {
    fn default() -> LpnMap<T> {
        LpnMap {
            buckets: repeat_n(END, 1 << 10).collect(),
            shift: 32 - 10,
            records: Slab::default(),
        }
    }
}

impl<T: Default> LpnMap<T> {
    #[inline(always)]
    fn bucket(&self, lpn: Lpn) -> u32 {
        (lpn.0 as u32).wrapping_mul(0x9e37_79b1) >> self.shift
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    #[inline(always)]
    pub fn lpn_of(&self, id: u32) -> Lpn {
        self.records[id].lpn
    }

    /// Whether the map has outgrown the processor's L1 cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.records.len() > 1 << 9
    }

    #[inline(always)]
    pub fn prefetch(&self, lpn: Lpn) {
        prefetch(&self.buckets[self.bucket(lpn)]);
    }

    #[inline(always)]
    pub fn find(&self, lpn: Lpn) -> Option<u32> {
        let mut id = self.buckets[self.bucket(lpn)];
        while id != END && self.records[id].lpn != lpn {
            id = self.records[id].next;
        }
        (id != END).then_some(id)
    }

    /// The pages in a range that have a record, in no order.
    pub fn lpns_in(&self, lpns: Range<Lpn>) -> Vec<Lpn> {
        if lpns.end - lpns.start < self.buckets.len() as u64 {
            return (lpns.start.0..lpns.end.0)
                .map(Lpn)
                .filter(|&lpn| self.find(lpn).is_some())
                .collect();
        }
        let link = |id: u32| (id != END).then_some(id);
        let chains = self
            .buckets
            .iter()
            .flat_map(|&head| std::iter::successors(link(head), |&id| link(self.records[id].next)));
        chains.map(|id| self.records[id].lpn).filter(|lpn| lpns.contains(lpn)).collect()
    }

    /// Adds a record for a page that has none.
    #[inline(always)]
    pub fn insert(&mut self, lpn: Lpn, value: T) -> u32 {
        if self.records.len() * BUCKETS_PER_RECORD > u32::MAX >> self.shift {
            self.grow();
        }
        let bucket = self.bucket(lpn);
        let head = &mut self.buckets[bucket];
        *head = self.records.insert(Record { lpn, next: *head, value });
        *head
    }

    #[inline(always)]
    pub fn remove(&mut self, id: u32) {
        let Record { lpn, next, .. } = self.records[id];
        let bucket = self.bucket(lpn);
        let mut link = &mut self.buckets[bucket];
        while *link != id {
            let other = *link;
            link = &mut self.records[other].next;
        }
        *link = next;
        self.records.release(id);
    }

    #[cold]
    fn grow(&mut self) {
        let doubled = repeat_n(END, 2 * self.buckets.len()).collect();
        self.shift -= 1;
        for mut id in std::mem::replace(&mut self.buckets, doubled).iter().copied() {
            while id != END {
                let bucket = self.bucket(self.records[id].lpn);
                let head = std::mem::replace(&mut self.buckets[bucket], id);
                id = std::mem::replace(&mut self.records[id].next, head);
            }
        }
    }
}

impl<T> Index<u32> for LpnMap<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        &self.records[id].value
    }
}

impl<T> IndexMut<u32> for LpnMap<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.records[id].value
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn it_agrees_with_a_hash_map() {
        let (mut set, mut model) = (LpnMap::default(), HashMap::new());
        let mut rng = stream(1, Purpose::Ageing);
        for step in 0..50_000_u32 {
            let lpn = Lpn(rng.random_range(0..3000_u64).pow(3));
            assert_eq!(set.find(lpn).map(|id| set[id]), model.get(&lpn).copied());
            match set.find(lpn) {
                Some(id) => _ = (set.remove(id), model.remove(&lpn)),
                None => _ = (set.insert(lpn, step), model.insert(lpn, step)),
            }
        }
        for lpns in [Lpn(8)..Lpn(1000), Lpn(27)..Lpn(1 << 33)] {
            let (mut found, mut expected) = (
                set.lpns_in(lpns.clone()),
                Vec::from_iter(model.keys().copied().filter(|it| lpns.contains(it))),
            );
            found.sort();
            expected.sort();
            assert_eq!(found, expected);
        }
    }
}
