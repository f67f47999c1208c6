//! Traces with one request to a row and a column for each of its parts, which most formats are.

mod choice;
mod clean;
mod digits;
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
    pub fn into_parser(self) -> Box<dyn Parser> {
        Box::new(TableParser { table: self, fast_path: Default::default() })
    }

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

    pub fn parse_line(&self, line: &str, sink: &mut Sink) -> Result<(), Fault> {
        let fields = self.split(line)?;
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
                    .ok_or_else(|| {
                        "the major and minor numbers are not those of a device".to_owned()
                    })?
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

#[derive(Clone)]
struct TableParser {
    table: Table,
    fast_path: clean::FastPath,
}

impl Parser for TableParser {
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), Fault> {
        self.table.parse_line(line, sink)
    }

    fn parse_clean_lines(&mut self, text: &[u8], at: usize, sink: &mut Sink) -> usize {
        self.fast_path.parse_lines(&self.table, text, at, sink)
    }

    fn fork(&self) -> Option<Box<dyn Parser>> {
        Some(Box::new(self.clone()))
    }
}
