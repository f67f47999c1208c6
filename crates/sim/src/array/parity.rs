//! RAID 5: each stripe has a chunk of parity, which is the exclusive or of its chunks of data.
//!
//! A write of a whole stripe reads nothing. Any other write reads the old data and the old parity,
//! and then writes both. A trim of whole stripes trims their parity too, as trimmed pages read as
//! zeros. A trim of part of a stripe updates the parity as a write of zeros would.
//!
//! With `array.avoid_gc`, what would be read from a drive that collects is rebuilt from the others.

use std::ops::Range;

use flashlane_base::{Fault, Lpn, ensure, reached};
use flashlane_ftl::GcMode;
use flashlane_host::Completion;
use flashlane_workload::{Op, Request};

use super::layout::{Layout, Piece, Stripe, bytes_of, over};
use super::locks::{Access, Locks, Step, overlap};
use super::turns::Turns;
use crate::stack::{Below, HostId, Layer, Pages, Part, Payload, Token};

#[derive(Clone)]
pub struct Parity {
    layout: Layout,
    locks: Locks,
    /// Accesses that have got their locks, and have yet to be started.
    freed: Vec<u32>,
    /// With `array.avoid_gc`.
    turns: Option<Turns>,
}

impl Parity {
    pub fn new(layout: Layout, turns: Option<Turns>) -> Parity {
        Parity { layout, locks: Locks::default(), freed: Vec::new(), turns }
    }

    fn read(&mut self, host: HostId, request: &Request, below: &mut Below) {
        let layout = self.layout;
        for (stripe, piece) in layout.pieces(bytes_of(request)) {
            let bytes = piece.offset..piece.offset + piece.bytes;
            let is_changing = |it: &Access| overlap(&it.pages, &layout.pages_of(&bytes));
            let waits = self.locks.any_change(stripe.number, is_changing);
            if waits {
                reached("a read that waits for a stripe lock");
            }
            if waits || self.can_rebuild(stripe, piece, below) {
                self.lock(host, over(bytes, request), stripe, piece.on_drive(), below);
            } else {
                self.read_piece(host, request, piece, below);
            }
        }
    }

    /// Whether reads are to go round a drive, as it collects and no other does.
    #[inline(always)]
    fn avoids(&self, drive: usize, below: &mut Below) -> bool {
        self.turns.is_some()
            && below.is_collecting(drive)
            && (0..self.layout.drives).all(|other| other == drive || !below.is_collecting(other))
    }

    /// While a column is being changed, its data and its parity may not agree.
    #[inline(always)]
    fn can_rebuild(&self, stripe: Stripe, piece: Piece, below: &mut Below) -> bool {
        let is_changing =
            |it: &Access| overlap(&it.column_pages, &self.layout.pages_of(&piece.on_drive()));
        self.avoids(piece.drive, below) && !self.locks.any_change(stripe.number, is_changing)
    }

    #[inline(always)]
    fn read_piece(&mut self, host: HostId, request: &Request, piece: Piece, below: &mut Below) {
        let request = over(piece.on_drive(), request);
        let part = Part { member: piece.drive, request, host: Some(host), tag: None };
        below.send(part, Payload::Host(self.layout.page_at(piece.offset)));
    }

    /// Writes or trims some bytes, stripe by stripe.
    fn change(&mut self, host: HostId, request: &Request, below: &mut Below) {
        for (stripe, bytes) in self.layout.stripes(bytes_of(request)) {
            for (bytes, columns) in self.layout.updates(stripe, bytes) {
                self.lock(host, over(bytes, request), stripe, columns, below);
            }
        }
    }

