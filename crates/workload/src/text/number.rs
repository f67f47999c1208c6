//! The numbers in a row, however they are spelt.

use flashlane_base::decimal::Decimal;
use flashlane_base::units::SECTOR_BYTES;

use super::line::{excerpt, is_grouped, is_number};
use crate::trace::{Remark, Sink};

const LOST_DIGITS: Remark = Remark::Warning(
    "a number in exponent form, like 1.82083E+11, has probably lost digits in a spreadsheet. It \
     is read as written; use the original file if you have it",
);

/// A time, to the nearest nanosecond.
pub fn time_ns(field: &str, unit_ns: u64, sink: &mut Sink) -> Result<u64, String> {
    if let Some(ns) = super::calendar::time_ns(field) {
        return Ok(ns);
    }
    let time = parse(field, "time", sink)?.times(unit_ns).map(|time| time.value);
    time.ok_or_else(|| format!("the time {} passes 2^64 ns; check --time-unit", excerpt(field)))
}

/// An offset or a size, as `what` says.
pub fn bytes(field: &str, what: &str, unit_bytes: u64, sink: &mut Sink) -> Result<u64, String> {
    let number = parse(field, what, sink)?;
    let product = number.times(unit_bytes).ok_or_else(|| {
        format!("the {what} {} passes 2^64 bytes; check --{what}-unit", excerpt(field))
    })?;
    // 1,000 and 4.096 are thousands in one country and fractions in the next.
    let may_be_grouped = number.exponent == -3 && field.len() <= 7 && !field.starts_with('0');
    let splits_sector = unit_bytes == SECTOR_BYTES && !product.value.is_multiple_of(SECTOR_BYTES);
    if may_be_grouped || splits_sector || !product.is_exact {
        return Err(format!(
            "the {what} {} is not a plain whole number; save it without a fraction or thousands \
             separators, or check --{what}-unit",
            excerpt(field)
        ));
    }
    Ok(product.value)
}

/// A whole number that names something, such as a disk.
pub fn label(field: &str) -> Option<u32> {
    let number = Decimal::parse(field)?.times(1).filter(|number| number.is_exact)?;
    number.value.try_into().ok()
}

pub fn disk(field: &str) -> Result<u32, String> {
    label(field).ok_or_else(|| format!("the disk {} is not a number below 2^32", excerpt(field)))
}

fn parse(field: &str, what: &str, sink: &mut Sink) -> Result<Decimal, String> {
    let hexadecimal = || {
        let digits = field.strip_prefix("0x").or_else(|| field.strip_prefix("0X"))?;
        Some(Decimal { digits: u64::from_str_radix(digits, 16).ok()?.into(), exponent: 0 })
    };
    let number = Decimal::parse(field).or_else(hexadecimal).ok_or_else(|| {
        let flaw = match field {
            "" => return format!("the {what} is missing"),
            _ if field.strip_prefix('-').is_some_and(is_number) => "is negative",
            _ if is_grouped(field) => "has thousands separators; remove them",
            _ => "is not a number",
        };
        format!("the {what} {} {flaw}", excerpt(field))
    })?;
    if number.exponent > 0 && number.digits > 0 {
        sink.remark(LOST_DIGITS);
    }
    Ok(number)
}
