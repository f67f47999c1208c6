//! The first rows of a table, split by one delimiter.

use flashlane_base::decimal::Decimal;

use crate::text::Line;
use crate::text::line::{Delimiter, Fields};
use crate::trace::Clock;

/// A format is told from this many rows.
const PROBE_ROWS: usize = 32;

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub delimiter: Delimiter,
    pub comments: &'a [String],
    pub titles: &'a [Line],
    /// Never empty.
    pub lines: &'a [Line],
}

impl<'a> Sample<'a> {
    pub fn rows(self) -> impl Iterator<Item = Fields<'a>> {
        self.lines.iter().map(move |line| self.delimiter.split(&line.text))
    }

    /// The numbers in one column. What is not a number is left for the parser to refuse.
    pub fn numbers(self, column: usize) -> impl Iterator<Item = Decimal> {
        self.rows().filter_map(move |row| Decimal::parse(row.get(column)?))
    }

    /// The clock of a column of times in this unit, by the decimals that are written.
    pub fn clock(self, column: usize, unit_ns: u64) -> Clock {
        // A float that holds a whole number is printed with one decimal.
        let decimals = |time: Decimal| match time.exponent {
            -1 if time.digits.is_multiple_of(10) => 0,
            exponent => exponent.min(0).unsigned_abs(),
        };
        let most = self.numbers(column).map(decimals).max().unwrap_or(0);
        Clock::Recorded { last_digit_ns: (unit_ns / 10u64.saturating_pow(most)).max(1) }
    }

    /// The share of the first rows that pass `test`.
    pub fn share(self, test: impl Fn(&[&str]) -> bool) -> f64 {
        let passed = self.rows().take(PROBE_ROWS).filter(|row| test(row)).count();
        passed as f64 / self.lines.len().min(PROBE_ROWS) as f64
    }

    /// The same rows, split by the first delimiter that lets the most of them pass `test`.
    pub fn best_split(self, test: impl Fn(&[&str], Delimiter) -> bool) -> (Self, f64) {
        let score = |delimiter| {
            let sample = Self { delimiter, ..self };
            (sample, sample.share(|row| test(row, delimiter)))
        };
        let better =
            |best: (Self, f64), next: (Self, f64)| if next.1 > best.1 { next } else { best };
        Delimiter::ALL.into_iter().map(score).fold((self, 0.0), better)
    }

    /// The lines above the rows, split, the nearest first.
    pub fn headers(self) -> impl Iterator<Item = Fields<'a>> {
        let titles = self.titles.iter().rev().map(|line| line.text.as_str());
        let comments = self.comments.iter().map(|text| text.trim_start_matches(['\u{feff}', '#']));
        titles.chain(comments).map(move |text| self.delimiter.split(text))
    }
}
