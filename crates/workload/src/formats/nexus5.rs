//! BIOtracer's Nexus 5 traces: `sector sectors bytes flags`, then four times in seconds.
//!
//! The first time, at which the request was made, is its arrival. An odd flag is a write.

use flashlane_base::units::SECTOR_BYTES;

use super::fields::are_numbers;
use super::format::{Format, Shape, TableFormat};
use crate::Op;
use crate::table::{Columns, Disk, Meaning, SECOND, Scales};
use crate::text::number::label;

pub const FORMAT: Format = format::<1>();
/// The files have two tabs between fields, which a spreadsheet saves as empty cells.
pub const WITH_EMPTY_CELLS: Format = format::<2>();

const fn format<const STEP: usize>() -> Format {
    let shape = Shape::Table(TableFormat {
        field_count: 7 * STEP + 1..=7 * STEP + 1,
        recognises: |row, _| {
            // The driver may pad either size with a sector.
            let sizes_agree = (label(row[STEP]).zip(label(row[2 * STEP])))
                .is_some_and(|(sectors, bytes)| sectors.abs_diff(bytes / SECTOR_BYTES as u32) <= 1);
            sizes_agree && are_numbers(row, &[0, 3, 4, 5, 6, 7].map(|column| column * STEP))
        },
        columns: Columns {
            time: Some(4 * STEP),
            op: 3 * STEP,
            offset: 0,
            size: 2 * STEP,
            disk: Disk::Absent,
        },
        conventions: |_, _, _| Ok((Scales::known(SECOND, SECTOR_BYTES, 1), by_flags)),
    });
    Format { name: "nexus5", shape }
}

fn by_flags(field: &str) -> Option<Meaning> {
    Some(Meaning::Request(if label(field)? & 1 == 1 { Op::Write } else { Op::Read }))
}
