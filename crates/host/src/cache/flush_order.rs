//! Which dirty pages the buffer flushes next.

use flashlane_base::Lpn;
use hashlink::LinkedHashMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::settings::BufferPolicy;

/// Groups of pages, least recently written first: a group is a page under `lru`, and a logical
/// block under `block-lru`.
#[derive(Clone)]
pub struct FlushOrder {
    group_pages: u64,
    /// Each group's pages, rising.
    groups: LinkedHashMap<u64, SmallVec<[Lpn; 2]>, FxBuildHasher>,
    pages: u64,
}

impl FlushOrder {
    pub fn new(policy: BufferPolicy, pages_per_block: u32) -> FlushOrder {
        let group_pages = match policy {
            BufferPolicy::Lru => 1,
            BufferPolicy::BlockLru => pages_per_block.into(),
        };
        FlushOrder { group_pages, groups: LinkedHashMap::default(), pages: 0 }
    }

    pub fn len(&self) -> u64 {
        self.pages
    }

    /// Makes a page's group the most recent, adding the page if it is new.
    pub fn touch(&mut self, lpn: Lpn, is_new: bool) {
        // An entry that is found here moves to the back.
        let pages = self.groups.entry(lpn.0 / self.group_pages).or_insert_with(SmallVec::new);
        if is_new {
            pages.insert(pages.partition_point(|&other| other < lpn), lpn);
            self.pages += 1;
        }
    }

    pub fn remove(&mut self, lpn: Lpn) {
        let group = lpn.0 / self.group_pages;
        let Some(pages) = self.groups.get_mut(&group) else { return };
        pages.retain(|other| *other != lpn);
        self.pages -= 1;
        if pages.is_empty() {
            self.groups.remove(&group);
        }
    }

    /// Takes `count` pages, or all if there are fewer; without a count, one whole group.
    pub fn take(&mut self, count: Option<u32>, taken: &mut Vec<Lpn>) {
        while let Some((_, pages)) = self.groups.iter_mut().next() {
            let wanted = count.map_or(pages.len(), |count| count as usize - taken.len());
            let length = wanted.min(pages.len());
            taken.extend(pages.drain(..length));
            self.pages -= length as u64;
            if pages.is_empty() {
                self.groups.pop_front();
            }
            if length == wanted {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flushes(policy: BufferPolicy, count: Option<u32>) -> Vec<Vec<u64>> {
        let mut order = FlushOrder::new(policy, 8);
        [3, 9, 1, 20, 17, 2].into_iter().for_each(|lpn| order.touch(Lpn(lpn), true));
        order.touch(Lpn(9), false);
        order.remove(Lpn(2));
        let next = || {
            let mut taken = Vec::new();
            order.take(count, &mut taken);
            (!taken.is_empty()).then(|| taken.iter().map(|lpn| lpn.0).collect())
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn the_least_recently_written_page_or_block_goes_first() {
        assert_eq!(flushes(BufferPolicy::Lru, None), [[3], [1], [20], [17], [9]]);
        assert_eq!(flushes(BufferPolicy::BlockLru, None), [vec![17, 20], vec![1, 3], vec![9]]);
        assert_eq!(flushes(BufferPolicy::BlockLru, Some(3)), [vec![17, 20, 1], vec![3, 9]]);
    }
}
