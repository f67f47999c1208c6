//! The kinds of value that fio's options take. A failure says what was expected.

use std::ops::RangeInclusive;

use super::arithmetic::evaluate;

pub type Parsed<T> = Result<T, String>;

/// An offset or an amount.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quantity {
    Bytes(u64),
    Percent(u64),
    Zones(u64),
}

impl Quantity {
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Bytes(0) | Self::Percent(0) | Self::Zones(0))
    }
}

/// What `k`, `kb` and `ki` stand for, by `kb_base`. `kib` is the other of 1,000 and 1,024.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kilo(pub u64);

impl Kilo {
    fn scale(self, suffix: &str) -> Option<u64> {
        let (prefix, rest) =
            suffix.split_at(usize::from(suffix.starts_with(['k', 'm', 'g', 't', 'p'])));
        let base = match rest {
            "" | "b" => self.0,
            "i" if !prefix.is_empty() => self.0,
            "ib" if !prefix.is_empty() => 2024 - self.0,
            _ => return None,
        };
        let power = ["", "k", "m", "g", "t", "p"].iter().position(|&known| known == prefix)?;
        Some(base.pow(power as u32))
    }

    pub fn int(self, text: &str) -> Parsed<u64> {
        scaled(text, &|suffix| self.scale(suffix))
            .ok_or_else(|| "a whole number, which may end in k, m, g or t".into())
    }

    pub fn int_in(self, text: &str, range: RangeInclusive<u64>) -> Parsed<u64> {
        let number = self.int(text).ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
    }

    pub fn quantity(self, text: &str) -> Parsed<Quantity> {
        // fio reads no further than the first `%`, and templates often leave two.
        let quantity = if let Some(percent) = text.strip_suffix('%') {
            self.int_in(percent.trim_end_matches('%'), 0..=100).map(Quantity::Percent)
        } else if let Some(zones) = text.strip_suffix(['z', 'Z']) {
            self.int(zones).map(Quantity::Zones)
        } else {
            self.int(text).map(Quantity::Bytes)
        };
        quantity
            .map_err(|_| "a size such as 4g, a share from 0% to 100%, or zones such as 8z".into())
    }
}

/// A whole number with a suffix, or arithmetic on such numbers.
fn scaled(text: &str, scale: &dyn Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    fn split(text: &str) -> (&str, &str) {
        text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len())
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok()?.checked_mul(scale("")?);
    } else if !text.starts_with('(') {
        let (digits, suffix) = split(&text);
        return digits.parse::<u64>().ok()?.checked_mul(scale(suffix)?);
    }
    // fio gives a bare operand no unit, so that times in parentheses are in microseconds.
    let value = evaluate(&text, &|operand| match split(operand) {
        (digits, "") => digits.parse().ok(),
        (digits, suffix) => Some(digits.parse::<f64>().ok()? * scale(suffix)? as f64),
    })?;
    (0.0..u64::MAX as f64).contains(&value).then_some(value as u64)
}

pub const SECOND_US: u64 = 1_000_000;

/// `bare_us` is the unit of a number that has none.
pub fn time_ns(text: &str, bare_us: u64) -> Parsed<u64> {
    const YEAR_US: u64 = 365 * 86_400 * SECOND_US;
    let is_spelt_out = text.to_ascii_lowercase().strip_suffix("sec").map(str::parse::<u64>);
    if matches!(is_spelt_out, Some(Ok(1..))) {
        return Err("a safe time: fio takes sec for microseconds, so write s".into());
    }
    let us = scaled(text, &|suffix| match suffix {
        "" => Some(bare_us),
        "us" | "usec" => Some(1),
        "ms" | "msec" => Some(1000),
        "s" | "sec" => Some(SECOND_US),
        "m" => Some(60 * SECOND_US),
        "h" => Some(3600 * SECOND_US),
        "d" => Some(86_400 * SECOND_US),
        _ => None,
    });
    let ns = us.filter(|&us| us <= 10 * YEAR_US).map(|us| us * 1000);
    ns.ok_or_else(|| "a time of up to ten years: a whole number, and us, ms, s, m, h or d".into())
}

/// An option without a value is on.
pub fn flag(text: &str) -> Parsed<bool> {
    match text {
        "" | "1" => Ok(true),
        "0" => Ok(false),
        _ => Err("0 or 1".into()),
    }
}

pub fn fraction(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or_else(|| "a number from 0 to 1".into())
}

pub fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let found = choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    let names = || choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ");
    found.ok_or_else(|| format!("one of {}", names()))
}

/// `1k-4k` or `1k:4k`, the lower first, or one value twice.
pub fn range(text: &str, read: impl Fn(&str) -> Parsed<u64>) -> Parsed<(u64, u64)> {
    let ends = text.split_once(['-', ':']).filter(|_| !text.starts_with('('));
    let (first, second) = ends.unwrap_or((text, text));
    let (first, second) = (read(first)?, read(second)?);
    Ok((first.min(second), first.max(second)))
}

/// Sets the values of reads, writes and trims. An empty one stays, and the last one carries on.
pub fn by_direction<T>(
    text: &str,
    values: &mut [T; 3],
    read: impl Fn(&str) -> Parsed<T>,
) -> Parsed<()> {
    let parts: Vec<_> = text.split(',').map(str::trim).collect();
    if parts.len() > 3 || text.is_empty() {
        return Err("one to three values, for reads, writes and trims".into());
    }
    for (index, value) in values.iter_mut().enumerate() {
        match parts[index.min(parts.len() - 1)] {
            "" => {}
            part => *value = read(part)?,
        }
    }
    Ok(())
}

/// Gives the percentages that were left blank equal whole parts of what the others leave of 100.
pub fn fill_percentages(given: &[Option<u64>]) -> Parsed<Vec<u64>> {
    let rest = 100_u64.checked_sub(given.iter().flatten().sum());
    let blanks = given.iter().filter(|percent| percent.is_none()).count() as u64;
    let rest = rest.ok_or("a list whose percentages add up to at most 100")?;
    Ok(given.iter().map(|percent| percent.unwrap_or_else(|| rest / blanks)).collect())
}

/// `None` for a blank, or for 0, which fio takes for one.
pub fn percentage(text: &str) -> Parsed<Option<u64>> {
    let percent = if text.trim().is_empty() { 0 } else { Kilo(1024).int_in(text, 0..=100)? };
    Ok((percent > 0).then_some(percent))
}
