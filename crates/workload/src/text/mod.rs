//! Reads a text trace: chunks of lines are parsed on every core and joined in order.
//!
//! An untidy file is read if its meaning is clear. Blank lines, comments after `#` or `//`, titles
//! and repeated headers are skipped. Prose after the last row, a cut last line and a spreadsheet's
//! `1.82083E+11` draw a warning. Any other bad row, a thousands separator or a line of over 64 KiB
//! is an error.

pub mod calendar;
mod chunks;
mod head;
mod join;
pub mod line;
pub mod name_cell;
pub mod number;
mod parsed_chunk;
mod parser;
mod threads;

pub use head::{Head, Line, SAMPLE_LINES};
pub use parser::{LineError, Parser, REPEATED_HEADER, bad_row, quote_line};
pub use threads::read;
