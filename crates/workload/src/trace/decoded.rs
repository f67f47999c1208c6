//! A whole trace, in order of arrival.

use flashlane_base::units::rough_bytes;
use flashlane_base::{Diagnostic, Setting};
use rustc_hash::FxHashMap;

use super::batch::Record;
use super::folding::Footprint;
use super::interpretation::Interpretation;
use super::observations::HighWaterMark;
use super::origin::Origin;
use super::store::{Buffers, Store};
use super::tenants::{TenantRows, Tenants};
use crate::{Error, Op, Request};

/// Wrapping may lose a tenth of a footprint, or a few pages, before it makes another workload.
const FOLDED_SHARE: f64 = 0.1;
const FOLDED_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub struct Trace {
    pub origin: Origin,
    pub interpretation: Interpretation,
    pub count: u64,
    pub disk_count: usize,
    pub span_ns: u64,
    pub has_times: bool,
    /// Why its times cannot be replayed.
    pub corrupt_time: Option<Diagnostic>,
    pub(super) moved_bytes: u128,
    pub has_hints: bool,
    pub has_fua: bool,
    /// Whether it has only reads, and writes without FUA.
    pub is_plain: bool,
    pub has_long_sizes: bool,
    /// Empty without a tenant column.
    pub tenants: Tenants,
    pub(super) start_ns: u64,
    pub(super) store: Store,
    pub(super) disk_starts: FxHashMap<u32, u64>,
    /// Among these is the first request past any given address.
    pub(super) marks: Vec<HighWaterMark>,
    /// If it is tiled, the distance from one copy to the next.
    pub tile_bytes: Option<u64>,
}

impl Trace {
    /// Appends the requests of one block, of the whole trace or of a tenant, if it has that many.
    pub fn read_block(
        &self,
        tenant: Option<&TenantRows>,
        index: usize,
        buffers: &mut Buffers,
        batch: &mut Vec<Request>,
    ) -> Result<(), Error> {
        let (store, index) = match tenant {
            Some(tenant) if index < tenant.blocks.len() => {
                (&self.tenants.store, tenant.blocks[index])
            }
            None if index < self.store.block_count() => (&self.store, index),
            _ => return Ok(()),
        };
        let request = |record: Record, disk_start_bytes: u64| Request {
            arrival_ns: record.time_ns - self.start_ns,
            offset_bytes: disk_start_bytes + record.offset_bytes,
            size_bytes: record.size_bytes,
            op: record.op,
            hint: record.labels.hint,
            fua: record.labels.fua,
            tenant: 0,
        };
        let records = store.read(index, buffers)?.records();
        if self.disk_starts.is_empty() {
            batch.extend(records.map(|record| request(record, 0)));
        } else {
            batch.extend(records.map(|record| match record.op {
                Op::Flush => request(record, 0),
                _ => request(record, self.disk_starts[&record.disk]),
            }));
        }
        Ok(())
    }

    /// The end of the request that reaches furthest.
    pub fn end_bytes(&self) -> u64 {
        self.marks.iter().map(|mark| mark.end_bytes).max().unwrap_or(0)
    }

    /// Fails if, wrapped round the drive, much of its data would fall on other data of its own.
    pub fn check_folding(&self, capacity_bytes: u64) -> Result<(), Error> {
        let end_bytes = self.end_bytes();
        if end_bytes <= capacity_bytes {
            return Ok(());
        }
        let mut buffers = Buffers::default();
        let blocks = (0..self.store.block_count()).map(|index| {
            let mut batch = Vec::new();
            self.read_block(None, index, &mut buffers, &mut batch).map(|()| batch)
        });
        let Footprint { recorded_bytes, wrapped_bytes } =
            Footprint::of(blocks, self.moved_bytes, capacity_bytes)?;
        let lost_bytes = recorded_bytes - wrapped_bytes;
        let share = lost_bytes as f64 / recorded_bytes as f64;
        if lost_bytes <= FOLDED_BYTES || share <= FOLDED_SHARE {
            return Ok(());
        }
        let [end, capacity] = [end_bytes, capacity_bytes].map(|it| rough_bytes(it as f64));
        let text = format!(
            "it reaches {end}, and the drive has {capacity}. Wrapped round, about {:.0}% of its \
             data would fall on other data of its own",
            share * 100.0
        );
        let mut error = Diagnostic::new("trace-too-large", text).remedy("Use a larger drive");
        if recorded_bytes < capacity_bytes.min(end_bytes / 4) {
            error = error.suggest(", close its gaps with {}", [Setting::to("layout", "compact")]);
        }
        if self.disk_count > 1 {
            error = error.suggest(", choose one disk with {}", [Setting::named("disk")]);
        }
        let wrap = Setting::to("out_of_range", "wrap");
        Err(self.origin.error(error.suggest(", or accept that with {}", [wrap])))
    }

    /// Fails at the first request that ends past the drive.
    pub fn check_range(&self, capacity_bytes: u64) -> Result<(), Error> {
        let beyond = self.marks.iter().filter(|mark| mark.end_bytes > capacity_bytes);
        let Some(mark) = beyond.min_by_key(|mark| mark.line) else { return Ok(()) };
        let text = format!(
            "the request ends at byte {}, past the drive's {capacity_bytes} ({})",
            mark.end_bytes,
            rough_bytes(capacity_bytes as f64)
        );
        let error = Diagnostic::new("out-of-range", text).suggest(
            "Use a larger drive or {}, or check {}",
            [Setting::to("out_of_range", "wrap"), Setting::named("offset_unit")],
        );
        Err(self.origin.error_at(mark.line, error))
    }
}
