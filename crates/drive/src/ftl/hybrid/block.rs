//! Block mapping: no logs. A write that cannot go in place rewrites its block.

use super::{Mapping, NoSpace, Scheme, build, check_spare};
use crate::device::{BufferPolicy, Device};
use crate::ftl::Kind;
use crate::work::PageWrite;

pub const KIND: Kind = Kind {
    name: "block",
    help: "block mapping: an update rewrites its whole block",
    ignores: &[
        "allocation",
        "gc",
        "wear.static_threshold",
        "ftl.random_logs",
        "ftl.sequential_logs",
    ],
    check: |device| check_spare(device, 0, 1),
    places_at_dispatch: false,
    buffer_policy: BufferPolicy::Lru,
    build: |setup| build(setup, Block, Mapping::new(setup, 0)?),
};

struct Block;

impl Scheme for Block {
    /// Pages of one block that are flushed together share one rewrite.
    fn write(&mut self, writes: &[PageWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        for pages in map.by_block(writes) {
            for (index, &write) in pages.iter().enumerate() {
                if !map.write_in_place(write)? {
                    map.merge_block(map.split(write.lpa).0, &pages[index..])?;
                    break;
                }
            }
        }
        Ok(())
    }

    fn table_bytes(&self, _: &Device) -> u64 {
        0
    }
}
