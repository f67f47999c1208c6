//! The kernel's block tracepoints, as ftrace, `trace-cmd report` and `perf script` print them:
//! `task [cpu] seconds: block_rq_issue: major,minor rwbs bytes (command) sector + sectors [task]`.
//! A capture that has the NVMe driver's commands, and no issues of the block layer, is read by those.
//!
//! A time without a fraction counts ticks, which are taken as nanoseconds unless `--time-unit` is
//! given.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;

use super::format::{Format, Shape};
use super::nvme::Commands;
use super::rwbs;
use crate::Options;
use crate::table::{SECOND, Scale, Scales};
use crate::text::line::{Fields, is_number};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Event, Interpretation, Notice, Sink, Stage};

pub const FORMAT: Format =
    Format { name: "ftrace", shape: Shape::Log { recognises, least_share: 0.0, open } };

const STAGES: [(&str, Stage); 5] = [
    ("block_rq_issue", Stage::Issued),
    ("block_rq_insert", Stage::Inserted),
    ("block_bio_queue", Stage::Queued),
    ("block_rq_requeue", Stage::Requeued),
    ("block_rq_complete", Stage::Completed),
];
const LOST: Notice =
    Notice::warning("events-lost", "the tracer lost events here, so requests may be missing");

/// The time, the name and the own fields of the event in a line.
fn event<'a, 'b>(fields: &'b [&'a str]) -> Option<(&'a str, &'a str, &'b [&'a str])> {
    let time_at = fields.iter().position(|it| it.strip_suffix(':').is_some_and(is_number))?;
    // perf may print a sample's period between the two.
    let name_at = time_at + 1 + usize::from(is_number(fields.get(time_at + 1)?));
    let name = fields.get(name_at)?.trim_end_matches(':').rsplit(':').next()?;
    Some((fields[time_at].trim_end_matches(':'), name, &fields[name_at + 1..]))
}

fn recognises(line: &str) -> bool {
    let fields: Fields = line.split_whitespace().collect();
    event(&fields).is_some_and(|(_, name, _)| {
        let name = name.to_ascii_lowercase();
        ["block_", "nvme_", "nvmet_"].iter().any(|system| name.starts_with(system))
    })
}

fn open(
    lines: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "tracepoints"));
    let mut scales = Scales::known(SECOND, SECTOR_BYTES, SECTOR_BYTES);
    let lines: Vec<Fields> = lines.iter().map(|it| it.text.split_whitespace().collect()).collect();
    let events: Vec<_> = lines.iter().filter_map(|fields| event(fields)).collect();
    // Under a clock such as `x86-tsc`, the time is a bare count of ticks.
    if events.iter().all(|(time, ..)| time.bytes().all(|it| it.is_ascii_digit())) {
        scales.time = Scale::guess(1);
    }
    let has_issues = events.iter().any(|(_, name, _)| name.eq_ignore_ascii_case(STAGES[0].0));
    let commands = Commands::find(&events, options).filter(|_| !has_issues);
    if let Some(commands) = &commands {
        (scales.offset, scales.size) = (commands.block, commands.block);
    }
    interpretation.has_linux_devices = commands.is_none();
    Ok(Box::new(Tracepoints { scales: scales.with_options(options, interpretation), commands }))
}

#[derive(Clone)]
struct Tracepoints {
    scales: Scales,
    /// If it is set, the block layer's events are passed over.
    commands: Option<Commands>,
}

impl Parser for Tracepoints {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let fields: Fields = line.split_whitespace().collect();
        let Some((time, name, own)) = event(&fields) else { return other_line(line, sink) };
        if self.commands.as_ref().is_some_and(|it| it.are_in(name)) {
            let time_ns = number::time_ns(time, self.scales.time.value, sink)?;
            return Commands::parse(time_ns, own, self.scales, sink);
        }
        let stage = STAGES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let Some(&(_, stage)) = stage.filter(|_| self.commands.is_none()) else {
            let is_loss = name.eq_ignore_ascii_case("PERF_RECORD_LOST");
            is_loss.then(|| sink.notify(LOST));
            return if own.is_empty() {
                Err(LineError::short("the event has no fields"))
            } else {
                Ok(())
            };
        };
        let (Some(disk), Some(plus)) =
            (own.first().and_then(|it| rwbs::device(it)), own.iter().position(|&it| it == "+"))
        else {
            return Err(LineError::short("the event has no device, or no 'sector + count'"));
        };
        if plus < 3 || own.len() < plus + 3 {
            return Err(LineError::short("the event lacks some of its fields"));
        }
        let time_ns = number::time_ns(time, self.scales.time.value, sink)?;
        let action = rwbs::action_at(own[1], &own[plus - 1..], self.scales, sink)?;
        Ok(sink.push_event(Event { time_ns, disk, stage, action, labels: rwbs::labels(own[1]) })?)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        // Namespaces are numbered as they appear.
        self.commands.is_none().then(|| Box::new(self.clone()) as _)
    }
}

/// Passes over the frames of a call stack, and trace-cmd's remarks on its CPUs.
fn other_line(line: &str, sink: &mut Sink) -> Result<(), LineError> {
    let text = line.trim().to_ascii_lowercase();
    let is_address = |word: &str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_frame = text.ends_with(')') && text.split_whitespace().next().is_some_and(is_address);
    if text.starts_with("cpu:") && (text.contains("lost") || text.contains("dropped")) {
        sink.notify(LOST);
    } else if text.contains("block_rq_") && text.contains(" + ")
        || text.contains("slba=")
        || !(is_frame || text.starts_with("=>") || text.starts_with("cpu"))
    {
        return Err(LineError::short("it is not an event with a time"));
    }
    Ok(())
}
