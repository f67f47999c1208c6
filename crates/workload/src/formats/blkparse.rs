//! blkparse's text: `major,minor cpu sequence seconds pid action rwbs sector + sectors [process]`.

use flashlane_base::units::SECTOR_BYTES;

use super::blktrace::{Event, Selection, Stage};
use super::format::{Format, Shape};
use crate::request::linux_device;
use crate::table::{SECOND, Scales};
use crate::text::line::{Delimiter, excerpt, is_number};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Interpretation, Row, Sink};
use crate::{Op, Options};

pub const FORMAT: Format = Format { name: "blkparse", shape: Shape::Log { recognises, open } };

/// How the lines of the statistics that blkparse prints begin.
const STATISTICS: [&str; 11] = [
    "cpu",
    "total",
    "read",
    "write",
    "pc ",
    "io unplugs",
    "throughput",
    "events",
    "skips",
    "input file",
    "trace started",
];

fn device(field: &str) -> Option<u32> {
    let (major, minor) = field.split_once(',')?;
    linux_device(major.parse().ok()?, minor.parse().ok()?)
}

fn recognises(line: &str) -> bool {
    matches!(
        Delimiter::BLANKS.split(line)[..],
        [disk, _, _, time, _, action, _, ..]
            if device(disk).is_some() && is_number(time) && action.starts_with(char::is_alphabetic)
    )
}

fn open(lines: &[Line], options: &Options, interpretation: &mut Interpretation) -> Box<dyn Parser> {
    interpretation.has_linux_devices = true;
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "blkparse's text"));
    let scales =
        Scales::known(SECOND, SECTOR_BYTES, SECTOR_BYTES).with_options(options, interpretation);
    let mut parser = Blkparse { scales, selection: Selection::default() };
    // Once an issue event is known to exist, no line depends on another and threads can share them.
    let mut scratch = Sink::new(&Options::default());
    lines.iter().any(|line| {
        parser.parse_line(&line.text, &mut scratch).is_err() || parser.selection.has_issues
    });
    Box::new(parser)
}

#[derive(Clone)]
struct Blkparse {
    scales: Scales,
    selection: Selection,
}

impl Parser for Blkparse {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let fields = Delimiter::BLANKS.split(line);
        let Some(disk) = fields.first().and_then(|field| device(field)) else {
            let text = line.trim_start().to_lowercase();
            return match STATISTICS.iter().any(|start| text.starts_with(start)) {
                true => Ok(()),
                false => Err(LineError::short("it does not start with a device, such as 8,16")),
            };
        };
        let [_, _, _, time, _, action, rwbs, ref extent @ ..] = fields[..] else {
            return Err(LineError::short(format!(
                "{} fields where an event needs 7",
                fields.len()
            )));
        };
        let stage = match action {
            "D" | "d" => Stage::Issued,
            "Q" | "q" => Stage::Queued,
            _ if action.starts_with(char::is_alphabetic) => return Ok(()),
            _ => {
                return Err(LineError::new(
                    "unknown-op",
                    format!("{} is not an action", excerpt(action)),
                ));
            }
        };
        let Scales { time: time_scale, offset, size } = self.scales;
        let time_ns = number::time_ns(time, time_scale.value, sink)?;
        let row = match (op(rwbs)?, extent) {
            (Some(op), [sector, "+", sectors, ..]) => Some(Row {
                time_ns,
                offset_bytes: number::offset_bytes(sector, offset.value, sink)?,
                size_bytes: number::size_bytes(sectors, size.value, sink)?,
                disk,
                op,
            }),
            // A flush has only `[process]`, and a SCSI command a length and `(its bytes)`.
            (None, _) => None,
            _ if extent.iter().take(2).any(|field| field.starts_with(['[', '('])) => None,
            _ => return Err(LineError::short("the event has no 'sector + count'")),
        };
        Ok(self.selection.take(Event { stage, row }, sink)?)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        self.selection.has_issues.then(|| Box::new(self.clone()) as _)
    }
}

/// `None` for a request without data.
fn op(rwbs: &str) -> Result<Option<Op>, LineError> {
    match rwbs
        .trim_start_matches(['F', 'f'])
        .bytes()
        .next()
        .map(|letter| letter.to_ascii_uppercase())
    {
        Some(b'R') => Ok(Some(Op::Read)),
        Some(b'W') => Ok(Some(Op::Write)),
        Some(b'D') => Ok(Some(Op::Trim)),
        Some(b'N') | None => Ok(None),
        Some(_) => {
            let problem = format!("{} is not a read, a write, a discard or a flush", excerpt(rwbs));
            Err(LineError::new("unknown-op", problem))
        }
    }
}
