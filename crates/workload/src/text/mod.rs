//! Reads a text trace: chunks of lines are parsed on every core and joined in order.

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
