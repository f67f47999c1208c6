//! SPC, as the UMass repository has it: `asu,sector,bytes,op,seconds`, then any other fields.

use flashlane_base::units::SECTOR_BYTES;

use super::fields::{are_numbers, is_r_or_w};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, SECOND, Scales, by_word};
use crate::text::number;

pub const FORMAT: Format = Format {
    name: "spc",
    shape: Shape::Table(TableFormat {
        field_count: 5..=usize::MAX,
        recognises: |row, _| {
            let has_seconds = row[4].contains(['.', ',']) || row[4] == "0";
            number::label(row[0]).is_some()
                && is_r_or_w(row[3])
                && are_numbers(row, &[0, 1, 2, 4])
                && has_seconds
        },
        columns: Columns { time: Some(4), op: 3, offset: 1, size: 2, disk: Disk::Number(0) },
        conventions: |_, _, _| Ok((Scales::known(SECOND, SECTOR_BYTES, 1), by_word)),
    }),
};
