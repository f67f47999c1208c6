//! What a trace loses when its addresses wrap round a drive that is smaller than they reach.
//!
//! If over a tenth of its data, and over 1 MiB, would fall on other data of its own, the drive
//! would see another workload. Such a run is refused unless it has `--out-of-range wrap`.

use rustc_hash::FxHashSet;

use crate::{Error, Request};

const PAGE_BYTES: u64 = 4096;
/// About this many of the pages that are read or written are looked at.
const SAMPLED_PAGES: u128 = 1 << 16;

/// Estimates of the distinct data that a trace reads or writes.
pub struct Footprint {
    pub recorded_bytes: u64,
    /// Less, by the data that falls on other data.
    pub wrapped_bytes: u64,
}

impl Footprint {
    /// Samples the drive's pages, and counts the laps of the drive in which each is touched.
    pub fn of(
        blocks: impl Iterator<Item = Result<Vec<Request>, Error>>,
        moved_bytes: u128,
        capacity_bytes: u64,
    ) -> Result<Self, Error> {
        let drive_pages = (capacity_bytes / PAGE_BYTES).max(1);
        let stride = (moved_bytes / u128::from(PAGE_BYTES) / SAMPLED_PAGES) as u64;
        // Odd, so that it does not fall in step with aligned requests.
        let stride = stride.min(drive_pages / 1024) | 1;
        let (mut recorded, mut wrapped) = (FxHashSet::default(), FxHashSet::default());
        for block in blocks {
            for request in block?.iter().filter(|it| it.op.carries_data()) {
                let first = request.offset_bytes / PAGE_BYTES;
                let pages =
                    (request.offset_bytes + request.size_bytes).div_ceil(PAGE_BYTES) - first;
                let start = first % drive_pages;
                for page in (start.next_multiple_of(stride)..start + pages).step_by(stride as usize)
                {
                    recorded.insert(first + page - start);
                    wrapped.insert(page % drive_pages);
                }
            }
            // Stop early: the wrap already loses too many pages, and the set would only grow.
            if recorded.len() > 16 * SAMPLED_PAGES as usize + 2 * wrapped.len() {
                break;
            }
        }
        let bytes = |pages: usize| (pages as u64).saturating_mul(stride * PAGE_BYTES);
        Ok(Self { recorded_bytes: bytes(recorded.len()), wrapped_bytes: bytes(wrapped.len()) })
    }
}
