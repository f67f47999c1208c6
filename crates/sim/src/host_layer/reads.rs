//! The host's reads, which go to the drive for all but the blocks that the host itself has.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_workload::{Op, Request};

use super::layer::{Access, HostLayer};
use crate::stack::{Below, HostId, Part, Payload};

/// Where a read finds a block.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Drive(Lpn),
    /// The data of a write that waits for room.
    Write(HostId),
    Nothing,
}

impl HostLayer {
    /// Serves a read that has just arrived, unless it needs a block whose data is not yet known.
    pub(super) fn read_now(&mut self, host: HostId, request: &Request, below: &mut Below) -> bool {
        let is_known = |it: &Access| match it.request.op {
            Op::Write => it.is_whole,
            op => op == Op::Trim,
        };
        let lpns = self.blocks_of(request);
        let can_read = self.order.lasts_in(&lpns).all(is_known);
        if can_read {
            self.read(host, request, !self.order.is_empty(), below);
        }
        can_read
    }

    /// Sends a read for each run of blocks that lie side by side on the drive. `is_last` says that
    /// the accesses which have yet to take effect came before it.
    pub(super) fn read(
        &mut self,
        host: HostId,
        request: &Request,
        is_last: bool,
        below: &mut Below,
    ) {
        let Range { start: mut first, end } = self.blocks_of(request);
        let mut next = self.source(first, is_last);
        while first < end {
            let (source, mut blocks) = (next, 1);
            while first + blocks < end {
                next = self.source(first + blocks, is_last);
                if !matches!(source, Source::Drive(at) if next == Source::Drive(at + blocks)) {
                    break;
                }
                blocks += 1;
            }
            match source {
                Source::Drive(at) => {
                    self.send_writes_to(at..at + blocks, below);
                    let request = self.part_of(request, first, at..at + blocks);
                    let part = Part { member: 0, request, host: Some(host), tag: None };
                    below.send(part, Payload::Host(first));
                }
                Source::Write(writer) => {
                    reached("the host layer serves a read from a write that waits");
                    below.deliver(host, first, &[below.written(writer, first)]);
                }
                Source::Nothing => {
                    below.counters.unwritten_pages += 1;
                    below.deliver(host, first, &[0]);
                }
            }
            first = first + blocks;
        }
    }

    fn source(&self, lpn: Lpn, is_last: bool) -> Source {
        match is_last.then(|| self.order.last_at(lpn)).flatten() {
            Some(access) if access.request.op == Op::Write => Source::Write(access.host),
            Some(_) => Source::Nothing,
            None => self.log.locate(lpn).map_or(Source::Nothing, Source::Drive),
        }
    }

    /// What a request wants of some blocks of the drive, which hold its blocks from `first` on.
    fn part_of(&self, request: &Request, first: Lpn, blocks: Range<Lpn>) -> Request {
        let Request { offset_bytes, size_bytes, .. } = self.command(Op::Read, blocks);
        let first_bytes = first.0 * self.block_bytes;
        let skipped_bytes = request.offset_bytes.saturating_sub(first_bytes);
        let wanted_bytes = request.offset_bytes + request.size_bytes - first_bytes;
        Request {
            offset_bytes: offset_bytes + skipped_bytes,
            size_bytes: wanted_bytes.min(size_bytes) - skipped_bytes,
            ..*request
        }
    }
}
