//! A client's socket, which never blocks, with a bounded buffer for each direction.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

/// The input holds any message, or piece of a payload, of this length.
pub const PIECE_BYTES: usize = 1 << 20;
const INPUT_BYTES: usize = 2 * PIECE_BYTES;
/// The output is full at this length, which is about what the socket takes at once.
const OUTPUT_BYTES: usize = 1 << 18;

pub struct Wire {
    socket: OwnedFd,
    input: Box<[u8]>,
    unread: Range<usize>,
    /// Bytes that were consumed before they arrived.
    to_skip: u64,
    /// It keeps its greatest length, so that no byte has to be cleared twice.
    output: Vec<u8>,
    unsent: Range<usize>,
    /// The client will send nothing more.
    pub is_exhausted: bool,
    /// The client will read nothing more.
    pub is_deaf: bool,
}

impl Wire {
    pub fn new(socket: OwnedFd) -> Wire {
        Wire {
            socket,
            input: vec![0; INPUT_BYTES].into(),
            unread: 0..0,
            to_skip: 0,
            output: Vec::new(),
            unsent: 0..0,
            is_exhausted: false,
            is_deaf: false,
        }
    }

    /// Takes what has arrived. Call it only when all whole messages have been consumed.
    pub fn receive(&mut self) {
        if self.unread.is_empty() || self.unread.start >= INPUT_BYTES - PIECE_BYTES {
            self.input.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        match recv(&self.socket, &mut self.input[self.unread.end..], RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok((0, _)) | Err(_) => self.is_exhausted = true,
            Ok((count, _)) => self.unread.end += count,
        }
        self.consume(0);
    }

    pub fn received(&self) -> &[u8] {
        &self.input[self.unread.clone()]
    }

    /// Drops so many bytes of the input, whether or not they have arrived.
    pub fn consume(&mut self, count: u64) {
        self.to_skip += count;
        let arrived = self.to_skip.min(self.unread.len() as u64);
        self.unread.start += arrived as usize;
        self.to_skip -= arrived;
    }

    /// The bytes that the output should still be given.
    pub fn room(&self) -> usize {
        OUTPUT_BYTES.saturating_sub(self.unsent.end)
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.space(bytes.len()).copy_from_slice(bytes);
        self.unsent.end += bytes.len();
    }

    /// Adds a header and the bytes that `fill` writes after it, or nothing if that fails.
    pub fn put_with(
        &mut self,
        header: &[u8],
        count: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (head, body) = self.space(header.len() + count).split_at_mut(header.len());
        head.copy_from_slice(header);
        fill(body)?;
        self.unsent.end += header.len() + count;
        Ok(())
    }

    fn space(&mut self, count: usize) -> &mut [u8] {
        let end = self.unsent.end + count;
        self.output.resize(self.output.len().max(end), 0);
        &mut self.output[self.unsent.end..end]
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Sends as much of the output as the socket takes.
    pub fn send(&mut self) {
        if !self.has_unsent() {
            return;
        }
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        match send(&self.socket, &self.output[self.unsent.clone()], flags) {
            Ok(count) => self.unsent.start += count,
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(_) => self.is_deaf = true,
        }
        if self.unsent.is_empty() || self.is_deaf {
            self.unsent = 0..0;
        }
    }
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
