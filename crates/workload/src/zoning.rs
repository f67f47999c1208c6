//! Turns the requests of a generator or a fio job into ones that a zoned drive accepts.
//!
//! Sequential writes fill one zone after another. Any other write goes to the write pointer of the
//! zone that was drawn, or of an open zone if no more may be opened. A full zone is reset before it
//! is written again, and a trim becomes a reset.

use std::collections::VecDeque;
use std::ops::Range;

use crate::{Op, Request, Zones};

/// The host's view of some zones that no one else writes meanwhile.
///
/// It takes requests whose offsets count only the capacity of the zones, from the first, and gives
/// requests with the drive's addresses. A write goes to a write pointer, after a reset if the zone
/// is full. A trim resets its zone.
#[derive(Debug, Clone)]
pub struct ZoneHost {
    zones: Zones,
    first: u64,
    written_bytes: Vec<u64>,
    /// The zones that are partly written, as indices of `written_bytes`.
    open: Vec<usize>,
    last_written: Option<usize>,
    ready: VecDeque<Request>,
}

impl ZoneHost {
    /// It keeps at most `zones.max_open` of `own` open.
    pub fn new(zones: Zones, own: Range<u64>, is_full: impl Fn(u64) -> bool) -> Self {
        let written = |zone| if is_full(zone) { zones.capacity_bytes } else { 0 };
        Self {
            zones,
            first: own.start,
            written_bytes: own.map(written).collect(),
            open: Vec::new(),
            last_written: None,
            ready: VecDeque::new(),
        }
    }

    /// The next request for the drive, of those that were made of earlier ones.
    pub fn take(&mut self) -> Option<Request> {
        self.ready.pop_front()
    }

    pub fn peek(&self) -> Option<&Request> {
        self.ready.front()
    }

    pub fn open_zones(&self) -> impl Iterator<Item = u64> {
        self.open.iter().map(|&index| self.first + index as u64)
    }

    pub fn written_share(&self) -> f64 {
        let range_bytes = self.written_bytes.len() as u64 * self.zones.size_bytes;
        self.written_bytes.iter().sum::<u64>() as f64 / range_bytes as f64
    }

    /// The index of the zone that holds an offset, and the offset within it.
    fn locate(&self, offset_bytes: u64) -> (usize, u64) {
        let zone = offset_bytes / self.zones.capacity_bytes;
        (zone as usize % self.written_bytes.len(), offset_bytes % self.zones.capacity_bytes)
    }

    fn push(&mut self, request: Request, index: usize, within_bytes: u64) {
        let offset_bytes = (self.first + index as u64) * self.zones.size_bytes + within_bytes;
        self.ready.push_back(Request { offset_bytes, ..request });
    }

    /// Reads where asked, whatever has been written there.
    pub fn read_anywhere(&mut self, request: Request) {
        let (index, within_bytes) = self.locate(request.offset_bytes);
        self.read_below(request, index, within_bytes, self.zones.capacity_bytes);
    }

    /// Reads below a write pointer, if there is data to read: in the zone asked for, or else in the
    /// one written last.
    pub fn read(&mut self, request: Request) {
        let (asked, within_bytes) = self.locate(request.offset_bytes);
        let has_data = |&index: &usize| self.written_bytes[index] >= request.size_bytes.max(1);
        match [Some(asked), self.last_written].into_iter().flatten().find(has_data) {
            Some(index) => self.read_below(request, index, within_bytes, self.written_bytes[index]),
            None => self.read_anywhere(request),
        }
    }

    fn read_below(&mut self, request: Request, index: usize, within_bytes: u64, end_bytes: u64) {
        let size_bytes = request.size_bytes.clamp(1, end_bytes);
        let within_bytes = match within_bytes + size_bytes <= end_bytes {
            true => within_bytes,
            false if end_bytes == self.zones.capacity_bytes => end_bytes - size_bytes,
            false => within_bytes / size_bytes % (end_bytes / size_bytes) * size_bytes,
        };
        self.push(Request { size_bytes, ..request }, index, within_bytes);
    }

    /// Writes or appends in the zone asked for, or in an open one if no more may be opened.
    pub fn write(&mut self, request: Request) {
        let (asked, _) = self.locate(request.offset_bytes);
        let may_open = (self.open.len() as u64) < self.zones.max_open.max(1);
        let index = if may_open || self.is_open(asked) {
            asked
        } else {
            self.open[asked % self.open.len()]
        };
        self.write_in(index, request);
    }

    /// Goes on in the zone written last, and with what does not fit there in the next.
    pub fn write_next(&mut self, request: Request) {
        let mut size_bytes = request.size_bytes;
        while size_bytes > 0 {
            let index = match self.last_written {
                Some(last) if self.is_open(last) => last,
                Some(last) => (last + 1) % self.written_bytes.len(),
                None => self.locate(request.offset_bytes).0,
            };
            size_bytes -= self.write_in(index, Request { size_bytes, ..request });
        }
    }

    fn is_open(&self, index: usize) -> bool {
        (1..self.zones.capacity_bytes).contains(&self.written_bytes[index])
    }

    /// A write that would pass the zone's capacity is cut short there. Returns its size.
    fn write_in(&mut self, index: usize, request: Request) -> u64 {
        if self.written_bytes[index] == self.zones.capacity_bytes {
            self.reset_zone(index, request);
        }
        let pointer_bytes = self.written_bytes[index];
        let size_bytes = request.size_bytes.min(self.zones.capacity_bytes - pointer_bytes);
        if pointer_bytes == 0 {
            self.open.push(index);
        }
        self.written_bytes[index] += size_bytes;
        if !self.is_open(index) {
            self.open.retain(|&open| open != index);
        }
        self.last_written = Some(index);
        let within_bytes = if request.op == Op::Append { 0 } else { pointer_bytes };
        self.push(Request { size_bytes, ..request }, index, within_bytes);
        size_bytes
    }

    pub fn trim(&mut self, request: Request) {
        self.reset_zone(self.locate(request.offset_bytes).0, request);
    }

    fn reset_zone(&mut self, index: usize, Request { arrival_ns, .. }: Request) {
        self.written_bytes[index] = 0;
        self.open.retain(|&open| open != index);
        self.push(Request { arrival_ns, op: Op::Reset, ..Request::default() }, index, 0);
    }

    /// Empties every zone with one request, for a host that does not know what they hold.
    pub fn reset_all(&mut self) {
        let size_bytes = self.written_bytes.len() as u64 * self.zones.size_bytes;
        self.written_bytes.fill(0);
        self.open.clear();
        self.push(Request { size_bytes, op: Op::Reset, ..Request::default() }, 0, 0);
    }
}
