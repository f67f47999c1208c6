//! Tests of fields, by which formats recognise their rows.

use flashlane_base::decimal::Decimal;

use crate::table::{MICROSECOND, MILLISECOND, SECOND, Sample};
use crate::text::line::is_number;

/// Whether the field is a number whose whole part is in `range`.
pub fn is_within(field: &str, range: std::ops::Range<u64>) -> bool {
    let number = Decimal::parse(field).and_then(|number| number.times(1));
    number.is_some_and(|number| range.contains(&number.value))
}

pub fn are_numbers(row: &[&str], columns: &[usize]) -> bool {
    columns.iter().all(|&column| is_number(row[column]))
}

pub fn is_r_or_w(field: &str) -> bool {
    matches!(field, "r" | "R" | "w" | "W")
}

/// The years 2001 to 2065, in which a Unix time has ten digits.
pub const UNIX_SECONDS: std::ops::Range<u64> = 1_000_000_000..3_000_000_000;

/// The unit in which this would be a Unix time of those years.
pub fn unix_unit_ns(time: u64) -> Option<u64> {
    let units = [SECOND, MILLISECOND, MICROSECOND, 1];
    units.into_iter().find(|unit_ns| UNIX_SECONDS.contains(&(time / (SECOND / unit_ns))))
}

/// The mean step of a column from one of the first rows to the next, if there are several.
pub fn mean_step(sample: Sample, column: usize) -> Option<f64> {
    let times: Vec<_> = sample.numbers(column).filter_map(|it| Some(it.times(1)?.value)).collect();
    let span = times.iter().max()? - times.iter().min()?;
    (times.len() > 1).then(|| span as f64 / (times.len() - 1) as f64)
}
