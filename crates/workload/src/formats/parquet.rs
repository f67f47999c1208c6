//! Parquet, which Polars decodes on the Python side and hands back as batches of CSV.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::{any_table, read_text};
use crate::monitor::Monitor;
use crate::source::{Bytes, Source, read_error};
use crate::trace::{Origin, Trace, temporary_file_error};
use crate::{Error, Options};

pub const NAME: &str = "parquet";

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(b"PAR1")
}

/// A Parquet file that can be opened by its path for as long as this lives.
#[derive(Debug)]
pub struct ParquetFile {
    /// What messages call it.
    pub name: String,
    pub path: PathBuf,
    _copy: Option<TempPath>,
}

impl ParquetFile {
    /// Parquet is read from its end, so a pipe or a compressed file is copied first.
    pub(super) fn new(name: String, path: &Path, source: Source) -> Result<Self, Error> {
        if !recognises(&source.start) {
            return Err(crate::bad_input(format!(
                "{name}: not a Parquet file; leave out --format"
            )));
        } else if source.is_plain_file {
            return Ok(Self { name, path: path.into(), _copy: None });
        }
        let mut copy = NamedTempFile::new().map_err(temporary_file_error)?;
        io::copy(&mut source.into_bytes(), &mut copy).map_err(|error| read_error(&name, &error))?;
        Ok(Self { name, path: copy.path().into(), _copy: Some(copy.into_temp_path()) })
    }
}

/// Reads a table that another library decoded and wrote as CSV, with one line of header.
pub fn read_rows(
    name: &str,
    format: &'static str,
    csv: Bytes,
    options: &Options,
    monitor: &std::sync::Arc<Monitor>,
) -> Result<Trace, Error> {
    let source = Source::watch(csv, monitor).map_err(|error| read_error(name, &error))?;
    let as_table = Options { format: Some(any_table::NAME), ..options.clone() };
    let mut builder =
        read_text(Origin { name: name.into(), item: Origin::ROW }, source, &as_table, monitor)?;
    builder.reading.format = format;
    builder.finish(options, monitor)
}
