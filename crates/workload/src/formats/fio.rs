//! fio's I/O log: `file action offset length`, after a time in microseconds from version 3 on.
//!
//! Each file is a disk, numbered as it appears. In version 2, `wait` gives the microseconds since
//! the previous wait. A `sync` or a `datasync` is a flush. fio's logs of latency, bandwidth and
//! IOPS are not traces, and are refused.

use flashlane_base::Diagnostic;

use super::format::{Format, Shape};
use crate::table::{MICROSECOND, Scales};
use crate::text::line::{Delimiter, excerpt};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Clock, Interpretation, Notice, Row, Sink};
use crate::wording::check_option;
use crate::{Op, Options};

pub const FORMAT: Format = Format {
    name: "fio",
    shape: Shape::Log { recognises: |line| version(line).is_some(), least_share: 0.0, open },
};

const MAX_FILES: usize = 1 << 16;
const SYNC: Notice =
    Notice::note("command-skipped", "a sync_file_range asks nothing of the drive, and was skipped");
const WAIT: Notice = Notice::note(
    "wait-is-relative",
    "a wait is read as time since the previous wait, as fio's manual says",
);

fn version(line: &str) -> Option<u32> {
    let mut words = line.split_ascii_whitespace();
    let mut is_next = |word: &str| words.next().is_some_and(|next| next.eq_ignore_ascii_case(word));
    (is_next("fio") && is_next("version")).then(|| words.next()?.parse().ok())?
}

fn open(
    lines: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "a fio log"));
    if version(&lines[0].text) == Some(2) {
        interpretation.clock = Clock::Absent;
    }
    let scales = Scales::known(MICROSECOND, 1, 1).with_options(options, interpretation);
    Ok(Box::new(Fio {
        scales,
        is_timed: None,
        clock_ns: 0,
        log_start_ns: 0,
        files: Default::default(),
    }))
}

struct Fio {
    scales: Scales,
    /// Whether lines start with a time. Unknown until the version line.
    is_timed: Option<bool>,
    clock_ns: u64,
    /// fio appends to an existing log, and its clock then starts again.
    log_start_ns: u64,
    /// Each file is a disk, numbered as it first appears.
    files: rustc_hash::FxHashMap<String, u32>,
}

impl Parser for Fio {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        if let Some(version) = version(line) {
            return Ok(self.start_log(version, sink)?);
        }
        let is_timed = self.is_timed.ok_or_else(|| {
            LineError::new("no-version-line", "a log starts with 'fio version 2 iolog' or 3")
        })?;
        let fields = Delimiter::BLANKS.split(line);
        let (time, rest) = fields.split_at(usize::from(is_timed).min(fields.len()));
        // Matched from the end, as the name of a file may hold blanks.
        let is_file_action = |action: &str| {
            ["add", "open", "close"].iter().any(|known| known.eq_ignore_ascii_case(action))
        };
        let (file, action, offset, size) = match *rest {
            [_, .., action] if is_file_action(action) => {
                return self.disk(&rest[..rest.len() - 1]).map(drop);
            }
            [_, .., action, offset, size] => (&rest[..rest.len() - 3], action, offset, size),
            _ => return Err(LineError::short("too few fields for 'file action offset length'")),
        };
        if let [time] = time {
            self.clock_ns = self.later(self.log_start_ns, time, sink)?;
        }
        let op = match action.to_ascii_lowercase().as_str() {
            "read" => Op::Read,
            "write" => Op::Write,
            "trim" => Op::Trim,
            "append" => Op::Append,
            "reset" => Op::Reset,
            "finish" => Op::Finish,
            "sync" | "datasync" | "syncfs" => Op::Flush,
            "sync_file_range" => {
                sink.notify(SYNC);
                return Ok(());
            }
            "wait" if !is_timed => {
                sink.notify(WAIT);
                self.clock_ns = self.later(self.clock_ns, offset, sink)?;
                return Ok(());
            }
            _ => {
                let problem = format!("{} is not an action of a fio log", excerpt(action));
                return Err(LineError::new("unknown-op", problem));
            }
        };
        // fio logs a sync with the offset of an earlier request, or with -1.
        let offset = if op == Op::Flush { "0" } else { offset };
        let offset_bytes = number::offset_bytes(offset, self.scales.offset.value, sink)?;
        let size_bytes = number::size_bytes(size, self.scales.size.value, sink)?;
        let disk = self.disk(file)?;
        Ok(sink.push(Row { time_ns: self.clock_ns, offset_bytes, size_bytes, disk, op })?)
    }
}

impl Fio {
    fn start_log(&mut self, version: u32, sink: &mut Sink) -> Result<(), Diagnostic> {
        if !(2..=3).contains(&version) {
            let problem = format!("version {version} of fio's log is not supported, only 2 and 3");
            return Err(Diagnostic::new("unsupported-version", problem));
        }
        if self.is_timed.replace(version == 3).is_some() {
            sink.notify(Notice::warning(
                "log-appended",
                "another log was appended here, and is played after the first",
            ));
            self.log_start_ns = self.clock_ns;
        }
        Ok(())
    }

    fn later(&self, start_ns: u64, field: &str, sink: &mut Sink) -> Result<u64, Diagnostic> {
        let time_ns = start_ns.checked_add(number::time_ns(field, self.scales.time.value, sink)?);
        time_ns
            .ok_or_else(|| check_option("number-too-large", "the time passes 2^64 ns", "time_unit"))
    }

    fn disk(&mut self, name: &[&str]) -> Result<u32, LineError> {
        if self.files.len() > MAX_FILES {
            let problem = format!("the log names more than the limit of {MAX_FILES} files");
            return Err(LineError::new("too-many-disks", problem));
        }
        let next = self.files.len() as u32;
        Ok(*self.files.entry(name.join(" ")).or_insert(next))
    }
}
