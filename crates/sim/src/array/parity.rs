//! RAID 5: each stripe has a chunk of parity, which is the exclusive or of its chunks of data.
//!
//! A write of a whole stripe reads nothing. Any other write reads the old data and the old parity,
//! and then writes both. A trim of whole stripes trims their parity too, as trimmed pages read as
//! zeros. A trim of part of a stripe updates the parity as a write of zeros would.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, ensure, reached};
use flashlane_host::Completion;
use flashlane_workload::{Op, Request};

use super::layout::{Layout, Piece, Stripe};
use super::locks::{Access, Locks, Step, overlap};
use crate::stack::{Below, HostId, Layer, Part, Payload, Token};

#[derive(Clone)]
pub struct Parity {
    layout: Layout,
    locks: Locks,
    /// Accesses that have got their locks, and have yet to be started.
    freed: Vec<u32>,
}

fn bytes_of(request: &Request) -> Range<u64> {
    request.offset_bytes..request.offset_bytes + request.size_bytes
}

fn over(bytes: Range<u64>, request: &Request) -> Request {
    Request { offset_bytes: bytes.start, size_bytes: bytes.end - bytes.start, ..*request }
}

fn on_drive(piece: Piece) -> Range<u64> {
    piece.offset_on_drive..piece.offset_on_drive + piece.bytes
}

impl Parity {
    pub fn new(layout: Layout) -> Parity {
        Parity { layout, locks: Locks::default(), freed: Vec::new() }
    }

    #[inline(always)]
    fn pages_of(&self, bytes: &Range<u64>) -> Range<u64> {
        bytes.start / self.layout.page_bytes..bytes.end.div_ceil(self.layout.page_bytes)
    }

    fn read(&mut self, host: HostId, request: &Request, below: &mut Below) {
        for (stripe, bytes) in self.layout.stripes(bytes_of(request)) {
            for piece in stripe.pieces(bytes) {
                let bytes = piece.offset..piece.offset + piece.bytes;
                let is_changing = |it: &Access| overlap(&it.pages, &self.pages_of(&bytes));
                if self.locks.any_change(stripe.number, is_changing) {
                    reached("a read that waits for a stripe lock");
                    self.lock(host, over(bytes, request), stripe, on_drive(piece), below);
                } else {
                    self.read_piece(host, request, piece, below);
                }
            }
        }
    }

    #[inline(always)]
    fn read_piece(&mut self, host: HostId, request: &Request, piece: Piece, below: &mut Below) {
        let request = over(on_drive(piece), request);
        let part = Part { member: piece.drive, request, host: Some(host), tag: None };
        below.send(part, Payload::Host(self.layout.page_at(piece.offset)));
    }

    /// Writes or trims some bytes, stripe by stripe.
    fn change(&mut self, host: HostId, request: &Request, below: &mut Below) {
        for (stripe, bytes) in self.layout.stripes(bytes_of(request)) {
            let first = stripe.piece(bytes.clone());
            let rest = bytes.start + first.bytes..bytes.end;
            let mut columns = on_drive(first);
            if !rest.is_empty() {
                let rest_columns =
                    stripe.start_on_drive..stripe.start_on_drive + rest.end - rest.start;
                // The end of one chunk and the start of the next may have no column in common.
                if self.pages_of(&rest_columns).end < self.pages_of(&columns).start {
                    self.lock(host, over(bytes.start..rest.start, request), stripe, columns, below);
                    self.lock(host, over(rest, request), stripe, rest_columns, below);
                    continue;
                }
                columns.start = stripe.start_on_drive;
            }
            self.lock(host, over(bytes, request), stripe, columns, below);
        }
    }

    /// A trim may cover the whole array, so each drive gets one for each run of whole stripes that
    /// nothing else is using. A drive keeps its requests in order, so that needs no lock.
    fn trim(&mut self, host: HostId, request: &Request, below: &mut Below) {
        let (layout, bytes) = (self.layout, bytes_of(request));
        let [first, last] = [bytes.start, bytes.end - 1].map(|it| layout.stripe_at(it));
        let start = if bytes.start == first.start { first.start } else { first.end() };
        let end = if bytes.end == last.end() { last.end() } else { last.start };
        if start >= end {
            return self.change(host, request, below);
        }
        let numbers = layout.stripe_at(start).number..layout.stripe_at(end - 1).number + 1;
        let locked = self.locks.locked_among(numbers).into_iter().map(|it| layout.stripe(it));
        let mut from = start;
        self.change(host, &over(bytes.start..start, request), below);
        for apart in locked.map(|it| it.start..it.end()).chain(std::iter::once(end..bytes.end)) {
            let run = layout.drive_bytes_before(from, 0)..layout.drive_bytes_before(apart.start, 0);
            if !run.is_empty() {
                self.send_to_all(host, over(run, request), below);
            }
            from = apart.end;
            self.change(host, &over(apart, request), below);
        }
    }

