//! BAST: each log serves one logical block.
//!
//! A log is merged when it is full. When another block needs a log, the one that was written
//! longest ago is merged.

use flashlane_flash::HostWrite;

use super::ftl::{Scheme, build, merge_bytes};
use super::mapping::Mapping;
use super::merge::OwnLog;
use super::pool::NoSpace;
use super::sizes::{IGNORES, all_logs, bytes_to_name, check_spare, logical_blocks};
use crate::kind::FtlKind;
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
    name: "bast",
    help: "block mapping, with log blocks that each serve one logical block",
    ignores: IGNORES,
    check: |spec| check_spare(KIND.name, spec, all_logs(spec), 1),
    keys: Vec::new,
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes: |spec, _, written_pages| merge_bytes(spec, 1, written_pages),
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: None,
    build: |setup| build(setup, Bast, Mapping::new(setup, all_logs(setup.spec))?),
};

#[derive(Clone)]
struct Bast;

/// The block's log; without one, a free log, or else the one written longest ago.
fn log_for(block: u32, map: &mut Mapping) -> Result<usize, NoSpace> {
    if let Some(slot) = map.logs.owned_by(block) {
        return Ok(slot);
    }
    let slot = map.logs.free_or_oldest(map.logs.slots(), |log| log.written).ok_or(NoSpace)?;
    map.free_slot(slot, OwnLog::Erase)?;
    map.open_own_log(slot, block)?;
    Ok(slot)
}

impl Scheme for Bast {
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        for &write in writes {
            if !map.write_in_place(write)? {
                let slot = log_for(map.split(write.lpn).0, map)?;
                map.append(slot, write)?;
            }
        }
        Ok(())
    }

    /// A log names its logical block, and the offset of each page.
    fn table_bytes(&self, spec: &DriveSpec<'_>) -> u64 {
        let pages = u64::from(spec.geometry.pages_per_block);
        let log_bytes = bytes_to_name(logical_blocks(spec)) + pages * bytes_to_name(pages);
        u64::from(all_logs(spec)) * log_bytes
    }
}
