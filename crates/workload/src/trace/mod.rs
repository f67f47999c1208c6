//! A decoded trace. Parsers fill a [`Sink`], and a [`Builder`] joins its parts into a [`Trace`].

mod advice;
mod batch;
mod block;
mod builder;
mod origin;
mod sink;
mod sort;
mod store;
mod survey;

use flashlane_base::units::rough_bytes;
use rustc_hash::FxHashMap;

use crate::monitor::Monitor;
use crate::{Error, Options, Request};
pub use batch::Batch;
pub use builder::Builder;
pub use origin::{Origin, Reading};
pub use sink::{Part, Remark, Row, Sink};
use store::Store;
pub use store::{Buffers, temporary_file_error};
use survey::Mark;

#[derive(Debug)]
pub struct Trace {
    pub origin: Origin,
    pub reading: Reading,
    pub count: u64,
    pub disk_count: usize,
    pub span_ns: u64,
    start_ns: u64,
    store: Store,
    disk_starts: FxHashMap<u32, u64>,
    /// Among these is the first request past any given address.
    marks: Vec<Mark>,
}

impl Trace {
    pub fn from_requests(requests: Vec<Request>, options: &Options) -> Result<Self, Error> {
        let origin = Origin { name: "the workload".into(), item: "request" };
        let mut sink = Sink::new(options);
        for Request { arrival_ns, offset_bytes, size_bytes, op } in requests {
            if sink.is_full() {
                break;
            }
            sink.line += 1;
            let size_bytes = size_bytes.into();
            sink.push(Row { time_ns: arrival_ns, offset_bytes, size_bytes, disk: 0, op })
                .map_err(|why| origin.error_at(sink.line, why))?;
        }
        let mut builder = Builder::new(origin, Reading { format: "table", ..Reading::default() });
        builder.append(sink.take_part())?;
        builder.finish(options, &Monitor::default())
    }

    /// Appends the requests of one block, if the trace has that many blocks.
    pub fn read_block(
        &self,
        index: usize,
        buffers: &mut Buffers,
        batch: &mut Vec<Request>,
    ) -> Result<(), Error> {
        if index >= self.store.block_count() {
            return Ok(());
        }
        let request = |record: batch::Record, disk_start_bytes: u64| Request {
            arrival_ns: record.time_ns - self.start_ns,
            offset_bytes: disk_start_bytes + record.offset_bytes,
            size_bytes: record.size_bytes,
            op: record.op,
        };
        let records = self.store.read(index, buffers)?.records();
        if self.disk_starts.is_empty() {
            batch.extend(records.map(|record| request(record, 0)));
        } else {
            batch.extend(records.map(|record| request(record, self.disk_starts[&record.disk])));
        }
        Ok(())
    }

    /// Fails at the first request that ends past the drive.
    pub fn check_range(&self, capacity_bytes: u64) -> Result<(), Error> {
        let beyond = self.marks.iter().filter(|mark| mark.end_bytes > capacity_bytes);
        let Some(mark) = beyond.min_by_key(|mark| mark.line) else { return Ok(()) };
        let text = format!(
            "the request ends at byte {}, past the drive's {capacity_bytes} ({}). Use a larger \
             drive or --out-of-range wrap, or check --offset-unit",
            mark.end_bytes,
            rough_bytes(capacity_bytes as f64)
        );
        Err(self.origin.error_at(mark.line, text))
    }
}
