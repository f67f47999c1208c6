//! One client: its requests in, and its replies out. Payloads pass between its socket and the store.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::PollFlags;

use crate::exports::Exports;
use crate::handshake::{Handshake, Next};
use crate::protocol::{Command, Kind, MAX_PAYLOAD_BYTES, NbdError, REQUEST_BYTES, simple_reply};
use crate::store::Store;
use crate::wire::{PIECE_BYTES, Wire};

/// With so many requests unanswered, or requests for so many bytes, a client is not read from.
const MAX_OPEN_REQUESTS: usize = 4096;
const MAX_OPEN_BYTES: u64 = 1 << 30;
/// No client means to send a longer payload, so its error does not wait for the last byte.
const MAX_AWAITED_BYTES: u32 = 2 * MAX_PAYLOAD_BYTES;

/// A request from its arrival until its reply has been sent.
#[derive(Debug, Clone, Copy)]
pub struct Exchange {
    pub command: Command,
    pub error: Option<NbdError>,
    /// In simulated time, once the drive has completed it.
    pub arrival_ns: u64,
    pub due_ns: u64,
    /// What it counts towards `MAX_OPEN_BYTES`.
    load_bytes: u32,
}

enum Phase {
    Handshake(Handshake),
    Request,
    /// A write, and how much of its payload has been taken.
    Payload(Exchange, u32),
    /// No more input is taken, and the open requests are still answered.
    Ended,
}

pub struct Connection {
    wire: Wire,
    phase: Phase,
    /// The hint of its export.
    pub hint: u8,
    /// The requests that `next_request` has returned and that are not yet answered, and their bytes.
    open_requests: usize,
    open_bytes: u64,
    /// Whether the last look at the input found no whole message.
    needs_input: bool,
    due: VecDeque<Exchange>,
    /// How much of its data the first of those has sent, if it is a read that has begun.
    sent_bytes: u32,
}

impl Connection {
    pub fn new(socket: OwnedFd) -> Connection {
        let mut wire = Wire::new(socket);
        Connection {
            phase: Phase::Handshake(Handshake::begin(&mut wire)),
            wire,
            hint: 0,
            open_requests: 0,
            open_bytes: 0,
            needs_input: true,
            due: VecDeque::new(),
            sent_bytes: 0,
        }
    }

    /// What it waits for from its socket.
    pub fn interest(&self) -> PollFlags {
        let mut interest = PollFlags::empty();
        interest.set(PollFlags::IN, self.needs_input && self.takes_input());
        interest.set(PollFlags::OUT, self.wire.has_unsent() || !self.due.is_empty());
        interest
    }

    /// Whether it may have a request that was held back, and now has room.
    pub fn has_backlog(&self) -> bool {
        !self.needs_input && self.takes_input()
    }

    fn takes_input(&self) -> bool {
        match self.phase {
            Phase::Handshake(_) => self.wire.room() > 0,
            Phase::Request => {
                self.open_requests < MAX_OPEN_REQUESTS && self.open_bytes < MAX_OPEN_BYTES
            }
            Phase::Payload(..) => true,
            Phase::Ended => false,
        }
    }

