//! The first rows of a table, split by one delimiter.

use flashlane_base::decimal::Decimal;

use crate::text::Line;
use crate::text::line::{Delimiter, Fields};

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
