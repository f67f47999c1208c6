//! BCC's `biosnoop` and perf-tools' `iosnoop`: a line for each request as it completes.
//!
//! Their options add columns, so the header says which there are. The name of a process may hold
//! blanks, so the columns after it are counted from the end.
//!
//! A request's arrival is its completion less its latency. An empty write is a flush. BCC's Python
//! biosnoop prints a discard as a read, and iosnoop prints times only with `-s` or `-t`.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;
use rustc_hash::FxHashMap;

use super::format::{Format, Shape};
use super::rwbs;
use crate::table::{MILLISECOND, SECOND, Scales};
use crate::text::line::{Delimiter, Fields, excerpt};
use crate::text::{LineError, Parser, number};
use crate::trace::{Action, Clock, Interpretation, Notice, Row, Sink};
use crate::{Op, Options};

pub const BIOSNOOP: Format = Format {
    name: "biosnoop",
    shape: Shape::Headed {
        is_header: |names| {
            has(names, ["COMM", "DISK", "T", "SECTOR", "BYTES", "LAT(ms)"])
                && position(names, &["TIME(s)", "TIMESTAMP"]).is_some()
        },
        open,
    },
};
pub const IOSNOOP: Format = Format {
    name: "iosnoop",
    shape: Shape::Headed {
        is_header: |names| has(names, ["COMM", "TYPE", "DEV", "BLOCK", "BYTES", "LATms"]),
        open,
    },
};

const DAY_NS: u64 = 24 * 3600 * SECOND;
/// biosnoop pads a size to this width, and puts no blank after it.
const SIZE_WIDTH: usize = 7;
const MAX_DISKS: usize = 1 << 16;
const LOST: Notice =
    Notice::warning("events-lost", "the tracer lost events here, so requests may be missing");

fn position(names: &[&str], wanted: &[&str]) -> Option<usize> {
    names.iter().position(|name| wanted.iter().any(|it| it.eq_ignore_ascii_case(name)))
}

fn has<const N: usize>(names: &[&str], wanted: [&str; N]) -> bool {
    wanted.iter().all(|&name| position(names, &[name]).is_some())
}

fn open(
    names: &[&str],
    delimiter: Delimiter,
    options: &Options,
    interpretation: &mut Interpretation,
) -> Box<dyn Parser> {
    let from_end = |wanted| names.len() - position(names, wanted).expect("the header has it");
    let (start, end) =
        (position(names, &["STARTs"]), position(names, &["ENDs", "TIME(s)", "TIMESTAMP"]));
    interpretation.has_linux_devices = has(names, ["DEV"]);
    interpretation.is_by_completion = true;
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "this format"));
    if start.or(end).is_none() {
        interpretation.clock = Clock::Absent;
    }
    Box::new(Snoop {
        delimiter,
        width: names.len(),
        start,
        end,
        from_end: [
            &["DISK", "DEV"][..],
            &["T", "TYPE"],
            &["SECTOR", "BLOCK"],
            &["BYTES"],
            &["LAT(ms)", "LATms"],
        ]
        .map(from_end),
        scales: Scales::known(SECOND, SECTOR_BYTES, 1).with_options(options, interpretation),
        disks: (!interpretation.has_linux_devices).then(FxHashMap::default),
        last_clock_ns: 0,
    })
}

struct Snoop {
    delimiter: Delimiter,
    width: usize,
    /// The columns of the times of issue and of completion.
    start: Option<usize>,
    end: Option<usize>,
    /// The columns of the disk, op, sector, size and latency, counted from the end, from 1.
    from_end: [usize; 5],
    scales: Scales,
    /// Disks that have names are numbered as they first appear.
    disks: Option<FxHashMap<String, u32>>,
    /// The last time of day, with the days that have passed.
    last_clock_ns: u64,
}

