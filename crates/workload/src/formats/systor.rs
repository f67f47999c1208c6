//! SYSTOR '17: `Timestamp,Response,IOType,LUN,Offset,Size`, in Unix seconds and bytes.
//!
//! Rows with an empty `IOType` are left out, with a warning.

use super::fields::{UNIX_SECONDS, are_numbers, is_r_or_w, is_within};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, Meaning, SECOND, Scales, by_word};
use crate::trace::Notice;

const NO_REPLY: Notice = Notice::warning(
    "row-without-op",
    "a row with an empty IOType, for which no reply was captured, is neither a read nor a write \
     and was left out",
);

pub const FORMAT: Format = Format {
    name: "systor",
    shape: Shape::Table(TableFormat {
        field_count: 6..=6,
        recognises: |row, _| {
            is_within(row[0], UNIX_SECONDS)
                && (is_r_or_w(row[2]) || row[2].is_empty())
                && are_numbers(row, &[3, 4, 5])
        },
        columns: Columns { time: Some(0), op: 2, offset: 4, size: 5, disk: Disk::Number(3) },
        conventions: |_, _, _| Ok((Scales::known(SECOND, 1, 1), by_io_type)),
    }),
};

fn by_io_type(field: &str) -> Option<Meaning> {
    if field.is_empty() { Some(Meaning::Skip(NO_REPLY)) } else { by_word(field) }
}
