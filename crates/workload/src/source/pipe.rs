//! Bytes from a thread of their own, so that waiting for a silent writer can be cancelled.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;

use crate::monitor::{Monitor, POLL_INTERVAL};

const PIECE_BYTES: usize = 1 << 16;
const PIECES_AHEAD: usize = 16;

type Piece = io::Result<Vec<u8>>;

pub struct Pipe {
    pieces: Receiver<Piece>,
    current: Cursor<Vec<u8>>,
    monitor: Arc<Monitor>,
}

impl Pipe {
    /// The bytes that `produce` writes, and then its error if it has one.
    pub fn new(
        produce: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
        monitor: &Arc<Monitor>,
    ) -> Self {
        let (sender, pieces) = mpsc::sync_channel(PIECES_AHEAD);
        thread::spawn(move || {
            if let Err(error) = produce(&mut PipeWriter(&sender)) {
                // Nobody is left to tell if the reader has gone.
                sender.send(Err(error)).ok();
            }
        });
        Self { pieces, current: Cursor::default(), monitor: monitor.clone() }
    }

    /// `open` runs on the thread too, as opening a named pipe waits for its writer.
    pub fn reading<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        monitor: &Arc<Monitor>,
    ) -> Self {
        let copy = |out: &mut dyn Write| {
            io::copy(&mut BufReader::with_capacity(PIECE_BYTES, open()?), out).map(drop)
        };
        Self::new(copy, monitor)
    }
}

struct PipeWriter<'a>(&'a SyncSender<Piece>);

impl Write for PipeWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Ok(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            self.monitor.check().map_err(io::Error::other)?;
            match self.pieces.recv_timeout(POLL_INTERVAL) {
                Ok(piece) => self.current = Cursor::new(piece?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::monitor::supervise;

    #[test]
    fn a_silent_writer_does_not_block_an_interrupt() {
        let (reader, _writer) = io::pipe().unwrap();
        let result = supervise(&mut |_, _| false, |monitor| {
            Ok(Pipe::reading(|| Ok(reader), monitor).read(&mut [0]).is_ok())
        });
        assert_eq!(result, Err(Error::Interrupted));
    }
}