    /// A trim may cover the whole array, so each drive gets one for each run of whole stripes that
    /// nothing else is using. A drive keeps its requests in order, so that needs no lock.
    fn trim(&mut self, host: HostId, request: &Request, below: &mut Below) {
        let (layout, bytes) = (self.layout, bytes_of(request));
        let Some(Range { start, end }) = layout.whole_stripes_in(&bytes) else {
            return self.change(host, request, below);
        };
        let numbers = layout.stripe_at(start).number..layout.stripe_at(end - 1).number + 1;
        let locked = self.locks.locked_among(numbers).into_iter().map(|it| layout.stripe(it));
        let mut from = start;
        self.change(host, &over(bytes.start..start, request), below);
        for apart in locked.map(|it| it.start..it.end()).chain(std::iter::once(end..bytes.end)) {
            let run = layout.on_every_drive(&(from..apart.start));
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
        let (pages, column_pages) =
            (self.layout.pages_of(&bytes_of(&request)), self.layout.pages_of(&columns));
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
        if below.is_checked() {
            access.sum = access.column_pages.clone().map(|_| 0).collect();
        }
        let is_write = u64::from(request.op == Op::Write);
        if request.op == Op::Read {
            let piece = stripe.piece(bytes_of(&request));
            if !self.can_rebuild(stripe, piece, below) {
                self.read_piece(host, &request, piece, below);
                return self.finish(id, below);
            }
            reached("a read that is rebuilt from parity");
            below.counters.redirected_reads += 1;
            self.locks[id].step = Step::Rebuilding;
            for other in (0..self.layout.drives).filter(|&it| it != piece.drive) {
                self.read_into_sum(id, other, piece.on_drive(), below);
            }
        } else if request.size_bytes == stripe.data_bytes {
            below.counters.full_stripe_writes += is_write;
            self.write(id, below);
        } else {
            below.counters.partial_stripe_writes += is_write;
            self.read_old(id, below);
        }
    }

    /// Reads the old data and the old parity.
    fn read_old(&mut self, id: u32, below: &mut Below) {
        let access = &mut self.locks[id];
        access.step = Step::ReadingOld;
        let (stripe, parity) = (access.stripe, (access.stripe.parity, access.columns.clone()));
        let data = stripe.pieces(bytes_of(&access.request)).map(|it| (it.drive, it.on_drive()));
        let old = data.chain([parity]);
        if self.turns.is_none() {
            return old.for_each(|(drive, bytes)| self.read_into_sum(id, drive, bytes, below));
        }
        let mut reads = Vec::from_iter(old);
        if let Some(place) = reads.iter().position(|it| self.avoids(it.0, below)) {
            // The other drives stand in for it. Bytes that are then wanted twice cancel out.
            reached("an update of parity that goes round a drive");
            let (avoided, bytes) = reads.remove(place);
            for other in (0..self.layout.drives).filter(|&it| it != avoided) {
                match reads.iter().position(|it| *it == (other, bytes.clone())) {
                    Some(twice) => _ = reads.remove(twice),
                    None => reads.push((other, bytes.clone())),
                }
            }
        }
        reads.into_iter().for_each(|(drive, bytes)| self.read_into_sum(id, drive, bytes, below));
    }

    #[inline(always)]
    fn read_into_sum(&mut self, id: u32, member: usize, bytes: Range<u64>, below: &mut Below) {
        let access = &mut self.locks[id];
        let request = Request { op: Op::Read, hint: 0, fua: false, ..over(bytes, &access.request) };
        access.parts_left += 1;
        below.send(Part { member, request, host: Some(access.host), tag: Some(id) }, Payload::NONE);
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
            below.send(part(piece.drive, over(piece.on_drive(), &request)), Payload::Host(first));
        }
        let op = if request.size_bytes == stripe.data_bytes { request.op } else { Op::Write };
        let parity = Request { op, ..over(access.columns.clone(), &request) };
        if let Some(turns) = self.turns.as_mut().filter(|_| op == Op::Write) {
            let data_bytes = if request.op == Op::Write { request.size_bytes } else { 0 };
            turns.note_write(data_bytes + parity.size_bytes);
        }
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
        self.turns.iter_mut().for_each(|turns| turns.update(below));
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
        } else if access.step == Step::Rebuilding {
            below.deliver(access.host, Lpn(access.pages.start), &access.sum);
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

    fn prefetch(&self, lpn: Lpn, op: Op, below: &Below) {
        let (drive, page) = self.layout.locate(lpn);
        below.prefetch(drive, page);
        if op == Op::Write {
            below.prefetch(self.layout.stripe_at(lpn.0 * self.layout.page_bytes).parity, page);
        }
    }

    fn watches_gc(&self) -> bool {
        self.turns.is_some()
    }

    fn set_gc(&mut self, mode: GcMode, below: &mut Below) -> bool {
        Turns::set_gc(&mut self.turns, mode, below)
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

    fn audit_data(&self, drives: &[Pages]) -> Result<(), Fault> {
        let agrees = |page| drives.iter().fold(0, |sum, drive| sum ^ drive.get(page)) == 0;
        let all_agree = drives.iter().flat_map(Pages::written).all(agrees);
        ensure(all_agree, "each page of parity agrees with its data")
    }
}
