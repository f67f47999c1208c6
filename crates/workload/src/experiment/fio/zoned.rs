//! Puts the requests of one job on zones.

use std::sync::{Arc, Mutex, PoisonError};

use super::pointers::{Pointers, Reader};
use super::spec::{Spec, TRIM, Traffic};
use super::verify::Written;
use crate::zoning::ZoneHost;
use crate::{Op, Request};

pub struct Zoned {
    pub host: ZoneHost,
    pub pointers: Pointers,
    pub reader: Reader,
    pub capacity_bytes: u64,
    /// Whether the drive has no zones, and so hears of no resets.
    pub is_emulated: bool,
    /// Told of each zone that may be left open, if a later phase needs to know.
    pub left_open: Option<Arc<Mutex<Vec<u64>>>>,
    /// The last write, if it was given before it was due. No one may read it until then.
    pub early: Option<Request>,
}

impl Zoned {
    /// `read` has an offset that counts only capacity. `None` if there is nothing to read.
    pub fn read(&mut self, spec: &Spec, read: Request) -> Option<Request> {
        if spec.read_beyond_wp {
            self.host.read_anywhere(read);
            return self.host.take();
        }
        let (zone, within) =
            (read.offset_bytes / self.capacity_bytes, read.offset_bytes % self.capacity_bytes);
        let offset_bytes = self.reader.range.start + zone * self.reader.zone_bytes + within;
        self.pointers.place(Request { offset_bytes, ..read }, &self.reader)
    }

    /// Where a placed request ends, counting only capacity.
    pub fn end_of(&self, request: &Request) -> u64 {
        let (offset_bytes, zone_bytes) =
            (request.offset_bytes - self.reader.range.start, self.reader.zone_bytes);
        offset_bytes / zone_bytes * self.capacity_bytes
            + offset_bytes % zone_bytes
            + request.size_bytes
    }

    /// Makes a write or a trim into the requests that [`Zoned::take`] gives. `writes` counts the job's.
    pub fn change(&mut self, spec: &Spec, request: Request, writes: u64) {
        let host = &mut self.host;
        // The last request may never be submitted, so a zone that it fills still counts as open.
        let mut left_open =
            self.left_open.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(zones) = &mut left_open {
            zones.clear();
            zones.extend(host.open_zones());
        }
        let resets = spec.reset_frequency > 0.0
            && writes.is_multiple_of((1.0 / spec.reset_frequency) as u64)
            && host.written_share() >= spec.reset_threshold;
        if request.op == Op::Trim || resets {
            host.trim(request);
        }
        match request.op {
            Op::Write if spec.is_random => host.write(request),
            Op::Write => host.write_next(request),
            _ => {}
        }
        if let Some(zones) = &mut left_open {
            let opened: Vec<_> = host.open_zones().filter(|zone| !zones.contains(zone)).collect();
            zones.extend(opened);
        }
    }

    pub fn take(&mut self, spec: &Spec, now_ns: u64, written: &mut Written) -> Option<Request> {
        let zone_bytes = self.reader.zone_bytes;
        self.early.take().inspect(|write| self.pointers.follow(write, zone_bytes));
        while let Some(request) = self.host.take() {
            match request.op == Op::Write && request.arrival_ns > now_ns {
                true => self.early = Some(request),
                false => self.pointers.follow(&request, zone_bytes),
            }
            if request.op == Op::Write && spec.reads_back() {
                written.push(request.offset_bytes, request.size_bytes);
            }
            return Some(match request.op {
                Op::Reset if self.is_emulated && spec.traffic != Traffic::Only(TRIM) => continue,
                Op::Reset if self.is_emulated => {
                    Request { op: Op::Trim, size_bytes: self.capacity_bytes, ..request }
                }
                Op::Write if spec.appends && !self.is_emulated => {
                    let offset_bytes = request.offset_bytes / zone_bytes * zone_bytes;
                    Request { op: Op::Append, offset_bytes, ..request }
                }
                _ => request,
            });
        }
        None
    }
}