impl Parser for Snoop {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let starts_with = |words: &str| {
            line.trim_start().get(..words.len()).is_some_and(|it| it.eq_ignore_ascii_case(words))
        };
        if starts_with("Possibly lost ") || starts_with("Lost ") || starts_with("WARNING: CPU") {
            sink.notify(LOST);
            return Ok(());
        } else if starts_with("Ending tracing") || line.trim() == "^C" {
            return Ok(());
        }
        let mut fields = self.delimiter.split(line.trim_start_matches("^C"));
        // Where the size would be if the next column had run into it.
        let size_at = (fields.len() + 1).checked_sub(self.from_end[3]);
        if let Some((at, (size, next))) =
            size_at.and_then(|at| Some((at, run_together(fields.get(at)?)?)))
        {
            fields[at] = size;
            fields.insert(at + 1, next);
        }
        let width = self.width;
        let short =
            || LineError::short(format!("{} fields where a row needs {width}", fields.len()));
        // The process may have no name.
        if fields.len() + 1 < self.width
            || self
                .from_end
                .iter()
                .chain(&self.start)
                .chain(&self.end)
                .any(|&it| it >= fields.len())
        {
            return Err(short());
        }
        self.parse_row(&fields, sink)
            .map_err(|error| if fields.len() < width { short() } else { error })
    }
}

/// A long size and what follows it: the letter of a pattern, or a time of a second or more.
fn run_together(field: &str) -> Option<(&str, &str)> {
    let digits = field.bytes().take_while(u8::is_ascii_digit).count();
    let end = if field[digits..].starts_with('.') { digits.checked_sub(4)? } else { digits };
    (end >= SIZE_WIDTH && end < field.len()).then(|| field.split_at(end))
}

impl Snoop {
    /// Seconds, or the `HH:MM:SS.mmm` of `biosnoop -t`, which starts again at midnight.
    fn time_ns(&mut self, field: &str, sink: &mut Sink) -> Result<u64, Diagnostic> {
        let [hours, minutes, seconds] = field.split(':').collect::<Fields>()[..] else {
            return number::time_ns(field, self.scales.time.value, sink);
        };
        let mut time_ns = self.last_clock_ns / DAY_NS * DAY_NS;
        for (part, unit_ns) in [(hours, 3600 * SECOND), (minutes, 60 * SECOND), (seconds, SECOND)] {
            time_ns = time_ns.saturating_add(number::time_ns(part, unit_ns, sink)?);
        }
        let is_next_day = self.last_clock_ns.saturating_sub(time_ns) > DAY_NS / 2;
        self.last_clock_ns = time_ns.saturating_add(if is_next_day { DAY_NS } else { 0 });
        Ok(self.last_clock_ns)
    }

    fn parse_row(&mut self, fields: &[&str], sink: &mut Sink) -> Result<(), LineError> {
        let [disk, op, sector, size, latency] =
            self.from_end.map(|back| fields[fields.len() - back]);
        let (action, labels) = (rwbs::action(op)?, rwbs::labels(op));
        let size_bytes = number::size_bytes(size, self.scales.size.value, sink)?;
        let op = match action {
            Action::Request(op, ..) if Action::of(op, 0, size_bytes) != Action::Other => op,
            // These tools may show a flush as the empty write that asked for it.
            _ if labels.preflush || action == Action::Request(Op::Write, 0, 0) => Op::Flush,
            _ => {
                sink.notify(Notice::NO_DATA);
                return Ok(());
            }
        };
        let sector = if op == Op::Flush { "0" } else { sector };
        let offset_bytes = number::offset_bytes(sector, self.scales.offset.value, sink)?;
        let time = self.start.or(self.end).map_or("0", |column| fields[column]);
        let (time_ns, disk) = (self.time_ns(time, sink)?, self.disk(disk)?);
        let mut row = Row { time_ns, offset_bytes, size_bytes, disk, op };
        if self.start.is_none() && self.end.is_some() {
            row = row.arrived_before(number::time_ns(latency, MILLISECOND, sink)?)?;
        }
        Ok(sink.push_labelled(row, labels)?)
    }

    fn disk(&mut self, name: &str) -> Result<u32, LineError> {
        let number = match &mut self.disks {
            None => rwbs::device(name),
            Some(disks) if disks.len() > MAX_DISKS => None,
            Some(disks) => {
                let next = disks.len() as u32;
                Some(
                    disks
                        .get(name)
                        .copied()
                        .unwrap_or_else(|| *disks.entry(name.into()).or_insert(next)),
                )
            }
        };
        number.ok_or_else(|| LineError::new("bad-disk", format!("{} is not a disk", excerpt(name))))
    }
}
