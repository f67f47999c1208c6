//! blktrace's binary output: events of 48 bytes and a payload, in one file for each CPU.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::{Diagnostic, Place};

use crate::monitor::Monitor;
use crate::source::{Bytes, Source, fill, read_error};
use crate::trace::{Builder, Interpretation, Notice, Origin, Row, Sink};
use crate::{Error, Op, Options};

pub const NAME: &str = "blktrace";

const MAGIC: u32 = 0x6561_7407;
const EVENT_BYTES: usize = 48;
const EVENTS_IN_A_PART: u64 = 1 << 14;
const INFIX: &str = ".blktrace.";

const QUEUE: u32 = 1;
const ISSUE: u32 = 7;
/// Newer kernels set the bit above these when the payload names a control group.
const ACTION_BITS: u32 = 0xff;
const WRITE: u32 = 1 << 17;
const PASS_THROUGH: u32 = 1 << 25;
const NOTIFY: u32 = 1 << 26;
const DISCARD: u32 = 1 << 29;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Queued,
    Issued,
}

pub struct Event {
    pub stage: Stage,
    /// `None` for a flush or a device command.
    pub row: Option<Row>,
}

/// Takes each request once: from issue events, or from queue events if there are none.
#[derive(Clone, Default)]
pub struct Selection {
    pub has_issues: bool,
}

impl Selection {
    pub fn take(&mut self, Event { stage, row }: Event, sink: &mut Sink) -> Result<(), Diagnostic> {
        let row = row.filter(|row| row.size_bytes > 0);
        if stage == Stage::Issued && row.is_some() && !self.has_issues {
            self.has_issues = true;
            sink.restart();
        }
        let used = match stage {
            Stage::Issued => Notice::note("issue-events-used", "requests are the issue (D) events"),
            Stage::Queued if self.has_issues => return Ok(()),
            Stage::Queued => Notice::note(
                "queue-events-used",
                "there are no issue (D) events, so requests are the queue (Q) events",
            ),
        };
        match row {
            Some(row) => {
                sink.notify(used);
                sink.is_provisional = !self.has_issues;
                sink.push(row)?;
            }
            None => sink.notify(Notice::note(
                "flush-skipped",
                "a flush or a command without data was skipped",
            )),
        }
        Ok(())
    }
}

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(&MAGIC.to_le_bytes()) || start.starts_with(&MAGIC.to_be_bytes())
}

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
    let unused = ["time_unit", "offset_unit", "size_unit", "columns", "read_op", "write_op"];
    interpretation.setup_warnings.extend(options.unused_warning(&unused, "a binary trace"));
    let mut builder = Builder::new(Origin { name, item: "event" }, interpretation);
    let (mut sink, mut selection) = (Sink::new(options), Selection::default());
    let mut earliest = BinaryHeap::new();
    for (index, file) in files.iter_mut().enumerate() {
        earliest.extend(file.next(&mut builder)?.map(|raw| Reverse((raw.time_ns, index, raw))));
    }
    while !sink.is_full()
        && let Some(Reverse((_, index, raw))) = earliest.pop()
    {
        sink.line += 1;
        let taken =
            raw.event().and_then(|event| event.map_or(Ok(()), |e| selection.take(e, &mut sink)));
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
    let mut cpus = events.filter(|raw| raw.action & NOTIFY == 0).map(|raw| raw.cpu);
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

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Raw {
    time_ns: u64,
    sector: u64,
    size_bytes: u32,
    action: u32,
    device: u32,
    cpu: u32,
}

impl Raw {
    /// Reads one event, in the byte order that its magic number shows, and skips its payload.
    fn read(input: &mut impl Read) -> io::Result<Option<Self>> {
        let mut bytes = [0; EVENT_BYTES];
        let filled = fill(input, &mut bytes)?;
        if filled == 0 {
            return Ok(None);
        } else if filled >= 4 && !recognises(&bytes) {
            let problem = "not a blktrace event; the file is damaged, or of another format";
            return Err(io::Error::other(Diagnostic::new("not-an-event", problem)));
        }
        let is_little_endian = bytes.starts_with(&MAGIC.to_le_bytes());
        let number = |at: usize, length: usize| {
            let (field, push) =
                (bytes[at..at + length].iter(), |n, &byte| n << 8 | u64::from(byte));
            if is_little_endian { field.rev().fold(0, push) } else { field.fold(0, push) }
        };
        let payload_bytes = number(46, 2);
        let skipped = match payload_bytes {
            0 => 0,
            _ => io::copy(&mut input.take(payload_bytes), &mut io::sink())?,
        };
        if filled < EVENT_BYTES || skipped < payload_bytes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let [size_bytes, action, device, cpu] = [24, 28, 36, 40].map(|at| number(at, 4) as u32);
        Ok(Some(Self {
            time_ns: number(8, 8),
            sector: number(16, 8),
            size_bytes,
            action,
            device,
            cpu,
        }))
    }

    fn event(&self) -> Result<Option<Event>, Diagnostic> {
        let stage = match self.action & (ACTION_BITS | NOTIFY) {
            QUEUE => Stage::Queued,
            ISSUE => Stage::Issued,
            _ => return Ok(None),
        };
        if self.action & PASS_THROUGH != 0 || self.size_bytes == 0 {
            return Ok(Some(Event { stage, row: None }));
        }
        let op = match self.action {
            action if action & DISCARD != 0 => Op::Trim,
            action if action & WRITE != 0 => Op::Write,
            _ => Op::Read,
        };
        let offset_bytes = (self.sector.checked_mul(SECTOR_BYTES)).ok_or_else(|| {
            Diagnostic::new("number-too-large", "the sector passes 2^64 bytes; the file is damaged")
        })?;
        let size_bytes = self.size_bytes.into();
        let row = Row { time_ns: self.time_ns, offset_bytes, size_bytes, disk: self.device, op };
        Ok(Some(Event { stage, row: Some(row) }))
    }
}
