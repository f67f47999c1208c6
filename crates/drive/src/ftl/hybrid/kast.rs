//! KAST: a random log serves at most K logical blocks, which bounds the cost of a merge.
//!
//! The rules follow descriptions of KAST, not its paper, so the thresholds are keys.

use std::cmp::Reverse;

use super::logs::{Log, Logs, Slot};
use super::merge::OwnLog;
use super::{
    IGNORES, Mapping, NoSpace, Scheme, all_logs, build, bytes_to_name, check_spare, logical_blocks,
};
use crate::device::{BufferPolicy, Device};
use crate::ftl::Kind;
use crate::work::PageWrite;

pub const KIND: Kind = Kind {
    name: "kast",
    help: "block mapping, with logs that each serve at most K logical blocks",
    ignores: IGNORES,
    check: |device| check_spare(device, all_logs(device), 1),
    places_at_dispatch: false,
    buffer_policy: BufferPolicy::Lru,
    build: |setup| {
        build(setup, Kast::new(setup.device), Mapping::new(setup, all_logs(setup.device))?)
    },
};

/// A log with an owner is sequential.
struct Kast {
    associativity: u32,
    max_gap: u32,
    nearly_full_pages: u32,
}

/// Of the logs that have a rank, the one with the lowest.
fn lowest<R: Ord>(logs: &Logs, rank: impl Fn(&Log) -> Option<R>) -> Option<Slot> {
    logs.slots().filter_map(|slot| Some((rank(&logs[slot])?, slot))).min().map(|(_, slot)| slot)
}

impl Kast {
    fn new(device: &Device) -> Kast {
        let (kast, pages) = (&device.ftl.kast, f64::from(device.geometry.pages_per_block));
        Kast {
            associativity: kast.associativity,
            max_gap: kast.max_gap,
            nearly_full_pages: (kast.nearly_full * pages - 1e-9).ceil() as u32,
        }
    }

    fn is_nearly_full(&self, log: &Log) -> bool {
        log.used() >= self.nearly_full_pages
    }

    fn write_page(&self, write: PageWrite, map: &mut Mapping) -> Result<(), NoSpace> {
        if map.write_in_place(write)? {
            return Ok(());
        }
        let (block, offset) = map.split(write.lpa);
        let Some(slot) = map.logs.owned_by(block) else {
            let slot = self.log_for(block, offset, map)?;
            return map.append(slot, write);
        };
        if offset.checked_sub(map.logs[slot].used()).is_some_and(|gap| gap <= self.max_gap) {
            map.pad(slot, block, offset);
        } else if self.is_nearly_full(&map.logs[slot]) {
            map.merge_block(block, &[])?;
            return self.write_page(write, map);
        } else {
            map.logs.share(slot);
        }
        map.append(slot, write)
    }

    /// For a logical block that has no sequential log.
    fn log_for(&self, block: u32, offset: u32, map: &mut Mapping) -> Result<Slot, NoSpace> {
        if let Some(slot) = map.logs.serving(block).find(|&slot| !map.logs.is_full(slot)) {
            return Ok(slot);
        }
        let free = lowest(&map.logs, |log| log.home.is_none().then_some(log.written));
        if free.is_none()
            && offset > 0
            && let Some(slot) = self.log_to_join(map)
        {
            map.logs.share(slot);
            return Ok(slot);
        }
        let slot = free.or_else(|| self.victim(&map.logs)).ok_or(NoSpace)?;
        map.free_slot(slot, OwnLog::Complete)?;
        match offset {
            0 => map.open_own_log(slot, block)?,
            _ => map.open_shared_log(slot)?,
        }
        Ok(slot)
    }

    /// The random log of lowest associativity below K. Failing that, a sequential log with much room
    /// turns random: otherwise stray writes at offset 0 would come to hold the whole pool.
    fn log_to_join(&self, map: &Mapping) -> Option<Slot> {
        lowest(&map.logs, |log| {
            let is_sequential = log.owner.is_some();
            let has_room = match is_sequential {
                true => !self.is_nearly_full(log),
                false => log.used() < map.pages_per_block,
            };
            let rank = (is_sequential, log.associativity, log.written);
            (has_room && log.associativity < self.associativity).then_some(rank)
        })
    }

    /// A nearly full sequential log; else the random log of lowest associativity, the fullest of
    /// equals; else the sequential log written longest ago.
    fn victim(&self, logs: &Logs) -> Option<Slot> {
        lowest(logs, |log| {
            Some(match log.owner {
                Some(_) if self.is_nearly_full(log) => (0, 0, Reverse(log.used()), log.written),
                None => (1, log.associativity, Reverse(log.used()), log.written),
                Some(_) => (2, 0, Reverse(0), log.written),
            })
        })
    }
}

impl Scheme for Kast {
    fn write(&mut self, writes: &[PageWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        writes.iter().try_for_each(|&write| self.write_page(write, map))
    }

    /// A log names its K logical blocks, and for each page one of them and an offset.
    fn table_bytes(&self, device: &Device) -> u64 {
        let pages = u64::from(device.geometry.pages_per_block);
        let blocks = pages.min(self.associativity.into());
        let log_bytes =
            blocks * bytes_to_name(logical_blocks(device)) + pages * bytes_to_name(blocks * pages);
        u64::from(all_logs(device)) * log_bytes
    }
}
