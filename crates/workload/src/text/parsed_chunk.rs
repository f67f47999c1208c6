//! Parses one chunk of lines, and sorts the lines that are not rows into harmless and bad.

use flashlane_base::Diagnostic;
use memchr::memchr;

use super::chunks::Chunk;
use super::head::Line;
use super::line::{self, MAX_LINE_BYTES};
use super::parser::{Parser, REPEATED_HEADER, quote_line};
use crate::trace::{Notice, Part, Sink};

const CUT_OFF: Notice = Notice::warning("cut-off", "the last line is cut off, and was left out");
const MAYBE_CUT_OFF: Notice = Notice::warning(
    "maybe-cut-off",
    "the last line may be cut off: it has no line ending, and its time or size is out of place",
);
/// After this many lines in a row that the fast path declined, it is not tried again in the chunk.
const FAST_PATH_PATIENCE: u32 = 16;

pub struct BadLine {
    pub number: u64,
    pub why: Diagnostic,
}

/// Lines of prose after the rows: a summary if no row follows them, and an error if one does.
pub struct TrailingText {
    pub first: BadLine,
    pub lines: u64,
}

#[derive(Default)]
pub struct ParsedChunk {
    pub part: Part,
    /// The line of the last row, if there is one.
    pub last_row_line: Option<u64>,
    pub prose: Option<TrailingText>,
    pub bad_line: Option<BadLine>,
    /// The length of the chunk, if it held only blank lines and comments.
    pub blank_bytes: usize,
}

impl ParsedChunk {
    pub fn parse(chunk: &Chunk, parser: &mut dyn Parser, sink: &mut Sink, titles: &[Line]) -> Self {
        let text = chunk.text();
        let mut parsed = Self { blank_bytes: text.len(), ..Self::default() };
        let (mut at, mut declined) = (0, 0);
        sink.line = chunk.first_line - 1;
        while at < text.len() && !sink.is_full() && parsed.bad_line.is_none() {
            if declined < FAST_PATH_PATIENCE {
                let reached = parser.parse_clean_lines(text, at, sink);
                if reached > at {
                    (at, declined, parsed.blank_bytes) = (reached, 0, 0);
                    continue;
                }
            }
            let end = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
            sink.line += 1;
            if end > at {
                parsed.parse_line(&text[at..end], end < text.len(), parser, sink, titles);
            }
            (at, declined) = (end + 1, declined + 1);
        }
        parsed.last_row_line = Some(sink.last_row_line).filter(|&line| line >= chunk.first_line);
        parsed.part = sink.take_part();
        parsed
    }

    fn parse_line(
        &mut self,
        bytes: &[u8],
        is_ended: bool,
        parser: &mut dyn Parser,
        sink: &mut Sink,
        titles: &[Line],
    ) {
        if bytes.len() > MAX_LINE_BYTES {
            self.bad_line = Some(BadLine { number: sink.line, why: line::too_long() });
            return;
        }
        let text = String::from_utf8_lossy(bytes);
        let Some(text) = line::content(&text) else { return };
        self.blank_bytes = 0;
        let Err(error) = parser.parse_line(text, sink) else {
            if !is_ended && sink.line_looks_cut() {
                sink.notify(MAYBE_CUT_OFF);
            }
            return;
        };
        let (number, is_short, why) = (sink.line, error.is_short(), error.why);
        let bad_line = || BadLine { number, why: quote_line(why, text) };
        // With a number, a JSON object, or a task and its CPU.
        let starts_as_row = text.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '{')
            || text.contains(" [0");
        if titles.iter().any(|title| title.text == text) {
            sink.notify(REPEATED_HEADER);
        } else if !is_ended && is_short && (starts_as_row || !line::is_summary(text)) {
            sink.notify(CUT_OFF);
        } else if line::is_summary(text) {
            self.prose.get_or_insert_with(|| TrailingText { first: bad_line(), lines: 0 }).lines +=
                1;
        } else {
            self.bad_line = Some(bad_line());
        }
    }
}
