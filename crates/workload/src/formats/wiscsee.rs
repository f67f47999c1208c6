//! WiscSee's event files: `pid action operation offset size seconds wait sync`, in bytes.

use flashlane_base::Diagnostic;

use super::fields::are_numbers;
use super::format::{Format, Shape};
use crate::Options;
use crate::table::{Meaning, SECOND, Scales, by_word};
use crate::text::line::{Delimiter, excerpt};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Action, Event, Interpretation, Labels, Sink, Stage};

pub const FORMAT: Format =
    Format { name: "wiscsee", shape: Shape::Log { recognises, least_share: 0.5, open } };

/// Any of blkparse's actions that has a sector.
fn is_action(field: &str) -> bool {
    matches!(field.as_bytes(), [letter] if b"ABCDFGIMQRSX".contains(&letter.to_ascii_uppercase()))
}

fn stage(action: &str) -> Option<Stage> {
    let stages = [
        ("D", Stage::Issued),
        ("Q", Stage::Queued),
        ("R", Stage::Requeued),
        ("C", Stage::Completed),
    ];
    stages
        .into_iter()
        .find_map(|(letter, stage)| letter.eq_ignore_ascii_case(action).then_some(stage))
}

fn delimiter(line: &str) -> Option<Delimiter> {
    Delimiter::ALL.into_iter().find(|delimiter| {
        let row = delimiter.split(line);
        row.len() == 8
            && is_action(row[1])
            && by_word(row[2]).is_some()
            && are_numbers(&row, &[0, 3, 4, 5])
    })
}

fn recognises(line: &str) -> bool {
    delimiter(line).is_some()
}

fn open(
    lines: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "WiscSee's events"));
    Ok(Box::new(WiscSee {
        delimiter: lines.iter().find_map(|line| delimiter(&line.text)).unwrap_or(Delimiter::BLANKS),
        scales: Scales::known(SECOND, 1, 1).with_options(options, interpretation),
    }))
}

#[derive(Clone)]
struct WiscSee {
    delimiter: Delimiter,
    scales: Scales,
}

impl Parser for WiscSee {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let fields = self.delimiter.split(line);
        let [_, action, operation, offset, size, time, _, _] = fields[..] else {
            return Err(LineError::short(format!("{} fields where an event has 8", fields.len())));
        };
        let unknown = |word| {
            LineError::new(
                "unknown-op",
                format!("{} is not a known action or operation", excerpt(word)),
            )
        };
        let Some(stage) = stage(action) else {
            return if is_action(action) { Ok(()) } else { Err(unknown(action)) };
        };
        let time_ns = number::time_ns(time, self.scales.time.value, sink)?;
        let offset_bytes = number::offset_bytes(offset, self.scales.offset.value, sink)?;
        let size_bytes = number::size_bytes(size, self.scales.size.value, sink)?;
        let Some(Meaning::Request(op)) = by_word(operation) else { return Err(unknown(operation)) };
        let action = Action::of(op, offset_bytes, size_bytes);
        Ok(sink.push_event(Event { time_ns, disk: 0, stage, action, labels: Labels::default() })?)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        Some(Box::new(self.clone()))
    }
}
