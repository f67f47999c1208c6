//! The write pointers of the zones, which all jobs share, so that each reads only what is written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Op, Request};

/// The bytes in each zone that has any, by the zone's first byte.
#[derive(Clone, Default)]
pub struct Pointers(Arc<Mutex<BTreeMap<u64, u64>>>);

/// The limits on where a zoned job may read.
pub struct Reader {
    /// The drive's bytes, in whole zones.
    pub range: Range<u64>,
    pub zone_bytes: u64,
    /// The job's smallest block size.
    pub unit_bytes: u64,
    pub is_random: bool,
}

impl Pointers {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_full(&self, start_bytes: u64, capacity_bytes: u64) {
        self.lock().insert(start_bytes, capacity_bytes);
    }

    /// Follows a write that has its write pointer for an offset, or a reset.
    pub fn follow(&self, request: &Request, zone_bytes: u64) {
        let within_bytes = request.offset_bytes % zone_bytes;
        let start_bytes = request.offset_bytes - within_bytes;
        match request.op {
            Op::Write => self.lock().insert(start_bytes, within_bytes + request.size_bytes),
            _ => self.lock().remove(&start_bytes),
        };
    }

    /// Moves a read below a write pointer: in the nearest zone with data if it is random, and
    /// otherwise in the next one. `None` if there is no such zone.
    pub fn place(&self, read: Request, reader: &Reader) -> Option<Request> {
        let (zones, unit_bytes) = (self.lock(), reader.unit_bytes);
        let within_bytes = read.offset_bytes % reader.zone_bytes;
        let asked = read.offset_bytes - within_bytes;
        let passed = if reader.is_random { 0 } else { within_bytes };
        let has_data = |&(&start, &bytes): &(&u64, &u64)| {
            bytes >= unit_bytes + if start == asked { passed } else { 0 }
        };
        let later = zones.range(asked..reader.range.end).find(has_data);
        let earlier = zones.range(reader.range.start..asked).filter(|_| reader.is_random);
        let found = later.into_iter().chain(earlier.rev().find(has_data));
        let (&start_bytes, &written_bytes) = found.min_by_key(|it| it.0.abs_diff(asked))?;
        let within_bytes = match written_bytes.checked_sub(read.size_bytes) {
            _ if !reader.is_random && start_bytes == asked => within_bytes,
            Some(last) if reader.is_random && within_bytes <= last => within_bytes,
            Some(last) if reader.is_random => {
                within_bytes / unit_bytes % (last / unit_bytes + 1) * unit_bytes
            }
            _ => 0,
        };
        let size_bytes =
            read.size_bytes.min((written_bytes - within_bytes) / unit_bytes * unit_bytes);
        Some(Request { offset_bytes: start_bytes + within_bytes, size_bytes, ..read })
    }
}
