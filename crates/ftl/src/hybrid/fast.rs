//! FAST: sequential logs that each serve one logical block, and random logs that serve all.
//!
//! A write at offset 0 opens a sequential log, and one at that log's next offset is appended. A
//! write at any other offset of its block forces a full merge. All other writes go to the random
//! logs.

use flashlane_base::Lpn;
use flashlane_flash::HostWrite;

use super::ftl::{Scheme, build, merge_bytes};
use super::logs::Slot;
use super::mapping::Mapping;
use super::merge::OwnLog;
use super::pool::NoSpace;
use super::sizes::{IGNORES, LogOptions, all_logs, bytes_to_name, check_spare, logical_blocks};
use crate::kind::FtlKind;
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
    name: "fast",
    help: "block mapping, with sequential logs, and random logs that all blocks share",
    ignores: IGNORES,
    check: |spec| check_spare(KIND.name, spec, all_logs(spec), 1),
    keys: Vec::new,
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes: |spec, _, written_pages| merge_bytes(spec, u32::MAX, written_pages),
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: None,
    build: |setup| build(setup, Fast::new(setup.spec), Mapping::new(setup, all_logs(setup.spec))?),
};

/// The random logs have the first slots, and fill them in a ring.
#[derive(Clone)]
pub struct Fast {
    random_logs: usize,
    newest: Slot,
}

impl Fast {
    pub fn new(spec: &DriveSpec<'_>) -> Fast {
        Fast { random_logs: LogOptions::of(spec).random_logs as usize, newest: 0 }
    }

    /// Takes rising pages of one logical block, unless they belong in the random logs. Only with
    /// `may_open` does a run from offset 0 start a sequential log.
    pub fn write_sequential(
        &self,
        pages: &[HostWrite],
        may_open: bool,
        map: &mut Mapping,
    ) -> Result<bool, NoSpace> {
        let (first, last) = (pages[0], pages[pages.len() - 1]);
        let (block, offset) = map.split(first.lpn);
        let is_run = (last.lpn - first.lpn) as usize == pages.len() - 1;
        let own = map.logs.owned_by(block);
        let sequential = self.random_logs..map.logs.slots().end;
        let to_open = || own.or_else(|| map.logs.free_or_oldest(sequential, |log| log.opened));
        let slot = match (own, (is_run && offset == 0 && may_open).then(to_open).flatten()) {
            (_, Some(slot)) => {
                map.free_slot(slot, OwnLog::Erase)?;
                if map.sets.is_some() && map.pool.free() == 0 {
                    map.fallbacks.pages_to_random_logs += pages.len() as u64;
                    return Ok(false);
                }
                map.open_own_log(slot, block)?;
                slot
            }
            (Some(slot), _) if is_run && offset == map.logs[slot].used() => slot,
            (Some(_), _) => return map.merge_block(block, pages).map(|()| true),
            (None, None) => return Ok(false),
        };
        pages.iter().try_for_each(|&write| map.append(slot, write))?;
        Ok(true)
    }

    /// The random log that is being filled; when all are full, the oldest is merged first.
    pub fn random_log(&mut self, lpn: Lpn, map: &mut Mapping) -> Result<Slot, NoSpace> {
        if map.logs.is_full(self.newest) {
            self.newest = (self.newest + 1) % self.random_logs;
            map.free_slot(self.newest, OwnLog::Erase)?;
        }
        if map.logs[self.newest].extent.is_none() {
            map.open_shared_log(self.newest, map.split(lpn).0)?;
        }
        Ok(self.newest)
    }
}

impl Scheme for Fast {
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        for &write in writes {
            if !map.write_in_place(write)? && !self.write_sequential(&[write], true, map)? {
                let slot = self.random_log(write.lpn, map)?;
                map.append(slot, write)?;
            }
        }
        Ok(())
    }

    /// A random log names each of its pages, a sequential one its logical block.
    fn table_bytes(&self, spec: &DriveSpec<'_>) -> u64 {
        let pages = self.random_logs as u64 * u64::from(spec.geometry.pages_per_block);
        pages * bytes_to_name(spec.user_pages())
            + u64::from(LogOptions::of(spec).sequential_logs) * bytes_to_name(logical_blocks(spec))
    }
}
