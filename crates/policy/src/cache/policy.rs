//! What a cache policy is.

use dyn_clone::DynClone;
use flashlane_base::Lpn;

use crate::report::Reporter;

/// A read or a write of one logical page. A page is dirty from its first write until it leaves.
#[derive(Debug, Clone, Copy)]
pub struct PageUse {
    pub lpn: Lpn,
    pub tenant: u16,
    pub is_write: bool,
}

/// Orders the pages of a cache. Each run makes its own instance, so a policy may keep state.
pub trait CachePolicy: DynClone + Send {
    /// A page has entered. Any eviction that it needed came first.
    fn on_insert(&mut self, used: PageUse);

    fn on_hit(&mut self, used: PageUse);

    /// A page has left without being evicted, as after a trim.
    fn on_remove(&mut self, lpn: Lpn);

    /// Chooses one of its pages, and forgets it. It is asked only while it has one.
    fn evict(&mut self) -> Lpn;

    /// Whether the page that it would evict next belongs in one flush with the last.
    fn evicts_more(&self) -> bool {
        false
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(CachePolicy);

/// A value of `buffer.policy`.
#[derive(Debug)]
pub struct CacheKind {
    pub name: &'static str,
    pub help: &'static str,
    pub build: fn(&CacheSetup) -> Box<dyn CachePolicy>,
}

#[derive(Debug, Clone, Copy)]
pub struct CacheSetup {
    /// The most pages that the cache holds.
    pub capacity: u64,
    /// The logical pages that fill a block of the flash.
    pub block_pages: u64,
    /// The share of the cache in which CFLRU prefers clean pages.
    pub window: f64,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::{BLOCK_LRU, CFLRU, LRU};

    /// The batches in which a full cache of six pages empties. Pages 3, 9 and 17 are dirty.
    fn evictions(kind: &CacheKind, window: f64) -> Vec<Vec<u64>> {
        let mut policy = (kind.build)(&CacheSetup { capacity: 6, block_pages: 8, window });
        let used = |lpn, is_write| PageUse { lpn: Lpn(lpn), tenant: 0, is_write };
        for lpn in [3, 9, 1, 17, 20, 2] {
            policy.on_insert(used(lpn, lpn == 3 || lpn == 9));
        }
        policy.on_hit(used(17, true));
        policy.on_hit(used(9, false));
        policy.on_remove(Lpn(2));
        policy.on_insert(used(4, false));
        let mut batches: Vec<Vec<u64>> = Vec::new();
        for _ in 0..6 {
            if !policy.evicts_more() {
                batches.push(Vec::new());
            }
            batches.last_mut().unwrap().push(policy.evict().0);
        }
        batches
    }

    #[test]
    fn the_least_recently_used_page_or_block_goes_first() {
        assert_eq!(evictions(&LRU, 0.0), [[3], [1], [20], [17], [9], [4]]);
        assert_eq!(evictions(&BLOCK_LRU, 0.0), [vec![17, 20], vec![9], vec![1, 3, 4]]);
    }

    #[test]
    fn cflru_evicts_the_clean_pages_of_its_window_first() {
        assert_eq!(evictions(&CFLRU, 0.0), evictions(&LRU, 0.0));
        assert_eq!(evictions(&CFLRU, 0.5), [[1], [20], [3], [17], [9], [4]]);
        assert_eq!(evictions(&CFLRU, 1.0), [[1], [20], [4], [3], [17], [9]]);
    }
}
