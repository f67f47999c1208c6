//! Traces with one request to a row and a column for each of its parts, which most formats are.

mod choice;
mod clean;
pub mod header;
mod ops;
mod sample;
mod scale;

use std::ops::RangeInclusive;

use crate::formats::linux_device;
use crate::text::line::{Delimiter, Fields};
use crate::text::{Fault, Parser, number};
use crate::trace::{Row, Sink};
pub use choice::ColumnChoice;
pub use ops::{Meaning, OpNames, by_word, zero_is_read, zero_is_write};
pub use sample::Sample;
pub use scale::{MICROSECOND, MILLISECOND, SECOND, Scale, Scales, TICK};

/// Where a row has each part of a request, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Columns {
    pub time: Option<usize>,
    pub op: usize,
    pub offset: usize,
    pub size: usize,
    pub disk: Disk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disk {
    Absent,
    Number(usize),
    Linux { major: usize, minor: usize },
}

impl Columns {
    /// The fewest fields that a row can have.
    pub fn width(&self) -> usize {
        let disk = match self.disk {
            Disk::Absent => 0,
            Disk::Number(column) => column,
            Disk::Linux { major, minor } => major.max(minor),
        };
        1 + self.time.unwrap_or(0).max(self.op).max(self.offset).max(self.size).max(disk)
    }
}

/// The parser of every table.
#[derive(Clone)]
pub struct Table {
    pub delimiter: Delimiter,
    pub field_count: RangeInclusive<usize>,
    pub columns: Columns,
    pub scales: Scales,
    pub ops: OpNames,
}

impl Table {
    fn split<'a>(&self, line: &'a str) -> Result<Fields<'a>, Fault> {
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
            true => Fault::short(format!("{found} where a row needs {least}")),
            false => format!("{found} where a row has {most}").into(),
        })
    }

    /// Reads a row that is already split and is wide enough.
    pub fn parse_fields(&self, fields: &[&str], sink: &mut Sink) -> Result<(), String> {
        let Self { columns, scales, .. } = self;
        let time_ns = match columns.time {
            Some(column) => number::time_ns(fields[column], scales.time.value, sink)?,
            None => 0,
        };
        let offset_bytes =
            number::bytes(fields[columns.offset], "offset", scales.offset.value, sink)?;
        let size_bytes = number::bytes(fields[columns.size], "size", scales.size.value, sink)?;
        let disk = match columns.disk {
            Disk::Absent => 0,
            Disk::Number(column) => number::disk(fields[column])?,
            Disk::Linux { major, minor } => {
                linux_device(number::disk(fields[major])?, number::disk(fields[minor])?)
                    .ok_or("the major and minor numbers are not those of a device")?
            }
        };
        match self.ops.meaning(fields[columns.op])? {
            Meaning::Request(op) => {
                sink.push(Row { time_ns, offset_bytes, size_bytes, disk, op })?
            }
            Meaning::Skip(remark) => sink.remark(remark),
        }
        Ok(())
    }
}

impl Parser for Table {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), Fault> {
        Ok(self.parse_fields(&self.split(line)?, sink)?)
    }

    fn parse_clean_lines(&mut self, text: &[u8], at: usize, sink: &mut Sink) -> usize {
        clean::parse_lines(self, text, at, sink)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        Some(Box::new(self.clone()))
    }
}
