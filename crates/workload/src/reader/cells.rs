//! A table that another library has decoded into typed columns.

use std::fmt;

use jiff::Timestamp;

use crate::Error;

/// The most that is read of a text cell, so that a row makes a line of modest length.
const MAX_TEXT_CHARACTERS: usize = 100;

pub struct Frame {
    pub column_names: Vec<String>,
    /// Asked for one at a time, so that the whole table need never be in memory.
    pub batches: Box<dyn Iterator<Item = Result<Box<dyn FrameBatch>, Error>> + Send>,
}

/// Some rows of a [`Frame`].
pub trait FrameBatch: Send {
    fn row_count(&self) -> usize;

    /// The memory that the rows take, in which progress is counted.
    fn size_bytes(&self) -> usize;

    fn cell(&self, row: usize, column: usize) -> Cell<'_>;
}

/// Displays as a field of a text table, whose rules it follows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Text(&'a str),
    /// A date, since 1970, or a duration. No unit of time applies to it.
    Nanoseconds(i128),
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Cell::Empty => Ok(()),
            Cell::Integer(number) => number.fmt(out),
            Cell::Float(number) => number.fmt(out),
            Cell::Boolean(truth) => truth.fmt(out),
            Cell::Nanoseconds(ns) => match Timestamp::from_nanosecond(ns) {
                Ok(time) => time.fmt(out),
                Err(_) => write!(out, "{ns} ns"),
            },
            Cell::Text(text) => {
                // These would end the field or the line, or start a comment.
                let plain = |c| if "\r\n\"#/".contains(c) { ' ' } else { c };
                let text: String = text.chars().take(MAX_TEXT_CHARACTERS).map(plain).collect();
                if text.contains(',') { write!(out, "\"{text}\"") } else { out.write_str(&text) }
            }
        }
    }
}
