//! Tencent Cloud Block Storage: `time,offset,size,op,volume`, in Unix seconds and sectors.
//!
//! A read is 0, the reverse of the five-column family, whose rows it resembles.

use flashlane_base::units::SECTOR_BYTES;

use super::fields::{UNIX_SECONDS, are_numbers, is_within};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, SECOND, Scales, zero_is_read};
use crate::text::line::Delimiter;

pub const FORMAT: Format = Format {
    name: "tencent",
    shape: Shape::Table(TableFormat {
        field_count: 5..=5,
        recognises: |row, delimiter| {
            let is_bit = |field| is_within(field, 0..2);
            is_within(row[0], UNIX_SECONDS)
                && are_numbers(row, &[1, 2, 4])
                && is_bit(row[3])
                && (delimiter == Delimiter::COMMA || !is_bit(row[4]))
        },
        columns: Columns { time: Some(0), op: 3, offset: 1, size: 2, disk: Disk::Number(4) },
        conventions: |_, _, _| {
            Ok((Scales::known(SECOND, SECTOR_BYTES, SECTOR_BYTES), zero_is_read))
        },
    }),
};
