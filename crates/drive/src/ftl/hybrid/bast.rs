//! BAST: each log serves one logical block.

use super::merge::OwnLog;
use super::{
    IGNORES, Mapping, NoSpace, Scheme, all_logs, build, bytes_to_name, check_spare, logical_blocks,
};
use crate::device::{BufferPolicy, Device};
use crate::ftl::Kind;
use crate::work::PageWrite;

pub const KIND: Kind = Kind {
    name: "bast",
    help: "block mapping, with log blocks that each serve one logical block",
    ignores: IGNORES,
    check: |device| check_spare(device, all_logs(device), 1),
    places_at_dispatch: false,
    buffer_policy: BufferPolicy::Lru,
    build: |setup| build(setup, Bast, Mapping::new(setup, all_logs(setup.device))?),
};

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
    fn write(&mut self, writes: &[PageWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        for &write in writes {
            if !map.write_in_place(write)? {
                let slot = log_for(map.split(write.lpa).0, map)?;
                map.append(slot, write)?;
            }
        }
        Ok(())
    }

    /// A log names its logical block, and the offset of each page.
    fn table_bytes(&self, device: &Device) -> u64 {
        let pages = u64::from(device.geometry.pages_per_block);
        let log_bytes = bytes_to_name(logical_blocks(device)) + pages * bytes_to_name(pages);
        u64::from(all_logs(device)) * log_bytes
    }
}
