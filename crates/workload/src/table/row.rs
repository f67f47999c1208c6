//! Reads one row of a table, however untidy.

use std::ops::RangeInclusive;

use flashlane_base::Diagnostic;

use super::{Columns, Disk, LabelColumns, Meaning, OpNames, Scales, stages};
use crate::Op;
use crate::request::linux_device;
use crate::text::line::{Delimiter, Fields, excerpt, is_number};
use crate::text::name_cell::name_in;
use crate::text::{LineError, number};
use crate::trace::{Action, Event, Labels, Notice, Row, Sink};

const FILE_EVENT: Notice =
    Notice::note("event-skipped", "an event without I/O, such as a file's creation, was skipped");

const CACHE_HIT: Notice =
    Notice::note("cache-hit-skipped", "a read that never reached the disk was skipped");

/// How to read the rows of one file.
#[derive(Clone)]
pub struct Table {
    pub delimiter: Delimiter,
    pub field_count: RangeInclusive<usize>,
    pub columns: Columns,
    pub labels: LabelColumns,
    pub scales: Scales,
    pub ops: OpNames,
}

impl Table {
    /// Names are numbered as they appear, so a table that has any is read by one thread.
    pub fn can_fork(&self) -> bool {
        self.labels.tenant.is_none() && !matches!(self.columns.disk, Disk::Name(_))
    }

