//! Tests of fields, by which formats recognise their rows.

use flashlane_base::decimal::Decimal;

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
