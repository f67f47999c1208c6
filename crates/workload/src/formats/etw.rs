//! Microsoft's Event Tracing for Windows, dumped as CSV: one line for each event, of many kinds.
//!
//! Between `BeginHeader` and `EndHeader`, a line for each kind names its columns. A disk event
//! is logged when its request completes.

use flashlane_base::Diagnostic;

use super::format::{Format, Shape};
use crate::table::header::Header;
use crate::table::{Columns, Disk, MICROSECOND, Meaning, OpNames, Scales, Table};
use crate::text::line::{Delimiter, is_number};
use crate::text::{Line, LineError, Parser, number};
use crate::trace::{Interpretation, Notice, Row, Sink};
use crate::{Op, Options};

pub const FORMAT: Format =
    Format { name: "etw", shape: Shape::Log { recognises, least_share: 0.0, open } };

const OTHER_EVENT: Notice =
    Notice::note("event-skipped", "an event other than a disk's read, write or flush was skipped");
/// The columns to assume for an excerpt without its header.
const USUAL_COLUMNS: Columns =
    Columns { time: Some(1), op: 0, offset: 5, size: 6, disk: Disk::Number(8) };

const USUAL_ELAPSED: usize = 7;

fn first_word(line: &str) -> &str {
    line.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| !word.is_empty()).unwrap_or("")
}

fn recognises(line: &str) -> bool {
    let word = first_word(line);
    word.eq_ignore_ascii_case("BeginHeader") || by_event(word).is_some()
}

fn by_event(name: &str) -> Option<Meaning> {
    [("DiskRead", Op::Read), ("DiskWrite", Op::Write)]
        .into_iter()
        .find_map(|(event, op)| event.eq_ignore_ascii_case(name).then_some(Meaning::Request(op)))
}

fn open(
    lines: &[Line],
    options: &Options,
    interpretation: &mut Interpretation,
) -> Result<Box<dyn Parser>, Diagnostic> {
    let disk_line = lines.iter().find(|line| by_event(first_word(&line.text)).is_some());
    let splits =
        |delimiter: &Delimiter| disk_line.is_some_and(|line| delimiter.split(&line.text).len() > 3);
    interpretation
        .setup_warnings
        .extend(options.unused_warning(&["read_op", "write_op"], "an ETW trace"));
    let table = Table {
        delimiter: Delimiter::ALL.into_iter().find(splits).unwrap_or(Delimiter::COMMA),
        field_count: USUAL_COLUMNS.width()..=usize::MAX,
        columns: USUAL_COLUMNS,
        labels: Default::default(),
        scales: Scales::known(MICROSECOND, 1, 1).with_options(options, interpretation),
        ops: OpNames::new(by_event, &Options::default()),
    };
    interpretation.is_by_completion = true;
    Ok(Box::new(Etw {
        table,
        elapsed: Some(USUAL_ELAPSED),
        flush_columns: None,
        in_header: false,
        had_header: false,
    }))
}

struct Etw {
    table: Table,
    /// The column of the time from issue to completion.
    elapsed: Option<usize>,
    /// The columns of the disk and of that time in a flush, once the header has given them.
    flush_columns: Option<[usize; 2]>,
    in_header: bool,
    had_header: bool,
}

impl Parser for Etw {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let fields = self.table.delimiter.split(line);
        let event = fields.first().copied().unwrap_or("");
        let has_time = fields.get(1).is_some_and(|time| is_number(time));
        match by_event(event) {
            Some(_) if fields.get(1).is_some_and(|name| name.eq_ignore_ascii_case("TimeStamp")) => {
                self.learn_columns(&fields)?;
            }
            Some(_) => {
                let Some((row, _)) = self.table.row(line, sink)? else { return Ok(()) };
                let elapsed = self.elapsed.map_or(Some(&"0"), |column| fields.get(column));
                let elapsed =
                    elapsed.ok_or_else(|| LineError::short("the event has no ElapsedTime"))?;
                let elapsed_ns = number::time_ns(elapsed, self.table.scales.time.value, sink)?;
                sink.push(row.arrived_before(elapsed_ns)?)?;
            }
            None if event.eq_ignore_ascii_case("DiskFlush") => self.parse_flush(&fields, sink)?,
            None if event.eq_ignore_ascii_case("BeginHeader") => self.in_header = true,
            None if event.eq_ignore_ascii_case("EndHeader") => {
                (self.in_header, self.had_header) = (false, true)
            }
            None if self.in_header => {}
            // The lines about the machine that follow the header have no time.
            None if event.starts_with(char::is_alphabetic)
                && (has_time || self.had_header && sink.last_row_line == 0) =>
            {
                sink.notify(OTHER_EVENT);
            }
            None if fields.len() < 2 => return Err(LineError::short("not an event with a time")),
            None => return Err(LineError::new("not-an-event", "not an event with a time")),
        }
        Ok(())
    }
}

impl Etw {
    fn parse_flush(&mut self, fields: &[&str], sink: &mut Sink) -> Result<(), LineError> {
        let find = |name: &str| fields.iter().position(|it| it.eq_ignore_ascii_case(name));
        if find("TimeStamp").is_some() {
            self.flush_columns = find("DiskNum").zip(find("ElapsedTime")).map(Into::into);
            return Ok(());
        }
        let Some(columns) = self.flush_columns else {
            sink.notify(OTHER_EVENT);
            return Ok(());
        };
        let [Some(time), Some(disk), Some(elapsed)] =
            [1, columns[0], columns[1]].map(|it| fields.get(it))
        else {
            return Err(LineError::short("the flush lacks some of its fields"));
        };
        let unit_ns = self.table.scales.time.value;
        let (time_ns, disk) = (number::time_ns(time, unit_ns, sink)?, number::disk(disk)?);
        let row = Row { time_ns, offset_bytes: 0, size_bytes: 0, disk, op: Op::Flush };
        let elapsed_ns = number::time_ns(elapsed, unit_ns, sink)?;
        Ok(sink.push(row.arrived_before(elapsed_ns)?)?)
    }

    fn learn_columns(&mut self, names: &[&str]) -> Result<(), LineError> {
        let header = Header::new(names);
        let find = |wanted: &str| {
            let column = header.0.iter().position(|name| name.joined.eq_ignore_ascii_case(wanted));
            column.ok_or_else(|| {
                LineError::new(
                    "no-such-column",
                    format!("the header of disk events has no {wanted}"),
                )
            })
        };
        let disk = find("DiskNum").map_or(Disk::Absent, Disk::Number);
        let columns =
            Columns { offset: find("ByteOffset")?, size: find("IOSize")?, disk, ..USUAL_COLUMNS };
        self.elapsed = find("ElapsedTime").ok();
        self.table.columns = columns;
        self.table.field_count = columns.width()..=usize::MAX;
        Ok(())
    }
}
