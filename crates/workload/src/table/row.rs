//! Reads one row of a table, however untidy.

use std::ops::RangeInclusive;

use super::{Columns, Disk, Meaning, OpNames, Scales};
use crate::request::linux_device;
use crate::text::line::{Delimiter, Fields};
use crate::text::{LineError, number};
use crate::trace::{Row, Sink};

/// How to read the rows of one file.
#[derive(Clone)]
pub struct Table {
    pub delimiter: Delimiter,
    pub field_count: RangeInclusive<usize>,
    pub columns: Columns,
    pub scales: Scales,
    pub ops: OpNames,
}

impl Table {
    fn split<'a>(&self, line: &'a str) -> Result<Fields<'a>, LineError> {
        let fields = self.delimiter.split(line);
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

    pub fn parse_line(&self, line: &str, sink: &mut Sink) -> Result<(), LineError> {
        let fields = self.split(line)?;
        let Self { columns, scales, .. } = self;
        let time_ns = match columns.time {
            Some(column) => number::time_ns(fields[column], scales.time.value, sink)?,
            None => 0,
        };
        let offset_bytes = number::offset_bytes(fields[columns.offset], scales.offset.value, sink)?;
        let size_bytes = number::size_bytes(fields[columns.size], scales.size.value, sink)?;
        let disk = match columns.disk {
            Disk::Absent => 0,
            Disk::Number(column) => number::disk(fields[column])?,
            Disk::Linux { major, minor } => {
                linux_device(number::disk(fields[major])?, number::disk(fields[minor])?)
                    .ok_or_else(|| {
                        let problem = "the major and minor numbers are not those of a device";
                        LineError::new("bad-disk", problem)
                    })?
            }
        };
        match self.ops.meaning(fields[columns.op])? {
            Meaning::Request(op) => {
                sink.push(Row { time_ns, offset_bytes, size_bytes, disk, op })?
            }
            Meaning::Skip(notice) => sink.notify(notice),
        }
        Ok(())
    }
}