    /// Whether every request that has begun has its reply in the socket.
    pub fn is_at_rest(&self) -> bool {
        let is_receiving = matches!(self.phase, Phase::Payload(..));
        self.open_requests == 0 && !self.wire.has_unsent() && !is_receiving
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Ended) && self.is_at_rest()
    }

    pub fn receive(&mut self) {
        if self.interest().contains(PollFlags::IN) {
            self.wire.receive();
            self.needs_input = false;
        }
    }

    /// The next request that has arrived whole, which must later be given to `answer`. A write's data is
    /// in the store, unless it has an error. With a `refusal`, every valid request gets that error.
    pub fn next_request(
        &mut self,
        exports: &Exports,
        store: &mut Store,
        refusal: Option<NbdError>,
    ) -> Option<Exchange> {
        while self.has_backlog() {
            let step = match &mut self.phase {
                Phase::Handshake(handshake) => {
                    let is_closing = refusal == Some(NbdError::Shutdown);
                    handshake.step(&mut self.wire, exports, is_closing).map(|it| self.go_on(it))
                }
                &mut Phase::Payload(write, taken) => {
                    let error = write.error.or(refusal);
                    self.take_payload(Exchange { error, ..write }, taken, store)
                }
                Phase::Request | Phase::Ended => self.take_header(exports, refusal),
            };
            match step {
                Some(Some(exchange)) => {
                    self.open_requests += 1;
                    self.open_bytes += u64::from(exchange.load_bytes);
                    return Some(exchange);
                }
                Some(None) => {}
                None if self.wire.is_exhausted => self.phase = Phase::Ended,
                None => self.needs_input = true,
            }
        }
        None
    }

    fn go_on(&mut self, next: Next) -> Option<Exchange> {
        match next {
            Next::Option => {}
            Next::Transmission { hint } => (self.phase, self.hint) = (Phase::Request, hint),
            Next::Close => self.phase = Phase::Ended,
        }
        None
    }

    /// `None` if it needs more input, and otherwise the request if that is now whole.
    fn take_header(
        &mut self,
        exports: &Exports,
        refusal: Option<NbdError>,
    ) -> Option<Option<Exchange>> {
        let command = Command::decode(self.wire.received().first_chunk()?);
        self.wire.consume(REQUEST_BYTES as u64);
        // After a wrong magic number, nothing tells where the next request begins.
        let Some(command) = command.filter(|it| it.kind != Kind::Disconnect) else {
            self.phase = Phase::Ended;
            return Some(None);
        };
        let error = command.fault(exports.size_bytes).or(refusal);
        let load_bytes = if error.is_none() { command.length } else { 0 };
        let exchange = Exchange { command, error, arrival_ns: 0, due_ns: 0, load_bytes };
        match command.kind {
            Kind::Write if command.length <= MAX_AWAITED_BYTES => {
                self.phase = Phase::Payload(exchange, 0);
                return Some(None);
            }
            Kind::Write => self.wire.consume(command.length.into()),
            _ => {}
        }
        Some(Some(exchange))
    }

    /// The same for a write's payload. A write that fits one piece is stored whole or not at all.
    fn take_payload(
        &mut self,
        mut write: Exchange,
        taken: u32,
        store: &mut Store,
    ) -> Option<Option<Exchange>> {
        let Command { offset, length, .. } = write.command;
        let count = (length - taken).min(PIECE_BYTES as u32);
        let piece = self.wire.received().get(..count as usize)?;
        if write.error.is_none() {
            let written = store.write(offset + u64::from(taken), piece);
            write.error = written.err().map(|error| store.failed(error));
        }
        self.wire.consume(count.into());
        let is_whole = taken + count == length;
        self.phase = if is_whole { Phase::Request } else { Phase::Payload(write, taken + count) };
        Some(is_whole.then_some(write))
    }

    /// Queues a request's reply, which may now be sent.
    pub fn answer(&mut self, exchange: Exchange) {
        self.due.push_back(exchange);
    }

    /// Sends one buffer of replies at most. `sent` hears of each reply whose last byte is in it.
    pub fn send(&mut self, store: &mut Store, mut sent: impl FnMut(&Exchange)) {
        while self.wire.room() > 0
            && let Some(mut exchange) = self.due.pop_front()
        {
            if !self.wire.is_deaf {
                if !self.put_reply(&mut exchange, store) {
                    self.due.push_front(exchange);
                    continue;
                }
                sent(&exchange);
            }
            self.sent_bytes = 0;
            self.open_requests -= 1;
            self.open_bytes -= u64::from(exchange.load_bytes);
        }
        self.wire.send();
    }

    /// Adds a reply to the output, or as much of a read's as fits. Returns whether that was all.
    fn put_reply(&mut self, exchange: &mut Exchange, store: &mut Store) -> bool {
        let Command { kind, cookie, offset, length, .. } = exchange.command;
        let header = simple_reply(cookie, exchange.error);
        if kind != Kind::Read || exchange.error.is_some() {
            self.wire.put(&header);
            return true;
        }
        let header = if self.sent_bytes == 0 { &header[..] } else { &[] };
        let count = (length - self.sent_bytes).min(self.wire.room() as u32);
        let from = offset + u64::from(self.sent_bytes);
        match self.wire.put_with(header, count as usize, |data| store.read(from, data)) {
            Ok(()) => {
                self.sent_bytes += count;
                self.sent_bytes == length
            }
            Err(error) => {
                exchange.error = Some(store.failed(error));
                // A header that has promised data cannot be taken back, except by hanging up.
                if self.sent_bytes > 0 {
                    (self.wire.is_deaf, self.phase) = (true, Phase::Ended);
                }
                false
            }
        }
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wire.as_fd()
    }
}
