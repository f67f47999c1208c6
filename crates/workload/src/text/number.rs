//! The numbers in a row, however they are spelt.

use flashlane_base::decimal::Decimal;
use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::{Diagnostic, Setting};

use super::line::{excerpt, is_grouped, is_number};
use crate::trace::{Notice, Sink};
use crate::wording::check_option;

const LOST_DIGITS: Notice = Notice::warning(
    "lost-digits",
    "a number in exponent form, like 1.82083E+11, has probably lost digits in a spreadsheet. It \
     is read as written; use the original file if you have it",
);

/// A time, to the nearest nanosecond.
pub fn time_ns(field: &str, unit_ns: u64, sink: &mut Sink) -> Result<u64, Diagnostic> {
    if let Some(ns) = super::calendar::time_ns(field) {
        return Ok(ns);
    }
    let time = parse(field, "time", sink)?.times(unit_ns).map(|time| time.value);
    time.ok_or_else(|| {
        let problem = format!("the time {} passes 2^64 ns", excerpt(field));
        check_option("number-too-large", problem, "time_unit")
    })
}

pub fn offset_bytes(field: &str, unit_bytes: u64, sink: &mut Sink) -> Result<u64, Diagnostic> {
    bytes(field, "offset", "offset_unit", unit_bytes, sink)
}

pub fn size_bytes(field: &str, unit_bytes: u64, sink: &mut Sink) -> Result<u64, Diagnostic> {
    bytes(field, "size", "size_unit", unit_bytes, sink)
}

fn bytes(
    field: &str,
    what: &str,
    unit_option: &'static str,
    unit_bytes: u64,
    sink: &mut Sink,
) -> Result<u64, Diagnostic> {
    let number = parse(field, what, sink)?;
    let product = number.times(unit_bytes).ok_or_else(|| {
        let problem = format!("the {what} {} passes 2^64 bytes", excerpt(field));
        check_option("number-too-large", problem, unit_option)
    })?;
    // 1,000 and 4.096 are thousands in one country and fractions in the next.
    let may_be_grouped = number.exponent == -3 && field.len() <= 7 && !field.starts_with('0');
    let splits_sector = unit_bytes == SECTOR_BYTES && !product.value.is_multiple_of(SECTOR_BYTES);
    if may_be_grouped || splits_sector || !product.is_exact {
        let problem = format!("the {what} {} is not a plain whole number", excerpt(field));
        return Err(Diagnostic::new("not-a-whole-number", problem).suggest(
            "save it without a fraction or thousands separators, or check {}",
            [Setting::named(unit_option)],
        ));
    }
    Ok(product.value)
}

/// A whole number that names something, such as a disk.
pub fn label(field: &str) -> Option<u32> {
    let number = Decimal::parse(field)?.times(1).filter(|number| number.is_exact)?;
    number.value.try_into().ok()
}

pub fn disk(field: &str) -> Result<u32, Diagnostic> {
    label(field).ok_or_else(|| {
        Diagnostic::new(
            "bad-disk",
            format!("the disk {} is not a number below 2^32", excerpt(field)),
        )
    })
}

fn parse(field: &str, what: &str, sink: &mut Sink) -> Result<Decimal, Diagnostic> {
    let hexadecimal = || {
        let digits = field.strip_prefix("0x").or_else(|| field.strip_prefix("0X"))?;
        Some(Decimal { digits: u64::from_str_radix(digits, 16).ok()?.into(), exponent: 0 })
    };
    let number = Decimal::parse(field).or_else(hexadecimal).ok_or_else(|| {
        let flawed =
            |code, flaw| Diagnostic::new(code, format!("the {what} {} {flaw}", excerpt(field)));
        match field {
            "" => Diagnostic::new("missing-number", format!("the {what} is missing")),
            _ if field.strip_prefix('-').is_some_and(is_number) => {
                flawed("negative-number", "is negative")
            }
            _ if is_grouped(field) => {
                flawed("thousands-separators", "has thousands separators").remedy("remove them")
            }
            _ => flawed("not-a-number", "is not a number"),
        }
    })?;
    if number.exponent > 0 && number.digits > 0 {
        sink.notify(LOST_DIGITS);
    }
    Ok(number)
}
