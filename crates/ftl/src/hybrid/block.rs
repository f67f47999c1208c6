//! Block mapping: no logs. A write that cannot go in place rewrites its block.

use flashlane_flash::HostWrite;

use super::ftl::{Scheme, build, merge_bytes};
use super::mapping::Mapping;
use super::pool::NoSpace;
use super::sizes::check_spare;
use crate::kind::Kind;
use crate::spec::Spec;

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
    check: |spec| check_spare(KIND.name, spec, 0, 1),
    keys: Vec::new,
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes: |spec, _, written_pages| merge_bytes(spec, 1, written_pages),
    binds_late: false,
    flushes_by_block: false,
    striped: None,
    build: |setup| build(setup, Block, Mapping::new(setup, 0)?),
};

#[derive(Clone)]
struct Block;

impl Scheme for Block {
    /// Pages of one block that are flushed together share one rewrite.
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        for pages in map.by_block(writes) {
            for (index, &write) in pages.iter().enumerate() {
                if !map.write_in_place(write)? {
                    map.merge_block(map.split(write.lpn).0, &pages[index..])?;
                    break;
                }
            }
        }
        Ok(())
    }

    fn table_bytes(&self, _: &Spec<'_>) -> u64 {
        0
    }
}