    pub fn split<'a>(&self, line: &'a str) -> Result<Fields<'a>, LineError> {
        let mut fields = self.delimiter.split(line);
        if [self.columns.offset, self.columns.size]
            .iter()
            .any(|&it| fields.get(it).is_none_or(|it| it.is_empty()))
        {
            self.fill_in_size(&mut fields);
        }
        if self.field_count.contains(&fields.len()) {
            return Ok(fields);
        }
        if self.delimiter == Delimiter::TAB {
            // People who edit a file by hand mix tabs and spaces.
            let fields = Delimiter::BLANKS.split(line);
            if self.field_count.contains(&fields.len()) {
                return Ok(fields);
            }
        }
        let found = format!("{} field{}", fields.len(), if fields.len() == 1 { "" } else { "s" });
        let (least, most) = self.field_count.clone().into_inner();
        Err(match fields.len() < least {
            true => LineError::short(format!("{found} where a row needs {least}")),
            false => LineError::new("extra-fields", format!("{found} where a row has {most}")),
        })
    }

    /// A reset or a finish may leave its size out, and a flush its offset too.
    #[cold]
    fn fill_in_size(&self, fields: &mut Fields) {
        let meaning = fields.get(self.columns.op).map(|op| self.ops.meaning(op));
        let Columns { offset, size, .. } = self.columns;
        match meaning {
            Some(Ok(Meaning::FLUSH)) => fields.resize(fields.len().max(offset.max(size) + 1), ""),
            Some(Ok(Meaning::Request(Op::Reset | Op::Finish))) => {
                fields.resize(fields.len().max(size + 1), "");
                if fields[size].is_empty() {
                    fields[size] = "0";
                }
            }
            _ => {}
        }
    }

    #[cold]
    fn is_file_event(&self, line: &str) -> bool {
        let (fields, Columns { time, op, offset, size, .. }) =
            (self.delimiter.split(line), self.columns);
        let is_empty = |column: usize| fields.get(column).is_none_or(|it| it.is_empty());
        [op, offset, size].into_iter().all(is_empty)
            && time.and_then(|it| fields.get(it)).is_some_and(|it| is_number(it))
    }

    fn labels(&self, fields: &[&str], sink: &mut Sink) -> Result<Labels, LineError> {
        let cell = |column: usize| fields.get(column).copied().unwrap_or("");
        let hint = match self.labels.hint.map(cell) {
            None | Some("") => 0,
            Some(field) => {
                number::label(field).and_then(|it| it.try_into().ok()).ok_or_else(|| {
                    Diagnostic::new(
                        "bad-hint",
                        format!("the hint {} is not a number from 0 to 255", excerpt(field)),
                    )
                })?
            }
        };
        let tenant = match self.labels.tenant.map(cell) {
            None => 0,
            Some("") => return Err(LineError::short("the tenant is missing")),
            Some(name) if name.contains(char::is_control) => {
                return Err(LineError::new(
                    "bad-tenant-value",
                    "the tenant's name has a control character",
                ));
            }
            Some(name) => sink.tenant(&name_in(name))?,
        };
        let flush = self.labels.flush.filter(|&it| it != self.columns.op);
        let (fua, preflush) =
            (flag(fields, self.labels.fua, "fua")?, flag(fields, flush, "flush")?);
        Ok(Labels { hint, tenant, fua, preflush })
    }

    pub fn parse_line(&self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        if let Some(column) = self.labels.stage {
            return self.parse_event(line, column, sink);
        }
        let Some((row, labels)) = self.row(line, sink)? else { return Ok(()) };
        Ok(sink.push_labelled(row, labels)?)
    }

    fn parse_event(&self, line: &str, column: usize, sink: &mut Sink) -> Result<(), LineError> {
        let fields = self.delimiter.split(line);
        let field = fields.get(column).ok_or_else(|| LineError::short("the event is missing"))?;
        let Some(stage) = stages::stage(field) else {
            let problem = format!("{} is not an event of the block layer", excerpt(field));
            let is_known = stages::is_other_event(field);
            return if is_known { Ok(()) } else { Err(LineError::new("unknown-op", problem)) };
        };
        let Some((row, labels)) = self.row(line, sink)? else { return Ok(()) };
        let action = Action::of(row.op, row.offset_bytes, row.size_bytes);
        Ok(sink.push_event(Event {
            time_ns: row.time_ns,
            disk: row.disk,
            stage,
            action,
            labels,
        })?)
    }

    /// The request in a line, if it has one.
    pub fn row(&self, line: &str, sink: &mut Sink) -> Result<Option<(Row, Labels)>, LineError> {
        if self.labels.flush.is_some_and(|it| it != self.columns.op) && self.is_file_event(line) {
            sink.notify(FILE_EVENT);
            return Ok(None);
        }
        let fields = self.split(line)?;
        let Self { columns, scales, .. } = self;
        let time_ns = match columns.time {
            Some(column) => number::time_ns(fields[column], scales.time.value, sink)?,
            None => 0,
        };
        let meaning = self.ops.meaning(fields[columns.op]);
        let (offset_bytes, size_bytes) = match meaning {
            Ok(meaning) if !meaning.has_extent() => (0, 0),
            _ => (
                number::offset_bytes(fields[columns.offset], scales.offset.value, sink)?,
                number::size_bytes(fields[columns.size], scales.size.value, sink)?,
            ),
        };
        let disk = match columns.disk {
            Disk::Absent => 0,
            Disk::Number(column) => number::disk(fields[column])?,
            Disk::Name(column) => sink.disk(fields[column]),
            Disk::Linux { major, minor } => {
                linux_device(number::disk(fields[major])?, number::disk(fields[minor])?)
                    .ok_or_else(|| {
                        let problem = "the major and minor numbers are not those of a device";
                        LineError::new("bad-disk", problem)
                    })?
            }
        };
        let (op, of_op) = match meaning? {
            Meaning::Request(op) => (op, Labels::default()),
            Meaning::Labelled(op, labels) => (op, labels),
            Meaning::Skip(notice) => {
                sink.notify(notice);
                return Ok(None);
            }
        };
        let mut labels = self.labels(&fields, sink)?;
        let is_empty = size_bytes == 0 && op != Op::Flush;
        labels.fua |= of_op.fua;
        labels.preflush |=
            of_op.preflush || is_empty && op == Op::Write && self.labels.flush.is_some();
        let hit = self.labels.cache_hit.map(|it| fields.get(it).and_then(|it| number::label(it)));
        if hit == Some(Some(1)) {
            sink.notify(CACHE_HIT);
        } else if is_empty && !labels.preflush && (hit.is_some() || self.labels.flush.is_some()) {
            sink.notify(Notice::NO_DATA);
        } else {
            return Ok(Some((Row { time_ns, offset_bytes, size_bytes, disk, op }, labels)));
        }
        Ok(None)
    }
}

/// The truth of a cell. One that is missing or empty is false.
fn flag(fields: &[&str], column: Option<usize>, name: &str) -> Result<bool, LineError> {
    let Some(&field) = column.and_then(|it| fields.get(it)) else { return Ok(false) };
    let is_among = |words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(field));
    match number::label(field) {
        Some(bit @ 0..=1) => Ok(bit == 1),
        _ if is_among(&["true", "yes"]) => Ok(true),
        _ if is_among(&["", "false", "no"]) => Ok(false),
        _ => {
            let problem = format!("its {name}, {}, is not 0, 1, true or false", excerpt(field));
            Err(LineError::new("bad-flag", problem))
        }
    }
}
