//! How full each block is.

use flashlane_base::Pba;

use super::space::Space;
use crate::ftl::BlockUse;

/// The names of the streams, in the order of [`Stream`](super::space::Stream).
pub const STREAM_NAMES: [&str; 3] = ["host", "moved", "map"];

impl Space {
    pub fn block_uses(&self) -> Vec<BlockUse> {
        let blocks_of =
            |plane| (0..self.geometry.blocks_per_plane).map(move |block| Pba { plane, block });
        self.geometry.all_planes().flat_map(blocks_of).map(|it| self.block_use(it)).collect()
    }

    fn block_use(&self, block: Pba) -> BlockUse {
        let (pages, plane) = (self.geometry.pages_per_block, &self.planes[block.plane]);
        let erased = BlockUse {
            block,
            pages,
            valid_pages: 0,
            free_pages: pages,
            is_full: false,
            stream: None,
        };
        if self.is_erased(block.plane, block.block) {
            return erased;
        }
        let open =
            plane.open.iter().flatten().chain(&plane.parked).find(|it| it.block == block.block);
        let valid_pages = self.valid.count_in(self.ppns_of(block));
        let is_full = self.invalid_pages(block).is_some();
        // What is left is bad, or a victim that has been emptied.
        let is_used = is_full || open.is_some() || valid_pages > 0;
        BlockUse {
            valid_pages,
            free_pages: open.map_or(0, |it| pages - it.page),
            is_full,
            stream: is_used.then(|| self.last_stream(block)),
            ..erased
        }
    }
}
