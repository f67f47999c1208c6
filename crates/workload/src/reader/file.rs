//! Reads a file, or standard input, in whatever format it has.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use flashlane_base::{Diagnostic, Place};

use super::detect;
use crate::experiment::{Document, Kind};
use crate::formats::parquet::{self, ParquetFile};
use crate::formats::{blktrace, blktrace_event, vscsi};
use crate::monitor::Monitor;
use crate::source::{Source, TraceTest, read_error};
use crate::text::{self, Head};
use crate::trace::{Builder, Interpretation, Origin, Sink, Trace};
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
    let source = Source::open_choosing(path, trace_test(options), monitor);
    let source = source.map_err(|error| read_error(Place::file(&name), &error))?;
    let chosen = Arc::clone(&source.chosen);
    let is_format = |format, looks_so| options.format.map_or(looks_so, |named| named == format);
    if is_format(parquet::NAME, parquet::recognises(&source.start)) {
        return ParquetFile::new(name, path, source).map(Decoded::Parquet);
    }
    let mut builder = if is_format(blktrace::NAME, blktrace_event::recognises(&source.start)) {
        blktrace::read(name, path, source, options, monitor)?
    } else if vscsi::recognises(&source.start) && is_format(vscsi::NAME, true) {
        vscsi::read(name, source, options, monitor)?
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
    if let Some(name) = chosen.get() {
        let note = Diagnostic::new(
            "read-from-archive",
            format!("of the archive's files, {name:?} was read"),
        );
        builder.interpretation.notes.push(note.at(builder.origin.file()));
    }
    Ok(Decoded::Trace(Box::new(builder.finish(options, monitor)?)))
}

/// A small file in an archive could be a trace if a format is found for it, even if a row is bad.
fn trace_test(options: &Options) -> TraceTest {
    let options = options.clone();
    Arc::new(move |content| {
        let (origin, any_file): (_, TraceTest) =
            (Origin { name: String::new(), item: "line" }, Arc::new(|_| true));
        let is_trace = || {
            let source = Source::peek(Box::new(Cursor::new(content.to_vec()))).ok()?;
            let source = source.unwrap_layers(&any_file, &Arc::default()).ok()?;
            let binaries = [parquet::recognises, blktrace_event::recognises, vscsi::recognises];
            if binaries.iter().any(|recognises| recognises(&source.start)) {
                return Some(());
            }
            let head = Head::read(source.into_text().ok()?, &origin).ok()?;
            let mut builder = Builder::new(origin.clone(), Interpretation::default(), &options);
            let (mut parser, title_count) = detect::parser(&head, &options, &mut builder).ok()?;
            let mut sink = Sink::new(&options);
            let mut rows = head.lines[title_count..].iter();
            rows.any(|line| parser.parse_line(&line.text, &mut sink).is_ok()).then_some(())
        };
        is_trace().is_some()
    })
}

fn read_text(
    origin: Origin,
    head: Head,
    options: &Options,
    monitor: &Monitor,
) -> Result<Builder, Error> {
    let mut builder = Builder::new(origin, Interpretation::default(), options);
    let (parser, title_count) = detect::parser(&head, options, &mut builder)?;
    text::read(head, title_count, parser, &mut builder, options, monitor)?;
    Ok(builder)
}
