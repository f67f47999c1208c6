//! blkparse's text: `major,minor cpu sequence seconds pid action rwbs sector + sectors [process]`.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;

use super::format::{Format, Shape};
use super::rwbs::{action_at, device, labels};
use crate::Options;
use crate::table::{SECOND, Scales};
use crate::text::line::{Delimiter, excerpt, is_number};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Event, Interpretation, Sink, Stage};

pub const FORMAT: Format =
    Format { name: "blkparse", shape: Shape::Log { recognises, least_share: 0.0, open } };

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

fn recognises(line: &str) -> bool {
    matches!(
        Delimiter::BLANKS.split(line)[..],
        [disk, _, _, time, _, action, _, ..]
            if device(disk).is_some() && is_number(time) && action.starts_with(char::is_alphabetic)
    )
}

fn open(
    _: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    interpretation.has_linux_devices = true;
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "blkparse's text"));
    let scales =
        Scales::known(SECOND, SECTOR_BYTES, SECTOR_BYTES).with_options(options, interpretation);
    Ok(Box::new(Blkparse { scales }))
}

#[derive(Clone)]
struct Blkparse {
    scales: Scales,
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
            "R" | "r" => Stage::Requeued,
            "C" | "c" => Stage::Completed,
            _ if action.starts_with(char::is_alphabetic) => return Ok(()),
            _ => {
                return Err(LineError::new(
                    "unknown-op",
                    format!("{} is not an action", excerpt(action)),
                ));
            }
        };
        let time_ns = number::time_ns(time, self.scales.time.value, sink)?;
        let action = action_at(rwbs, extent, self.scales, sink)?;
        Ok(sink.push_event(Event { time_ns, disk, stage, action, labels: labels(rwbs) })?)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        Some(Box::new(self.clone()))
    }
}
