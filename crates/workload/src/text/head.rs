//! The first lines of a text, from which its format and units are told.

use std::borrow::Cow;

use flashlane_base::Diagnostic;

use super::chunks::{Chunk, Chunks};
use super::line::{self, Delimiter, MAX_BLANK_BYTES, MAX_LINE_BYTES};
use crate::Error;
use crate::source::{Bytes, read_error};
use crate::trace::Origin;

/// Guesses rest on at most this many lines.
pub const SAMPLE_LINES: usize = 4096;
const MAX_TITLE_LINES: usize = 64;

/// A line that is neither blank nor a comment.
pub struct Line {
    pub number: u64,
    pub text: String,
    at_byte: usize,
}

impl Line {
    /// A line that stands for a row of a data frame.
    pub fn of_frame(number: u64, text: String) -> Self {
        Self { number, text, at_byte: 0 }
    }
}

pub struct Head {
    /// Never empty.
    pub lines: Vec<Line>,
    pub comments: Vec<String>,
    chunk: Chunk,
    rest: Chunks,
}

impl Head {
    pub fn read(text: Bytes, origin: &Origin) -> Result<Self, Error> {
        let (chunk, rest) = (Chunk::default(), Chunks::new(text));
        let mut head = Self { lines: Vec::new(), comments: Vec::new(), chunk, rest };
        let mut blank_bytes = 0;
        while head.lines.is_empty() {
            if blank_bytes > MAX_BLANK_BYTES {
                return Err(origin.error(line::too_many_blanks()));
            }
            if !head.rest.next(&mut head.chunk).map_err(|e| read_error(origin.file(), &e))? {
                let problem = "holds no requests: it is empty, or all comments";
                return Err(origin.error(Diagnostic::new("no-requests", problem)));
            }
            blank_bytes += head.chunk.text().len();
            head.gather_lines(origin)?;
        }
        Ok(head)
    }

    fn gather_lines(&mut self, origin: &Origin) -> Result<(), Error> {
        let mut next_byte = 0;
        for (bytes, number) in self.chunk.text().split(|&b| b == b'\n').zip(self.chunk.first_line..)
        {
            let at_byte = next_byte;
            next_byte += bytes.len() + 1;
            if bytes.len() > MAX_LINE_BYTES {
                return Err(origin.error_at(number, line::too_long()));
            } else if bytes.is_empty() {
                continue;
            }
            let text: Cow<str> = String::from_utf8_lossy(bytes);
            match line::content(&text) {
                Some(text) => self.lines.push(Line { number, text: text.into(), at_byte }),
                None if self.comments.len() < MAX_TITLE_LINES => self.comments.push(text.into()),
                None => {}
            }
            if self.lines.len() == SAMPLE_LINES {
                break;
            }
        }
        Ok(())
    }

    /// How many lines of titles and headers come before the first that could be a row.
    pub fn title_count(&self, is_row: impl Fn(&str) -> bool) -> Option<usize> {
        let starts_data =
            |text| !is_column_numbers(text) && (is_row(text) || !line::is_prose(text));
        self.lines.iter().take(MAX_TITLE_LINES).position(|line| starts_data(&line.text))
    }

    /// The whole text, or somewhat more than `most_bytes` of it.
    pub fn into_bytes(mut self, most_bytes: usize, origin: &Origin) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![b'\n'; self.chunk.first_line as usize - 1];
        loop {
            bytes.extend(self.chunk.text());
            let mut more =
                || self.rest.next(&mut self.chunk).map_err(|e| read_error(origin.file(), &e));
            if bytes.len() > most_bytes || !more()? {
                return Ok(bytes);
            }
        }
    }

    /// The text from the first row on, and the lines that were passed over.
    pub fn into_body(mut self, title_count: usize) -> (Chunk, Chunks, Vec<Line>) {
        let first_row = &self.lines[title_count];
        self.chunk.skip_to(first_row.number, first_row.at_byte);
        self.lines.truncate(title_count);
        (self.chunk, self.rest, self.lines)
    }
}

/// `0,1,2,3,4`: the header that pandas gives a table without names.
fn is_column_numbers(text: &str) -> bool {
    Delimiter::ALL.iter().any(|delimiter| {
        let fields = delimiter.split(text);
        fields.len() >= 4 && fields.iter().zip(0..).all(|(field, index)| field.parse() == Ok(index))
    })
}
