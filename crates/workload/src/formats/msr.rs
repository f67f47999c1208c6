//! MSR Cambridge: `time,host,disk,type,offset,size,response`, in Windows ticks and bytes.

use super::fields::{are_numbers, is_within};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, Scales, TICK, by_word};

/// The years 1981 to 2076 as a Windows FILETIME.
pub const FILETIMES: std::ops::Range<u64> = 120_000_000_000_000_000..150_000_000_000_000_000;

pub const FORMAT: Format = Format {
    name: "msr",
    shape: Shape::Table(TableFormat {
        field_count: 7..=7,
        recognises: |row, _| is_read_or_write(row[3]) && are_numbers(row, &[0, 2, 4, 5]),
        columns: Columns { time: Some(0), op: 3, offset: 4, size: 5, disk: Disk::Number(2) },
        conventions: |_, _, _| Ok((Scales::known(TICK, 1, 1), by_word)),
    }),
};

/// The MSR traces as they often circulate, cut down to `time type offset size`.
pub const FOUR_COLUMN: Format = Format {
    name: "msr-4col",
    shape: Shape::Table(TableFormat {
        field_count: 4..=4,
        recognises: |row, _| {
            is_within(row[0], FILETIMES) && is_read_or_write(row[1]) && are_numbers(row, &[2, 3])
        },
        columns: Columns { time: Some(0), op: 1, offset: 2, size: 3, disk: Disk::Absent },
        conventions: |_, _, _| Ok((Scales::known(TICK, 1, 1), by_word)),
    }),
};

fn is_read_or_write(field: &str) -> bool {
    field.eq_ignore_ascii_case("read") || field.eq_ignore_ascii_case("write")
}
