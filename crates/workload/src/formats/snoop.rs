//! BCC's `biosnoop` and perf-tools' `iosnoop`: a line for each request as it completes.
//!
//! Their options add columns, so the header says which there are. The name of a process may hold
//! blanks, so the columns after it are counted from the end.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;
use rustc_hash::FxHashMap;

use super::format::{Format, Shape};
use super::rwbs;
use crate::Options;
use crate::table::{MILLISECOND, Meaning, SECOND, Scales};
use crate::text::line::{Delimiter, excerpt};
use crate::text::{LineError, Parser, number};
use crate::trace::{Action, Interpretation, Notice, Row, Sink};
use crate::wording::saturated_mode;

pub const BIOSNOOP: Format = Format {
    name: "biosnoop",
    shape: Shape::Headed {
        is_header: |names| {
            has(names, ["TIME(s)", "COMM", "DISK", "T", "SECTOR", "BYTES", "LAT(ms)"])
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
    let (start, end) = (position(names, &["STARTs"]), position(names, &["ENDs", "TIME(s)"]));
    interpretation.has_linux_devices = has(names, ["DEV"]);
    interpretation.is_by_completion = true;
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "this format"));
    if start.or(end).is_none() {
        let warning =
            Diagnostic::new("no-times", "no column gives the time, so all requests arrive at once");
        interpretation
            .setup_warnings
            .push(warning.suggest("record with iosnoop -ts, or use {}", [saturated_mode()]));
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
    })
}

struct Snoop {
    delimiter: Delimiter,
    width: usize,
    /// The columns of the times of issue and of completion.
    start: Option<usize>,
    end: Option<usize>,
    /// Of the disk, op, sector, size and latency. The last column is 1.
    from_end: [usize; 5],
    scales: Scales,
    /// Disks that have names are numbered as they first appear.
    disks: Option<FxHashMap<String, u32>>,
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
        let fields = self.delimiter.split(line.trim_start_matches("^C"));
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

impl Snoop {
    fn parse_row(&mut self, fields: &[&str], sink: &mut Sink) -> Result<(), LineError> {
        let [disk, op, sector, size, latency] =
            self.from_end.map(|back| fields[fields.len() - back]);
        let (action, disk) = (rwbs::action(op)?, self.disk(disk)?);
        let size_bytes = number::size_bytes(size, self.scales.size.value, sink)?;
        let op = match action {
            Action::Request(op, ..) if Action::of(op, 0, size_bytes) != Action::Other => op,
            _ => {
                sink.notify(Meaning::FLUSH_NOTICE);
                return Ok(());
            }
        };
        let offset_bytes = number::offset_bytes(sector, self.scales.offset.value, sink)?;
        let time = self.start.or(self.end).map_or("0", |column| fields[column]);
        let time_ns = number::time_ns(time, self.scales.time.value, sink)?;
        let mut row = Row { time_ns, offset_bytes, size_bytes, disk, op };
        if self.start.is_none() && self.end.is_some() {
            row = row.arrived_before(number::time_ns(latency, MILLISECOND, sink)?)?;
        }
        Ok(sink.push(row)?)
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
