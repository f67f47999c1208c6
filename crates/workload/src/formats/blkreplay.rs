//! blkreplay's loads: free text, and below a header `seconds ; sector ; sectors ; op ; ...`.

use flashlane_base::units::SECTOR_BYTES;

use super::format::{Format, Shape};
use super::rwbs;
use crate::Options;
use crate::table::{Columns, Disk, LabelColumns, OpNames, SECOND, Scales, Table, TableParser};
use crate::text::Parser;
use crate::text::line::Delimiter;
use crate::trace::Interpretation;

pub const FORMAT: Format = Format { name: "blkreplay", shape: Shape::Headed { is_header, open } };

fn is_header(names: &[&str]) -> bool {
    let starts_with = |wanted: [&str; 4]| {
        names.len() >= 4 && wanted.iter().zip(names).all(|(a, b)| a.eq_ignore_ascii_case(b))
    };
    ["start", "orig_start"].into_iter().any(|time| starts_with([time, "sector", "length", "op"]))
}

fn open(
    _: &[&str],
    delimiter: Delimiter,
    options: &Options,
    interpretation: &mut Interpretation,
) -> Box<dyn Parser> {
    Box::new(TableParser::new(Table {
        delimiter,
        field_count: 4..=6,
        columns: Columns { time: Some(0), op: 3, offset: 1, size: 2, disk: Disk::Absent },
        labels: LabelColumns { flush: Some(3), ..LabelColumns::default() },
        scales: Scales::known(SECOND, SECTOR_BYTES, SECTOR_BYTES)
            .with_options(options, interpretation),
        // Loads are made of blkparse's text, and keep most of its letters.
        ops: OpNames::new(rwbs::meaning, options),
    }))
}
