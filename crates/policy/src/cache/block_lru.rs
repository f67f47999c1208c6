//! All the pages of the least recently used logical block, in rising order.

use std::collections::VecDeque;

use flashlane_base::Lpn;
use hashlink::LinkedHashMap;
use rustc_hash::FxBuildHasher;

use super::policy::{CacheKind, CachePolicy, PageUse};

pub const KIND: CacheKind = CacheKind {
    name: "block-lru",
    help: "the pages of the logical block used longest ago",
    build: |setup| Box::new(BlockLru { block_pages: setup.block_pages, ..BlockLru::default() }),
};

#[derive(Clone, Default)]
struct BlockLru {
    block_pages: u64,
    /// Least recently used first, each with its pages in rising order.
    blocks: LinkedHashMap<u64, VecDeque<Lpn>, FxBuildHasher>,
    /// Whether the last eviction left pages of its block.
    is_within_block: bool,
}

impl CachePolicy for BlockLru {
    fn on_insert(&mut self, PageUse { lpn, .. }: PageUse) {
        // An entry that is found here moves to the back.
        let pages = self.blocks.entry(lpn.0 / self.block_pages).or_insert_with(VecDeque::new);
        pages.insert(pages.partition_point(|&other| other < lpn), lpn);
    }

    fn on_hit(&mut self, used: PageUse) {
        self.blocks.to_back(&(used.lpn.0 / self.block_pages));
    }

    fn on_remove(&mut self, lpn: Lpn) {
        let block = lpn.0 / self.block_pages;
        let pages = self.blocks.get_mut(&block).expect("the page is cached");
        pages.remove(pages.partition_point(|&other| other < lpn));
        if pages.is_empty() {
            self.blocks.remove(&block);
        }
    }

    fn evict(&mut self) -> Lpn {
        let pages = self.blocks.values_mut().next().expect("the cache has a page");
        let lpn = pages.pop_front().expect("no block is empty");
        self.is_within_block = !pages.is_empty();
        if pages.is_empty() {
            self.blocks.pop_front();
        }
        lpn
    }

    fn evicts_more(&self) -> bool {
        self.is_within_block
    }
}
