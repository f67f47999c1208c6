//! The request log: written straight to a CSV file, or handed to Python in Arrow batches.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use flashlane_sim::RequestRecord;
use flashlane_workload::name_cell;
use pyo3::prelude::*;

use crate::arrow::ArrowTable;

/// About 11 MB of records. No more than this is held, however long the run.
const BATCH_ROWS: usize = 1 << 17;

enum Column {
    Number(fn(&RequestRecord) -> u64),
    Op,
}

const COLUMNS: [(&str, Column); 15] = [
    ("arrival_ns", Column::Number(|it| it.arrival_ns)),
    ("op", Column::Op),
    ("offset", Column::Number(|it| it.offset_bytes)),
    ("size", Column::Number(|it| it.size_bytes)),
    ("latency_ns", Column::Number(|it| it.latency_ns)),
    ("queue_ns", Column::Number(|it| it.queue_ns)),
    ("link_ns", Column::Number(|it| it.link_ns)),
    ("collection_ns", Column::Number(|it| it.collection_ns)),
    ("contention_ns", Column::Number(|it| it.contention_ns)),
    ("transfer_ns", Column::Number(|it| it.transfer_ns)),
    ("cell_ns", Column::Number(|it| it.cell_ns)),
    ("retry_ns", Column::Number(|it| it.retry_ns)),
    ("throttle_ns", Column::Number(|it| it.throttle_ns)),
    ("fua", Column::Number(|it| it.fua.into())),
    ("hint", Column::Number(|it| it.hint.into())),
];

#[derive(FromPyObject)]
pub enum Destination {
    Csv(PathBuf),
    /// Called with each `ArrowTable`, on the engine's thread, and at least once.
    Batches(Py<PyAny>),
}

/// Each variant holds the tenants' names, which fill a last column if there are any.
pub enum RequestLog {
    Csv { out: BufWriter<File>, quoted_tenants: Vec<String> },
    Batches { receiver: Py<PyAny>, waiting: Vec<RequestRecord>, tenants: Vec<String> },
}

/// An exception from Python travels inside the `io::Error`, and comes out of it unchanged.
impl RequestLog {
    pub fn create(destination: Destination, tenants: Vec<String>) -> io::Result<Self> {
        match destination {
            Destination::Csv(path) => {
                let mut out = BufWriter::with_capacity(1 << 16, File::create(path)?);
                let last = if tenants.is_empty() { "" } else { ",tenant" };
                writeln!(out, "{}{last}", COLUMNS.map(|(name, _)| name).join(","))?;
                Ok(Self::Csv {
                    out,
                    quoted_tenants: tenants.iter().map(|it| name_cell(it)).collect(),
                })
            }
            Destination::Batches(receiver) => {
                Ok(Self::Batches { receiver, waiting: Vec::new(), tenants })
            }
        }
    }

    pub fn append(&mut self, records: &[RequestRecord]) -> io::Result<()> {
        match self {
            Self::Csv { out, quoted_tenants } => {
                records.iter().try_for_each(|it| write_row(out, it, quoted_tenants))
            }
            Self::Batches { receiver, waiting, tenants } => {
                if waiting.len() >= BATCH_ROWS {
                    hand_over(receiver, waiting, tenants)?;
                    waiting.clear();
                }
                waiting.extend_from_slice(records);
                Ok(())
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Csv { mut out, .. } => out.flush(),
            Self::Batches { receiver, waiting, tenants } => {
                hand_over(&receiver, &waiting, &tenants)
            }
        }
    }
}

fn write_row(out: &mut impl Write, record: &RequestRecord, tenants: &[String]) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    for (index, (_, column)) in COLUMNS.iter().enumerate() {
        let text = match column {
            Column::Number(get) => digits.format(get(record)),
            Column::Op => record.op.name(),
        };
        out.write_all(if index == 0 { b"" } else { b"," })?;
        out.write_all(text.as_bytes())?;
    }
    if let Some(name) = tenants.get(usize::from(record.tenant)) {
        out.write_all(b",")?;
        out.write_all(name.as_bytes())?;
    }
    out.write_all(b"\n")
}

fn hand_over(
    receiver: &Py<PyAny>,
    records: &[RequestRecord],
    tenants: &[String],
) -> io::Result<()> {
    let columns = COLUMNS.map(|(name, column)| {
        let rows = records.iter();
        let values: ArrayRef = match column {
            Column::Number(get) => Arc::new(UInt64Array::from_iter_values(rows.map(get))),
            Column::Op => Arc::new(StringArray::from_iter_values(rows.map(|it| it.op.name()))),
        };
        (name, values)
    });
    let names = || records.iter().map(|it| &tenants[usize::from(it.tenant)]);
    let tenant = || ("tenant", Arc::new(StringArray::from_iter_values(names())) as ArrayRef);
    let columns = columns.into_iter().chain((!tenants.is_empty()).then(tenant));
    let table = ArrowTable::from(RecordBatch::try_from_iter(columns).map_err(io::Error::other)?);
    // A run that was left behind may still be here when Python exits.
    let called = Python::try_attach(|py| receiver.call1(py, (table,)).map(drop));
    called.unwrap_or(Ok(())).map_err(io::Error::other)
}
