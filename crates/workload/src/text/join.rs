//! Joins parsed chunks in the order of the file, so that the error reported is the first.

use std::collections::BTreeMap;

use flashlane_base::{Diagnostic, Error};

use super::line::{MAX_BLANK_BYTES, too_many_blanks};
use super::parsed_chunk::{BadLine, ParsedChunk, TrailingText};
use super::parser::bad_row;
use crate::trace::Builder;

const MAX_SUMMARY_LINES: u64 = 10_000;

pub struct Output<'a> {
    builder: &'a mut Builder,
    early: BTreeMap<u64, Result<ParsedChunk, Error>>,
    next_index: u64,
    summary: Option<TrailingText>,
    blank_bytes: usize,
    error: Option<Error>,
}

impl<'a> Output<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        let early = BTreeMap::new();
        Self { builder, early, next_index: 0, summary: None, blank_bytes: 0, error: None }
    }

    /// Returns whether reading should go on.
    pub fn accept(&mut self, index: u64, parsed: Result<ParsedChunk, Error>) -> bool {
        self.early.insert(index, parsed);
        while self.error.is_none()
            && let Some(parsed) = self.early.remove(&self.next_index)
        {
            self.next_index += 1;
            self.error = parsed.and_then(|parsed| self.join(parsed)).err();
        }
        self.error.is_none()
    }

    pub fn is_full(&self) -> bool {
        self.builder.full_line().is_some()
    }

    fn join(&mut self, parsed: ParsedChunk) -> Result<(), Error> {
        self.builder.append(parsed.part)?;
        let last_line = self.builder.full_line().unwrap_or(u64::MAX);
        if let Some(TrailingText { first, lines }) = parsed.prose {
            self.summary.get_or_insert(TrailingText { first, lines: 0 }).lines += lines;
        }
        let is_no_summary = |prose: &&TrailingText| {
            parsed.last_row_line > Some(prose.first.number)
                || parsed.bad_line.is_some()
                || prose.lines > MAX_SUMMARY_LINES
        };
        let prose = self.summary.as_ref().filter(is_no_summary).map(|prose| &prose.first);
        if let Some(BadLine { number, why }) = prose.or(parsed.bad_line.as_ref())
            && *number < last_line
        {
            return Err(self.bad_line(*number, why));
        }
        self.blank_bytes = if parsed.blank_bytes == 0 { 0 } else { self.blank_bytes };
        self.blank_bytes += parsed.blank_bytes;
        if self.blank_bytes > MAX_BLANK_BYTES {
            return Err(self.builder.origin.error(too_many_blanks()));
        }
        self.summary.take_if(|prose| prose.first.number > last_line);
        Ok(())
    }

    fn bad_line(&self, number: u64, why: &Diagnostic) -> Error {
        self.builder
            .origin
            .error_at(number, bad_row(why.clone(), self.builder.interpretation.format))
    }

    pub fn finish(self) -> Result<(), Error> {
        if let Some(error) = self.error {
            return Err(error);
        }
        self.builder.end_events()?;
        let Some(TrailingText { first, lines }) = &self.summary else { return Ok(()) };
        if self.builder.is_empty() {
            return Err(self.bad_line(first.number, &first.why));
        }
        let text = match lines {
            1 => "this last line is not a request, and was skipped as a summary".to_owned(),
            _ => format!("the last {lines} lines are not requests, and were skipped as a summary"),
        };
        let place = self.builder.origin.place(first.number);
        self.builder
            .interpretation
            .warnings
            .push(Diagnostic::new("summary-skipped", text).at(place));
        Ok(())
    }
}
