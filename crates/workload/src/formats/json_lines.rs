//! JSON lines: an object for each request, whose keys are read as the names of a table's columns.

use std::collections::BTreeMap;

use flashlane_base::Diagnostic;
use serde_json::value::RawValue;

use super::any_table;
use super::format::{Format, Shape};
use crate::Options;
use crate::table::{Sample, Table};
use crate::text::line::Delimiter;
use crate::text::{Line, LineError, Parser};
use crate::trace::{Interpretation, Sink};

pub const NAME: &str = "jsonl";
pub const FORMAT: Format =
    Format { name: NAME, shape: Shape::Log { recognises, least_share: 0.5, open } };

const MAX_DEPTH: usize = 4;
const MAX_KEYS: usize = 1024;

/// The line without what joins it to others in an array.
fn bare(line: &str) -> &str {
    line.trim().trim_start_matches('[').trim_end_matches([',', ']']).trim()
}

fn recognises(line: &str) -> bool {
    bare(line).strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// The values of an object as they are written, which keeps every digit. The keys of an inner object
/// follow its own, after a dot.
fn flatten(
    text: &str,
    prefix: &str,
    depth: usize,
    cells: &mut BTreeMap<String, String>,
) -> serde_json::Result<()> {
    for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text)? {
        let (key, text) = (format!("{prefix}{}", key.to_lowercase()), value.get());
        let cell = match text.as_bytes()[0] {
            b'{' if depth < MAX_DEPTH => {
                flatten(text, &format!("{key}."), depth + 1, cells)?;
                continue;
            }
            b'"' => serde_json::from_str(text)?,
            b'{' | b'[' | b'n' => String::new(),
            _ => text.to_owned(),
        };
        cells.insert(key, cell);
    }
    Ok(())
}

fn cells(line: &str) -> Result<BTreeMap<String, String>, LineError> {
    let mut cells = BTreeMap::new();
    flatten(bare(line), "", 0, &mut cells).map_err(|error| {
        let problem = format!("it is not a JSON object, from column {}", error.column());
        if error.is_eof() { LineError::short(problem) } else { LineError::new("not-json", problem) }
    })?;
    Ok(cells)
}

fn as_row<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    cells.map(|cell| format!("\"{}\"", cell.replace('"', "'"))).collect::<Vec<_>>().join(",")
}

fn row_of(keys: &[String], cells: &BTreeMap<String, String>) -> String {
    as_row(keys.iter().map(|key| cells.get(key).map_or("", String::as_str)))
}

fn open(
    lines: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    let objects: Vec<_> =
        lines.iter().filter_map(|line| Some((line.number, cells(&line.text).ok()?))).collect();
    let keys: std::collections::BTreeSet<_> =
        objects.iter().flat_map(|(_, cells)| cells.keys()).collect();
    if !(1..=MAX_KEYS).contains(&keys.len()) {
        let problem = format!("its lines are not JSON objects with 1 to {MAX_KEYS} keys");
        return Err(Diagnostic::new("not-json", problem)
            .remedy("write each request as one object on one line"));
    }
    let keys: Vec<_> = keys.into_iter().cloned().collect();
    let titles = &[Line::of_frame(0, as_row(keys.iter().map(String::as_str)))];
    let lines: Vec<_> = objects
        .iter()
        .map(|(number, cells)| Line::of_frame(*number, row_of(&keys, cells)))
        .collect();
    let sample = Sample { delimiter: Delimiter::COMMA, comments: &[], titles, lines: &lines };
    let table = any_table::open(sample, options, interpretation)?;
    interpretation.format = NAME;
    // An object's keys have no order, so the numbers of its columns would say nothing.
    interpretation.units = interpretation.units.rsplit("; ").next().unwrap_or_default().into();
    Ok(Box::new(JsonLines { keys, table }))
}

#[derive(Clone)]
struct JsonLines {
    keys: Vec<String>,
    table: Table,
}

impl Parser for JsonLines {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        if bare(line).is_empty() {
            return Ok(());
        }
        self.table.parse_line(&row_of(&self.keys, &cells(line)?), sink)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        self.table.can_fork().then(|| Box::new(self.clone()) as _)
    }
}
