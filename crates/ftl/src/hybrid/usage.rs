//! How full each block will be once all planned transactions have run. A set of VBlocks counts as one.

use std::collections::BTreeMap;

use flashlane_base::Pba;

use super::mapping::Mapping;
use crate::ftl::BlockUse;

pub const STREAM_NAMES: [&str; 2] = ["data", "log"];
const DATA: u8 = 0;
const LOG: u8 = 1;

impl Mapping {
    pub fn block_uses(&self) -> Vec<BlockUse> {
        let pages = self.pages_per_block;
        let set_pages = self.sets.as_ref().map_or(0, |it| it.width * pages);
        let empty = |block, pages, free_pages| BlockUse {
            block,
            pages,
            valid_pages: 0,
            free_pages,
            is_full: free_pages == 0,
            stream: (free_pages < pages).then_some(DATA),
        };
        let mut uses: Vec<_> = self.pool.erased().map(|it| empty(it, pages, pages)).collect();
        let mut sets = BTreeMap::new();
        for (first, untaken) in self.sets.iter().flat_map(|it| it.untaken()) {
            sets.insert((first.plane.0, first.block), empty(first, set_pages, untaken * pages));
        }

        let data = (0..self.logical_blocks()).filter_map(|number| {
            let it = self.data_block(number)?;
            Some((it.extent, self.in_data.count_in(self.lpns(number)), it.next, DATA))
        });
        let logs = self.logs.slots().filter_map(|slot| {
            let log = &self.logs[slot];
            Some((log.extent?, self.logs.valid_in(slot).count() as u32, log.used(), LOG))
        });
        for (extent, valid_pages, used_pages, stream) in data.chain(logs) {
            let block = Pba { plane: extent.plane, block: extent.block };
            let it = match extent.is_virtual() {
                true => {
                    sets.entry((block.plane.0, block.block)).or_insert(empty(block, set_pages, 0))
                }
                false => {
                    uses.push(empty(block, pages, 0));
                    uses.last_mut().expect("it was just pushed")
                }
            };
            it.valid_pages += valid_pages;
            it.free_pages += pages - used_pages;
            (it.is_full, it.stream) = (it.free_pages == 0, Some(stream));
        }
        uses.extend(sets.into_values());
        uses
    }
}
