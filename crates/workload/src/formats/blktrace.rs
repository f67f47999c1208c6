//! blktrace's binary output: events, in one file for each CPU.
//!
//! The user names any of the files or their stem, such as `sda` for `sda.blktrace.0`, and all are
//! merged by time. A file that already holds the events of several CPUs is read alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flashlane_base::{Diagnostic, Place};

use super::blktrace_event::Raw;
use crate::monitor::Monitor;
use crate::source::{Bytes, Source, read_error};
use crate::trace::{Builder, Interpretation, Origin, Sink};
use crate::{Error, Options};

pub const NAME: &str = "blktrace";

const EVENTS_IN_A_PART: u64 = 1 << 14;
const INFIX: &str = ".blktrace.";

/// The file to open for `path`, which may be `sda` or `sda.blktrace` as for blkparse, or the file
/// of a CPU that saw nothing.
pub fn first_file(path: &Path) -> PathBuf {
    let has_content =
        |path: &Path| path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
    let found = (!has_content(path) && path.as_os_str() != "-").then(|| {
        let name = path.file_name()?.to_str()?;
        let stem = capture_name(name).or(name.strip_suffix(".blktrace")).unwrap_or(name);
        files_of_capture(path, stem).into_iter().find(|file| has_content(file))
    });
    found.flatten().unwrap_or_else(|| path.to_owned())
}

/// `sda` and 3, from `sda.blktrace.3` or `sda.blktrace.3.gz`.
fn split_name(name: &str) -> Option<(&str, u32)> {
    let (capture, rest) = name.rsplit_once(INFIX)?;
    let (cpu, extension) = rest.split_once('.').unwrap_or((rest, ""));
    ["", "gz", "bz2", "xz", "zst"].contains(&extension).then_some((capture, cpu.parse().ok()?))
}

fn capture_name(name: &str) -> Option<&str> {
    split_name(name).map(|(capture, _)| capture)
}

/// The files of `capture` in the folder of `path`: one for each CPU, in order.
fn files_of_capture(path: &Path, capture: &str) -> Vec<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let entries = folder.unwrap_or(Path::new(".")).read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let (_, cpu) = split_name(&name).filter(|found| found.0 == capture)?;
            let file = path.with_file_name(name);
            Some((cpu, file != path, file))
        })
        .collect();
    files.sort();
    files.dedup_by_key(|file| file.0);
    files.into_iter().map(|file| file.2).collect()
}

/// Reads the file at `path`, merged by time with those of the capture's other CPUs.
pub fn read(
    name: String,
    path: &Path,
    source: Source,
    options: &Options,
    monitor: &Arc<Monitor>,
) -> Result<Builder, Error> {
    let mut files = open_capture(&name, path, source, monitor)?;
    let mut interpretation =
        Interpretation { format: NAME, has_linux_devices: true, ..Interpretation::default() };
    interpretation.units = match files.len() {
        1 => "one file".to_owned(),
        count => format!("{count} files, one for each CPU, merged by time"),
    };
    interpretation
        .setup_warnings
        .extend(options.unused_warning(Options::OF_TEXT, "a binary trace"));
    let mut builder = Builder::new(Origin { name, item: "event" }, interpretation, options);
    let mut sink = Sink::new(options);
    let mut earliest = BinaryHeap::new();
    for (index, file) in files.iter_mut().enumerate() {
        earliest.extend(file.next(&mut builder)?.map(|raw| Reverse((raw.time_ns, index, raw))));
    }
    while builder.full_line().is_none()
        && let Some(Reverse((_, index, raw))) = earliest.pop()
    {
        sink.line += 1;
        let taken = raw.event().and_then(|event| event.map_or(Ok(()), |e| sink.push_event(e)));
        taken.map_err(|why| builder.origin.error_at(sink.line, why))?;
        earliest
            .extend(files[index].next(&mut builder)?.map(|raw| Reverse((raw.time_ns, index, raw))));
        if sink.line.is_multiple_of(EVENTS_IN_A_PART) {
            monitor.check()?;
            builder.append(sink.take_part())?;
        }
    }
    builder.append(sink.take_part())?;
    Ok(builder)
}

fn open_capture(
    name: &str,
    path: &Path,
    source: Source,
    monitor: &Arc<Monitor>,
) -> Result<Vec<CpuFile>, Error> {
    let capture = path.file_name().and_then(|name| capture_name(name.to_str()?));
    let paths = match capture {
        Some(capture) if !is_merged(&source.start) => files_of_capture(path, capture),
        _ => Vec::new(),
    };
    let open = |other: &PathBuf| {
        let name = other.display().to_string();
        let source =
            Source::open(other, monitor).map_err(|error| read_error(Place::file(&name), &error))?;
        Ok(CpuFile::new(name, source))
    };
    let mut files =
        paths.iter().filter(|other| *other != path).map(open).collect::<Result<Vec<_>, Error>>()?;
    // In the order of the CPUs, so that ties fall the same way whichever file was named.
    let place = paths.iter().position(|other| other == path).unwrap_or(0);
    files.insert(place, CpuFile::new(name.into(), source));
    Ok(files)
}

/// Whether these first events come from several CPUs.
fn is_merged(mut start: &[u8]) -> bool {
    let events = std::iter::from_fn(|| Raw::read(&mut start).ok().flatten());
    let mut cpus = events.filter(|raw| !raw.is_note()).map(|raw| raw.cpu);
    cpus.next().is_some_and(|first| cpus.any(|cpu| cpu != first))
}

struct CpuFile {
    origin: Origin,
    bytes: BufReader<Bytes>,
    events: u64,
}

impl CpuFile {
    fn new(name: String, source: Source) -> Self {
        let bytes = BufReader::with_capacity(1 << 16, source.into_bytes());
        Self { origin: Origin { name, item: "event" }, bytes, events: 0 }
    }

    fn next(&mut self, builder: &mut Builder) -> Result<Option<Raw>, Error> {
        self.events += 1;
        match Raw::read(&mut self.bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                let text = "the last event is cut off, and was left out";
                let place = self.origin.place(self.events);
                builder.interpretation.warnings.push(Diagnostic::new("cut-off", text).at(place));
                Ok(None)
            }
            result => result.map_err(|error| read_error(self.origin.place(self.events), &error)),
        }
    }
}
