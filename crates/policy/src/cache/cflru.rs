//! Clean-first LRU: among the least recently used pages, a clean one leaves first, as it needs no program.

use flashlane_base::Lpn;
use hashlink::{LinkedHashMap, LinkedHashSet};
use rustc_hash::FxBuildHasher;

use super::policy::{CacheKind, CachePolicy, PageUse};

pub const KIND: CacheKind = CacheKind {
    name: "cflru",
    help: "the oldest clean page in the window of `cflru_window`, or else the oldest page",
    build: |setup| {
        let working_pages = setup.capacity - (setup.capacity as f64 * setup.window) as u64;
        Box::new(Cflru { working_pages, ..Cflru::default() })
    },
};

/// Each list has its least recently used page first.
#[derive(Clone, Default)]
struct Cflru {
    /// The working region: the most recent pages, each with whether it is dirty.
    working: LinkedHashMap<Lpn, bool, FxBuildHasher>,
    working_pages: u64,
    /// The window: the pages that have dropped out of the working region.
    clean: LinkedHashSet<Lpn, FxBuildHasher>,
    dirty: LinkedHashSet<Lpn, FxBuildHasher>,
}

impl Cflru {
    fn push(&mut self, lpn: Lpn, is_dirty: bool) {
        self.working.insert(lpn, is_dirty);
        if self.working.len() as u64 > self.working_pages
            && let Some((oldest, is_dirty)) = self.working.pop_front()
        {
            let window = if is_dirty { &mut self.dirty } else { &mut self.clean };
            window.insert(oldest);
        }
    }

    /// Returns whether the page was dirty.
    fn take(&mut self, lpn: Lpn) -> bool {
        let working = self.working.remove(&lpn);
        working.unwrap_or_else(|| !self.clean.remove(&lpn) && self.dirty.remove(&lpn))
    }
}

impl CachePolicy for Cflru {
    fn on_insert(&mut self, used: PageUse) {
        self.push(used.lpn, used.is_write);
    }

    fn on_hit(&mut self, used: PageUse) {
        let was_dirty = self.take(used.lpn);
        self.push(used.lpn, was_dirty || used.is_write);
    }

    fn on_remove(&mut self, lpn: Lpn) {
        self.take(lpn);
    }

    fn evict(&mut self) -> Lpn {
        let in_window = self.clean.pop_front().or_else(|| self.dirty.pop_front());
        in_window.or_else(|| Some(self.working.pop_front()?.0)).expect("the cache has a page")
    }
}
