//! Traces with one request to a row and a column for each of its parts, which most formats are.

mod choice;
mod columns;
mod digits;
mod fast_path;
pub mod header;
mod ops;
mod row;
mod sample;
mod scale;
pub mod stages;

pub use columns::{Columns, Disk, LabelColumns};
pub use fast_path::TableParser;
pub use ops::{Meaning, OpNames, by_word, zero_is_read, zero_is_write};
pub use row::Table;
pub use sample::Sample;
pub use scale::{MICROSECOND, MILLISECOND, SECOND, Scale, Scales, TICK};
