//! Block mapping: no logs. A write that cannot go in place rewrites its block.

use flashlane_flash::HostWrite;

use super::ftl::{Scheme, build, merge_bytes};
use super::mapping::Mapping;
use super::pool::NoSpace;
use super::sizes::check_spare;
use crate::kind::FtlKind;
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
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
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: None,
    build: |setup| build(setup, BlockMapping, Mapping::new(setup, 0)?),
};

#[derive(Clone)]
struct BlockMapping;

impl Scheme for BlockMapping {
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

    fn table_bytes(&self, _: &DriveSpec<'_>) -> u64 {
        0
    }
}
