//! The least recently used page.

use flashlane_base::Lpn;
use hashlink::LinkedHashSet;
use rustc_hash::FxBuildHasher;

use super::policy::{CacheKind, CachePolicy, PageUse};

pub const KIND: CacheKind = CacheKind {
    name: "lru",
    help: "the page used longest ago",
    build: |_| Box::new(Lru::default()),
};

#[derive(Clone, Default)]
struct Lru {
    /// Least recently used first.
    pages: LinkedHashSet<Lpn, FxBuildHasher>,
}

impl CachePolicy for Lru {
    fn on_insert(&mut self, used: PageUse) {
        self.pages.insert(used.lpn);
    }

    fn on_hit(&mut self, used: PageUse) {
        self.pages.to_back(&used.lpn);
    }

    fn on_remove(&mut self, lpn: Lpn) {
        self.pages.remove(&lpn);
    }

    fn evict(&mut self) -> Lpn {
        self.pages.pop_front().expect("the cache has a page")
    }
}
