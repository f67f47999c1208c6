//! Reads a text trace: chunks of lines are parsed on every core and joined in order.

mod calendar;
mod chunks;
mod head;
pub mod line;
pub mod number;
mod stretch;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::monitor::Monitor;
use crate::source::read_error;
use crate::trace::{Builder, Sink};
use crate::{Error, Options};
pub use calendar::time_ns as calendar_time_ns;
use chunks::{Chunk, Chunks};
pub use head::{Head, Line, SAMPLE_LINES};
use stretch::{BadLine, Prose, Stretch};

/// Reading and decompressing are serial, so more threads than this would only wait.
const MAX_THREADS: usize = 8;
const MAX_SUMMARY_LINES: u64 = 10_000;
const MAX_BARREN_BYTES: usize = 8 << 20;
const TOO_BARREN: &str = "more than the limit of 8 MiB of blank lines and comments in a row";

/// Why a line is not a row.
pub struct Fault {
    why: String,
    is_short: bool,
}

impl Fault {
    /// The line ends too early, as the last line of a cut-off file does.
    pub fn short(why: impl Into<String>) -> Self {
        Self { why: why.into(), is_short: true }
    }
}

impl From<String> for Fault {
    fn from(why: String) -> Self {
        Self { why, is_short: false }
    }
}

/// Turns the lines of one format into rows.
pub trait Parser: Send {
    /// Reads any line that is not blank or a comment.
    fn parse_line(&mut self, line: &str, sink: &mut Sink) -> Result<(), Fault>;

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

/// Parses everything after the first `title_count` lines of the head into `builder`.
pub fn read(
    head: Head,
    title_count: usize,
    parser: Box<dyn Parser>,
    builder: &mut Builder,
    options: &Options,
    monitor: &Monitor,
) -> Result<(), Error> {
    let (first, chunks, titles) = head.into_body(title_count);
    // A limit counts rows in order, and one thread then reads no further than it must.
    let threads = match options.limit {
        None if !chunks.has_ended() => thread::available_parallelism().map_or(1, usize::from),
        _ => 1,
    };
    let name = builder.origin.name.clone();
    let input = Mutex::new(Input { first: Some(first), chunks, next_index: 0 });
    let output = Mutex::new(Output::new(builder));
    let work = |mut parser: Box<dyn Parser>| {
        let (mut chunk, mut sink) = (Chunk::default(), Sink::new(options));
        while !sink.is_full() && monitor.check().is_ok() {
            let Some((index, filled)) = lock(&input).next(&mut chunk) else { break };
            let stretch = filled
                .map(|()| Stretch::parse(&chunk, parser.as_mut(), &mut sink, &titles))
                .map_err(|error| read_error(&name, &error));
            if !lock(&output).accept(index, stretch) {
                // Also wakes a thread that is waiting on a pipe.
                monitor.stop();
            }
        }
    };
    thread::scope(|scope| {
        for parser in (1..threads.min(MAX_THREADS)).map_while(|_| parser.fork()) {
            scope.spawn(|| work(parser));
        }
        work(parser);
    });
    output.into_inner().unwrap_or_else(PoisonError::into_inner).finish()?;
    monitor.check()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Input {
    first: Option<Chunk>,
    chunks: Chunks,
    next_index: u64,
}

impl Input {
    fn next(&mut self, chunk: &mut Chunk) -> Option<(u64, std::io::Result<()>)> {
        let filled = match self.first.take() {
            Some(first) => {
                *chunk = first;
                Ok(())
            }
            None => self.chunks.next(chunk).map(|more| more.then_some(())).transpose()?,
        };
        self.next_index += 1;
        Some((self.next_index - 1, filled))
    }
}

/// Joins stretches in the order of the file, so that the error reported is the first.
struct Output<'a> {
    builder: &'a mut Builder,
    early: BTreeMap<u64, Result<Stretch, Error>>,
    next_index: u64,
    summary: Option<Prose>,
    barren_bytes: usize,
    error: Option<Error>,
}

impl<'a> Output<'a> {
    fn new(builder: &'a mut Builder) -> Self {
        let early = BTreeMap::new();
        Self { builder, early, next_index: 0, summary: None, barren_bytes: 0, error: None }
    }

    /// Returns whether reading should go on.
    fn accept(&mut self, index: u64, stretch: Result<Stretch, Error>) -> bool {
        self.early.insert(index, stretch);
        while self.error.is_none()
            && let Some(stretch) = self.early.remove(&self.next_index)
        {
            self.next_index += 1;
            self.error = stretch.and_then(|stretch| self.join(stretch)).err();
        }
        self.error.is_none()
    }

    fn join(&mut self, stretch: Stretch) -> Result<(), Error> {
        if let Some(Prose { first, lines }) = stretch.prose {
            self.summary.get_or_insert(Prose { first, lines: 0 }).lines += lines;
        }
        let is_no_summary = |prose: &&Prose| {
            stretch.last_row_line > Some(prose.first.number)
                || stretch.bad_line.is_some()
                || prose.lines > MAX_SUMMARY_LINES
        };
        let prose = self.summary.as_ref().filter(is_no_summary).map(|prose| &prose.first);
        if let Some(BadLine { number, why }) = prose.or(stretch.bad_line.as_ref()) {
            return Err(self.bad_line(*number, why));
        }
        self.barren_bytes = if stretch.barren_bytes == 0 { 0 } else { self.barren_bytes };
        self.barren_bytes += stretch.barren_bytes;
        if self.barren_bytes > MAX_BARREN_BYTES {
            return Err(self.builder.origin.error(TOO_BARREN));
        }
        self.builder.append(stretch.part)
    }

    fn bad_line(&self, number: u64, why: &str) -> Error {
        let format = self.builder.reading.format;
        let remedy = "Correct or remove it; if the format is wrong, set --format or --columns";
        self.builder.origin.error_at(number, format!("{why} (read as {format}). {remedy}"))
    }

    fn finish(self) -> Result<(), Error> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let Some(Prose { first, lines }) = &self.summary else { return Ok(()) };
        if self.builder.is_empty() || self.builder.origin.is_decoded_table() {
            return Err(self.bad_line(first.number, &first.why));
        }
        let text = match lines {
            1 => "this last line is not a request, and was skipped as a summary".to_owned(),
            _ => format!("the last {lines} lines are not requests, and were skipped as a summary"),
        };
        self.builder.reading.warnings.push(self.builder.origin.say_at(first.number, text));
        Ok(())
    }
}
