//! Cuts a stream of text into chunks of whole lines.

use std::io;

use memchr::{memchr_iter, memrchr};

use crate::source::{Bytes, fill};

/// Small enough to stay in a core's cache between being read and being parsed.
const CHUNK_BYTES: usize = 256 << 10;

/// A buffer that is filled again and again.
#[derive(Default)]
pub struct Chunk {
    buffer: Vec<u8>,
    range: std::ops::Range<usize>,
    pub first_line: u64,
}

impl Chunk {
    /// Whole lines. Only the last line of the input, or one past the limit, lacks its line feed.
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    /// Drops the text before `line`, which starts `at_byte` into it.
    pub fn skip_to(&mut self, line: u64, at_byte: usize) {
        self.first_line = line;
        self.range.start += at_byte;
    }
}

pub struct Chunks {
    text: Bytes,
    unfinished_line: Vec<u8>,
    next_line: u64,
    has_ended: bool,
}

impl Chunks {
    pub fn new(text: Bytes) -> Self {
        Self { text, unfinished_line: Vec::new(), next_line: 1, has_ended: false }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Fills `chunk`, or returns false at the end of the input.
    pub fn next(&mut self, chunk: &mut Chunk) -> io::Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        let buffer = &mut chunk.buffer;
        buffer.resize(CHUNK_BYTES, 0);
        let kept = self.unfinished_line.len();
        buffer[..kept].copy_from_slice(&self.unfinished_line);
        let filled = kept + fill(&mut self.text, &mut buffer[kept..])?;
        self.has_ended = filled < CHUNK_BYTES;
        let last_feed = memrchr(b'\n', &buffer[..filled]).filter(|_| !self.has_ended);
        let end = last_feed.map_or(filled, |at| at + 1);
        self.unfinished_line.clear();
        self.unfinished_line.extend(&buffer[end..filled]);
        chunk.range = 0..end;
        chunk.first_line = self.next_line;
        self.next_line += memchr_iter(b'\n', chunk.text()).count() as u64;
        Ok(end > 0)
    }
}
