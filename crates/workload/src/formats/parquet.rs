//! Parquet, which Polars decodes on the Python side and hands back as a frame.

use std::io;
use std::path::{Path, PathBuf};

use flashlane_base::{Diagnostic, Place, Setting};
use tempfile::{NamedTempFile, TempPath};

use crate::Error;
use crate::source::{Source, read_error};
use crate::trace::temporary_file_error;

pub const NAME: &str = "parquet";

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(b"PAR1")
}

/// A Parquet file that can be opened by its path for as long as this lives.
#[derive(Debug)]
pub struct ParquetFile {
    /// The table's name in messages.
    pub name: String,
    pub path: PathBuf,
    _copy: Option<TempPath>,
}

impl ParquetFile {
    /// Parquet is read from its end, so a pipe or a compressed file is copied first.
    pub(crate) fn new(name: String, path: &Path, source: Source) -> Result<Self, Error> {
        if !recognises(&source.start) {
            let error = Diagnostic::new("not-parquet", "not a Parquet file").at(Place::file(name));
            return Err(error.suggest("leave out {}", [Setting::named("format")]).into());
        } else if source.is_plain_file {
            return Ok(Self { name, path: path.into(), _copy: None });
        }
        let mut copy = NamedTempFile::new().map_err(temporary_file_error)?;
        io::copy(&mut source.into_bytes(), &mut copy)
            .map_err(|error| read_error(Place::file(&name), &error))?;
        Ok(Self { name, path: copy.path().into(), _copy: Some(copy.into_temp_path()) })
    }
}
