//! What a format implements to have its lines read, and how a line is refused.

use flashlane_base::{Diagnostic, Setting};

use super::line::excerpt;
use crate::trace::{Notice, Sink};
use crate::wording::{end_sentence, followed_by};

pub const REPEATED_HEADER: Notice =
    Notice::note("repeated-header", "the header is repeated, and was skipped");

const MISSING_FIELDS: &str = "missing-fields";

/// Turns the lines of one format into rows.
pub trait Parser: Send {
    /// Reads any line that is not blank or a comment.
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), LineError>;

    /// A fast path: reads lines from byte `at` for as long as it can, exactly as `parse_line` would,
    /// counts them in `sink.line`, and returns the byte that it reached.
    fn parse_clean_lines(&mut self, _text: &[u8], at: usize, _sink: &mut Sink) -> usize {
        at
    }

    /// A parser for another thread, unless a line's meaning depends on the lines before it.
    fn fork(&self) -> Option<Box<dyn Parser>> {
        None
    }
}

/// Why a line is not a row.
pub struct LineError {
    pub why: Diagnostic,
}

impl LineError {
    pub fn new(code: &'static str, problem: impl Into<String>) -> Self {
        Diagnostic::new(code, problem).into()
    }

    /// The line ends too early, as the last line of a cut-off file does.
    pub fn short(problem: impl Into<String>) -> Self {
        Self::new(MISSING_FIELDS, problem)
    }

    pub fn is_short(&self) -> bool {
        self.why.code == MISSING_FIELDS
    }
}

impl From<Diagnostic> for LineError {
    fn from(why: Diagnostic) -> Self {
        Self { why }
    }
}

pub fn quote_line(why: Diagnostic, line: &str) -> Diagnostic {
    followed_by(why, &format!(". The line is {}", excerpt(line)))
}

/// The error for a line that could not be read as `format`.
pub fn bad_row(why: Diagnostic, format: &str) -> Diagnostic {
    end_sentence(followed_by(why, &format!(" (read as {format})"))).suggest(
        "Correct or remove it; if the format is wrong, set {} or {}",
        ["format", "columns"].map(Setting::named),
    )
}
