//! FIU: `time pid process sector sectors op major minor hash`, in nanoseconds.

use flashlane_base::units::SECTOR_BYTES;

use super::fields::{are_numbers, is_r_or_w};
use super::format::{Format, Shape, TableFormat};
use crate::table::{Columns, Disk, Scales, by_word};

pub const FORMAT: Format = Format {
    name: "fiu",
    shape: Shape::Table(TableFormat {
        // The homes set has a hash for each sector.
        field_count: 9..=usize::MAX,
        recognises: |row, _| is_r_or_w(row[5]) && are_numbers(row, &[0, 1, 3, 4, 6, 7]),
        columns: Columns {
            time: Some(0),
            op: 5,
            offset: 3,
            size: 4,
            disk: Disk::Linux { major: 6, minor: 7 },
        },
        conventions: |_, _, _| Ok((Scales::known(1, SECTOR_BYTES, SECTOR_BYTES), by_word)),
    }),
};
