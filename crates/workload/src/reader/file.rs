//! Reads a file, or standard input, in whatever format it has.

use std::path::Path;
use std::sync::Arc;

use flashlane_base::Place;

use super::detect;
use crate::experiment::{Document, Kind};
use crate::formats::blktrace;
use crate::formats::parquet::{self, ParquetFile};
use crate::monitor::Monitor;
use crate::source::{Source, read_error};
use crate::text::{self, Head};
use crate::trace::{Builder, Interpretation, Origin, Trace};
use crate::{Error, Options};

pub enum Decoded {
    Trace(Box<Trace>),
    Parquet(ParquetFile),
    Experiment(Kind, Document),
}

/// `-` is standard input.
pub fn read_file(path: &Path, options: &Options, monitor: &Arc<Monitor>) -> Result<Decoded, Error> {
    let path = &blktrace::first_file(path);
    let is_piped = path.as_os_str() == "-";
    let name = if is_piped { "standard input".into() } else { path.display().to_string() };
    let source =
        Source::open(path, monitor).map_err(|error| read_error(Place::file(&name), &error))?;
    let is_format = |format, looks_so| options.format.map_or(looks_so, |named| named == format);
    if is_format(parquet::NAME, parquet::recognises(&source.start)) {
        return ParquetFile::new(name, path, source).map(Decoded::Parquet);
    }
    let builder = if is_format(blktrace::NAME, blktrace::recognises(&source.start)) {
        blktrace::read(name, path, source, options, monitor)?
    } else {
        let origin = Origin { name, item: "line" };
        let text = source.into_text().map_err(|error| read_error(origin.file(), &error))?;
        let head = Head::read(text, &origin)?;
        let looks = Kind::of(head.lines.iter().map(|line| line.text.as_str()));
        if let Some(kind) =
            Kind::ALL.into_iter().find(|&it| is_format(it.name(), looks == Some(it)))
        {
            let bytes = head.into_bytes(Document::MAX_BYTES, &origin)?;
            return Ok(Decoded::Experiment(kind, Document::new(origin.name, path, &bytes)?));
        }
        read_text(origin, head, options, monitor)?
    };
    Ok(Decoded::Trace(Box::new(builder.finish(options, monitor)?)))
}

fn read_text(
    origin: Origin,
    head: Head,
    options: &Options,
    monitor: &Monitor,
) -> Result<Builder, Error> {
    let mut builder = Builder::new(origin, Interpretation::default());
    let (parser, title_count) = detect::parser(&head, options, &mut builder)?;
    text::read(head, title_count, parser, &mut builder, options, monitor)?;
    Ok(builder)
}
