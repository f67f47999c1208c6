//! KAST: a random log serves at most K logical blocks, which bounds the cost of a merge.
//!
//! The rules follow descriptions of KAST, not its paper, so the thresholds are keys.

use std::cmp::Reverse;

use flashlane_base::keys::{Key, Options, count, key, share, within};
use flashlane_base::reached;
use flashlane_flash::HostWrite;

use super::ftl::{Scheme, build, merge_bytes};
use super::logs::{Log, Logs, Slot};
use super::mapping::Mapping;
use super::merge::OwnLog;
use super::pool::NoSpace;
use super::sizes::{IGNORES, all_logs, bytes_to_name, check_spare, logical_blocks};
use crate::kind::FtlKind;
use crate::spec::DriveSpec;

pub const KIND: FtlKind = FtlKind {
    name: "kast",
    help: "block mapping, with logs that each serve at most K logical blocks",
    ignores: IGNORES,
    check: |spec| check_spare(KIND.name, spec, all_logs(spec), 1),
    keys: KastOptions::keys,
    statistics: &[],
    resolve: |_, _| {},
    memory_bytes: |spec, _, written_pages| {
        merge_bytes(spec, KastOptions::of(spec).associativity, written_pages)
    },
    allocates_dynamically: false,
    flushes_by_block: false,
    striped: None,
    build: |setup| build(setup, Kast::new(setup.spec), Mapping::new(setup, all_logs(setup.spec))?),
};

#[derive(Debug, Clone, Copy, Default)]
struct KastOptions {
    associativity: u32,
    max_gap: u32,
    nearly_full: f64,
}

impl KastOptions {
    fn keys() -> Vec<Key<Options>> {
        let keys = vec![
            key("ftl.kast.associativity", count(1..=16_384), |it: &mut Self| &mut it.associativity)
                .default("8")
                .help("K: the most logical blocks that one random log serves."),
            key("ftl.kast.max_gap", count(0..=16_384), |it: &mut Self| &mut it.max_gap)
                .default("4")
                .help("The longest gap, in pages, that is padded to keep a log sequential."),
            key("ftl.kast.nearly_full", share(1.0), |it: &mut Self| &mut it.nearly_full)
                .default("0.875")
                .help(
                    "A sequential log that is this full is merged first, and never turns random.",
                ),
        ];
        within(Options::get_mut, keys)
    }

    fn of(spec: &DriveSpec<'_>) -> KastOptions {
        *spec.ftl.options.get()
    }
}

/// A log with an owner is sequential.
#[derive(Clone)]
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
    fn new(spec: &DriveSpec<'_>) -> Kast {
        let (kast, pages) = (KastOptions::of(spec), f64::from(spec.geometry.pages_per_block));
        Kast {
            associativity: kast.associativity,
            max_gap: kast.max_gap,
            nearly_full_pages: (kast.nearly_full * pages - 1e-9).ceil() as u32,
        }
    }

    fn is_nearly_full(&self, log: &Log) -> bool {
        log.used() >= self.nearly_full_pages
    }

    fn write_page(&self, write: HostWrite, map: &mut Mapping) -> Result<(), NoSpace> {
        if map.write_in_place(write)? {
            return Ok(());
        }
        let (block, offset) = map.split(write.lpn);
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
            reached("a sequential log of KAST turns random");
            map.logs.share(slot);
        }
        map.append(slot, write)
    }

    /// Chooses the log for a write to a logical block that has no sequential log.
    fn log_for(&self, block: u32, offset: u32, map: &mut Mapping) -> Result<Slot, NoSpace> {
        if let Some(slot) = map.logs.serving(block).find(|&slot| !map.logs.is_full(slot)) {
            return Ok(slot);
        }
        let free = lowest(&map.logs, |log| log.extent.is_none().then_some(log.written));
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
            _ => map.open_shared_log(slot, block)?,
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
    fn write(&mut self, writes: &[HostWrite], map: &mut Mapping) -> Result<(), NoSpace> {
        writes.iter().try_for_each(|&write| self.write_page(write, map))
    }

    /// A log names its K logical blocks, and for each page one of them and an offset.
    fn table_bytes(&self, spec: &DriveSpec<'_>) -> u64 {
        let pages = u64::from(spec.geometry.pages_per_block);
        let blocks = pages.min(self.associativity.into());
        let log_bytes =
            blocks * bytes_to_name(logical_blocks(spec)) + pages * bytes_to_name(blocks * pages);
        u64::from(all_logs(spec)) * log_bytes
    }
}
