//! DiskSim's validation traces: `op cache sector sectors service idle`, of one request at a time.
//!
//! The last two are microseconds: those that the recorded disk took, and those until the next request.

use flashlane_base::Diagnostic;
use flashlane_base::units::SECTOR_BYTES;

use super::fields::{are_numbers, is_r_or_w};
use super::format::{Format, Shape};
use crate::Options;
use crate::table::{Columns, Disk, MICROSECOND, OpNames, Scales, Table, by_word};
use crate::text::line::Delimiter;
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Interpretation, Row, Sink};
use crate::wording::check_option;

pub const FORMAT: Format =
    Format { name: "disksim-validate", shape: Shape::Log { recognises, least_share: 0.5, open } };

/// What the recorded disk's cache did.
const CACHE_WORDS: [&str; 4] = ["miss", "hit", "doub", "trip"];

fn delimiter(line: &str) -> Option<Delimiter> {
    Delimiter::ALL.into_iter().find(|delimiter| {
        let row = delimiter.split(line);
        row.len() == 6
            && is_r_or_w(row[0])
            && CACHE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(row[1]))
            && are_numbers(&row, &[2, 3, 4, 5])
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
    let table = Table {
        delimiter: lines.iter().find_map(|line| delimiter(&line.text)).unwrap_or(Delimiter::BLANKS),
        field_count: 6..=6,
        columns: Columns { time: None, op: 0, offset: 2, size: 3, disk: Disk::Absent },
        labels: Default::default(),
        scales: Scales::known(MICROSECOND, SECTOR_BYTES, SECTOR_BYTES)
            .with_options(options, interpretation),
        ops: OpNames::new(by_word, options),
    };
    Ok(Box::new(Validation { table, clock_ns: 0 }))
}

struct Validation {
    table: Table,
    /// When the next request arrives.
    clock_ns: u64,
}

impl Parser for Validation {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let Some((row, _)) = self.table.row(line, sink)? else { return Ok(()) };
        let mut next_ns = self.clock_ns;
        for field in self.table.split(line)?.iter().skip(4) {
            let step_ns = number::time_ns(field, self.table.scales.time.value, sink)?;
            next_ns = next_ns.checked_add(step_ns).ok_or_else(|| {
                check_option("number-too-large", "the time passes 2^64 ns", "time_unit")
            })?;
        }
        Ok(sink.push(Row { time_ns: std::mem::replace(&mut self.clock_ns, next_ns), ..row })?)
    }
}
