//! Alibaba's block traces of 2020: `device,op,offset,length,time`, in bytes and Unix microseconds.

use super::fields::{UNIX_SECONDS, are_numbers, is_r_or_w, is_within};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, MICROSECOND, Scales, by_word};

pub const FORMAT: Format = Format {
    name: "alibaba",
    shape: Shape::Table(TableFormat {
        field_count: 5..=5,
        recognises: |row, _| {
            let unix_us = UNIX_SECONDS.start * 1_000_000..UNIX_SECONDS.end * 1_000_000;
            is_r_or_w(row[1]) && are_numbers(row, &[0, 2, 3]) && is_within(row[4], unix_us)
        },
        columns: Columns { time: Some(4), op: 1, offset: 2, size: 3, disk: Disk::Number(0) },
        conventions: |_, _, _| Ok((Scales::known(MICROSECOND, 1, 1), by_word)),
    }),
};
