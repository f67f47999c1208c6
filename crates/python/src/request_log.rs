//! The request log, streamed as CSV. Python makes Parquet and data frames from it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flashlane_drive::RequestRecord;

const HEADER: &str = "arrival_ns,op,offset,size,latency_ns,queue_ns,link_ns,collection_ns,contention_ns,transfer_ns,cell_ns\n";

pub struct RequestLog(BufWriter<File>);

impl RequestLog {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 16, File::create(path)?);
        out.write_all(HEADER.as_bytes())?;
        Ok(Self(out))
    }

    pub fn append(&mut self, records: &[RequestRecord]) -> io::Result<()> {
        records.iter().try_for_each(|record| self.write_row(record))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn write_row(&mut self, record: &RequestRecord) -> io::Result<()> {
        let mut digits = itoa::Buffer::new();
        self.0.write_all(digits.format(record.arrival_ns).as_bytes())?;
        self.0.write_all(b",")?;
        self.0.write_all(record.op.name().as_bytes())?;
        for number in [
            record.offset_bytes,
            record.size_bytes.into(),
            record.latency_ns,
            record.queue_ns,
            record.link_ns,
            record.collection_ns,
            record.contention_ns,
            record.transfer_ns,
            record.cell_ns,
        ] {
            self.0.write_all(b",")?;
            self.0.write_all(digits.format(number).as_bytes())?;
        }
        self.0.write_all(b"\n")
    }
}
