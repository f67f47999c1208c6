//! Hands out the chunks of a text to the threads that parse them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use super::chunks::{Chunk, Chunks};
use super::head::Head;
use super::join::Output;
use super::parsed_chunk::ParsedChunk;
use super::parser::Parser;
use crate::monitor::Monitor;
use crate::source::read_error;
use crate::trace::{Builder, Sink};
use crate::{Error, Options};

/// Reading and decompressing are serial, so more threads than this would only wait.
const MAX_THREADS: usize = 8;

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
    let file = builder.origin.file();
    let input = Mutex::new(Input { first: Some(first), chunks, next_index: 0 });
    let output = Mutex::new(Output::new(builder));
    let work = |mut parser: Box<dyn Parser>| {
        let (mut chunk, mut sink) = (Chunk::default(), Sink::new(options));
        while !sink.is_full() && !lock(&output).is_full() && monitor.check().is_ok() {
            let Some((index, filled)) = lock(&input).next(&mut chunk) else { break };
            let parsed = filled
                .map(|()| ParsedChunk::parse(&chunk, parser.as_mut(), &mut sink, &titles))
                .map_err(|error| read_error(file.clone(), &error));
            if !lock(&output).accept(index, parsed) {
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