    fn send_to_all(&self, host: HostId, request: Request, below: &mut Below) {
        for member in 0..self.layout.drives {
            below.send(Part { member, request, host: Some(host), tag: None }, Payload::NONE);
        }
    }

    /// Makes an access, and starts it unless an earlier one conflicts with it.
    #[inline(always)]
    fn lock(
        &mut self,
        host: HostId,
        request: Request,
        stripe: Stripe,
        columns: Range<u64>,
        below: &mut Below,
    ) {
        let (pages, column_pages) = (self.pages_of(&bytes_of(&request)), self.pages_of(&columns));
        let access =
            Access { host, request, stripe, columns, column_pages, pages, ..Access::default() };
        below.hold(host);
        if let (id, true) = self.locks.add(access) {
            self.start(id, below);
        }
    }

    fn start(&mut self, id: u32, below: &mut Below) {
        let access = &mut self.locks[id];
        let Access { host, request, stripe, .. } = *access;
        if request.op == Op::Read {
            self.read_piece(host, &request, stripe.piece(bytes_of(&request)), below);
            return self.finish(id, below);
        }
        if below.is_checked() {
            access.sum = access.column_pages.clone().map(|_| 0).collect();
        }
        let is_write = u64::from(request.op == Op::Write);
        if request.size_bytes == stripe.data_bytes {
            below.counters.full_stripe_writes += is_write;
            return self.write(id, below);
        }
        below.counters.partial_stripe_writes += is_write;
        access.step = Step::ReadingOld;
        let mut read = |member, bytes| {
            let request = Request { op: Op::Read, hint: 0, fua: false, ..over(bytes, &request) };
            access.parts_left += 1;
            below.send(Part { member, request, host: Some(host), tag: Some(id) }, Payload::NONE);
        };
        stripe.pieces(bytes_of(&request)).for_each(|it| read(it.drive, on_drive(it)));
        read(stripe.parity, access.columns.clone());
    }

    /// Writes or trims the data, and writes the new parity.
    fn write(&mut self, id: u32, below: &mut Below) {
        let (layout, access) = (self.layout, &mut self.locks[id]);
        let Access { host, request, stripe, .. } = *access;
        let part = |member, request| Part { member, request, host: Some(host), tag: Some(id) };
        (access.step, access.parts_left) = (Step::Writing, 1);
        for piece in stripe.pieces(bytes_of(&request)) {
            let first = layout.page_at(piece.offset);
            if below.is_checked() && request.op == Op::Write {
                let lpns = first.0..(piece.offset + piece.bytes).div_ceil(layout.page_bytes);
                let data = lpns.map(|lpn| below.written(host, Lpn(lpn)));
                add_to_sum(access, layout.page_at(piece.offset_on_drive), data);
            }
            access.parts_left += 1;
            below.send(part(piece.drive, over(on_drive(piece), &request)), Payload::Host(first));
        }
        let op = if request.size_bytes == stripe.data_bytes { request.op } else { Op::Write };
        let parity = Request { op, ..over(access.columns.clone(), &request) };
        below.send(part(stripe.parity, parity), Payload::Own(std::mem::take(&mut access.sum)));
    }

    fn finish(&mut self, id: u32, below: &mut Below) {
        below.release(self.locks[id].host);
        self.locks.remove(id, &mut self.freed);
    }
}

/// Adds the pages of a drive, from `first` on, to the exclusive or of their columns.
fn add_to_sum(access: &mut Access, first: Lpn, data: impl IntoIterator<Item = Token>) {
    let sums = access.sum.iter_mut().skip((first.0 - access.column_pages.start) as usize);
    sums.zip(data).for_each(|(sum, token)| *sum ^= token);
}

impl Layer for Parity {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        match request.op {
            Op::Read => self.read(host, request, below),
            Op::Write => self.change(host, request, below),
            Op::Trim => self.trim(host, request, below),
            _ => self.send_to_all(host, *request, below),
        }
    }

    fn part_done(&mut self, id: u32, done: &Completion, data: Vec<Token>, below: &mut Below) {
        let access = &mut self.locks[id];
        if !data.is_empty() {
            add_to_sum(access, self.layout.page_at(done.offset_bytes), data);
        }
        access.parts_left -= 1;
        if access.parts_left > 0 {
            return;
        } else if access.step == Step::ReadingOld {
            return self.write(id, below);
        }
        self.finish(id, below);
        // A read that starts may free further accesses.
        let mut started = 0;
        while let Some(&id) = self.freed.get(started) {
            started += 1;
            self.start(id, below);
        }
        self.freed.clear();
    }

    fn owner(&self, member: usize, lpn: Lpn) -> Option<Lpn> {
        self.layout.owner(member, lpn)
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        Some(self.layout.locate(lpn))
    }

    fn audit(&self) -> Result<(), Fault> {
        ensure(self.locks.is_empty(), "no stripe is left locked")
    }
}
