//! The host's requests on their way through the layer.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use flashlane_base::store::Slab;
use flashlane_base::{Fault, Lpn, ensure, reached};
use flashlane_device::Device;
use flashlane_ftl::{GcMode, WorkId, ZoneLog};
use flashlane_host::Completion;
use flashlane_policy::report::Reporter;
use flashlane_workload::{NO_TENANT, Op, Request};

use super::cleaning::Cleaning;
use super::order::Order;
use super::writes::{Writer, Writes};
use crate::stack::{Below, HostId, Layer, Part, Payload, Token};

/// A request of the host that could not take effect at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub host: HostId,
    pub request: Request,
    /// Its place in the order of arrival.
    number: u64,
    /// For a write of parts of blocks: the reads of their old data that have not completed.
    old_reads: u32,
    /// Whether a write has all the data of its blocks.
    pub is_whole: bool,
    /// The layer's `stalled_ns` when it arrived.
    stalled_ns: u64,
}

/// What a command to the drive is for.
#[derive(Clone)]
pub(super) enum Purpose {
    /// The old data for a write of part of a block, which is this access.
    OldData(u32),
    /// The write of this number.
    Write(u64),
    /// Pages of a victim, from this block on.
    Cleaning(Lpn, Vec<WorkId>),
    /// The flush before the reset of the zone that starts here.
    Flush(Lpn, WorkId),
    Reset(WorkId),
}

impl Default for Purpose {
    fn default() -> Purpose {
        Purpose::OldData(0)
    }
}

#[derive(Clone)]
pub struct HostLayer {
    pub(super) log: ZoneLog,
    pub(super) order: Order<Access>,
    accesses: u64,
    /// The writes that have all their data, by number. The log takes the oldest first, or one that
    /// had waited for another would fall behind later ones, and the WAF would follow the queue's depth.
    whole: BinaryHeap<Reverse<(u64, u32)>>,
    /// The write that the log has taken, and its blocks that have no place yet.
    placing: (u32, Range<Lpn>),
    /// For how long in all such a write has waited for cleaning, until `counted_ns`.
    stalled_ns: u64,
    counted_ns: u64,
    pub(super) writes: Writes,
    pub(super) cleaning: Cleaning,
    purposes: Slab<Purpose>,
    pub(super) block_bytes: u64,
}

impl HostLayer {
    /// `drive` is the zoned drive below.
    pub fn new(log: ZoneLog, drive: &Device) -> HostLayer {
        HostLayer {
            log,
            order: Order::default(),
            accesses: 0,
            whole: BinaryHeap::new(),
            placing: Default::default(),
            stalled_ns: 0,
            counted_ns: 0,
            writes: Writes::default(),
            cleaning: Cleaning::new(drive),
            purposes: Slab::default(),
            block_bytes: drive.logical_page_bytes().into(),
        }
    }

    pub(super) fn blocks_of(&self, request: &Request) -> Range<Lpn> {
        let end_bytes = request.offset_bytes + request.size_bytes;
        Lpn(request.offset_bytes / self.block_bytes)..Lpn(end_bytes.div_ceil(self.block_bytes))
    }

    /// The blocks at a request's ends of which it covers only a part.
    fn partial_blocks(&self, request: &Request) -> impl Iterator<Item = Lpn> + use<> {
        let ends = [request.offset_bytes, request.offset_bytes + request.size_bytes];
        let [head, tail] = ends.map(|bytes| {
            (!bytes.is_multiple_of(self.block_bytes)).then(|| Lpn(bytes / self.block_bytes))
        });
        head.into_iter().chain(tail.filter(|_| tail != head))
    }

    /// The layer's own command for some whole blocks of the drive.
    pub(super) fn command(&self, op: Op, blocks: Range<Lpn>) -> Request {
        let offset_bytes = blocks.start.0 * self.block_bytes;
        let size_bytes = (blocks.end - blocks.start) * self.block_bytes;
        Request { op, offset_bytes, size_bytes, tenant: NO_TENANT, ..Request::default() }
    }

    /// A part whose completion comes back to the layer.
    pub(super) fn part(&mut self, request: Request, host: Option<HostId>, why: Purpose) -> Part {
        Part { member: 0, request, host, tag: Some(self.purposes.insert(why)) }
    }

    /// Begins an access that waits for no other.
    fn start(&mut self, id: u32, below: &mut Below) {
        let Access { host, request, .. } = *self.order.access(id);
        match request.op {
            Op::Write => return self.read_old_data(id, below),
            Op::Read => self.read(host, &request, false, below),
            _ => self.log.trim(self.blocks_of(&request)),
        }
        self.end(id, below);
    }

    /// An access has taken effect. What it waited for while cleaning held the log counts as GC.
    fn end(&mut self, id: u32, below: &mut Below) {
        let Access { host, stalled_ns, .. } = *self.order.access(id);
        self.order.remove(id);
        below.waited_for_gc(host, self.stalled_ns - stalled_ns);
        below.release(host);
    }

    fn count_stall(&mut self, now_ns: u64) {
        let since_ns = std::mem::replace(&mut self.counted_ns, now_ns);
        self.stalled_ns += if self.placing.1.is_empty() { 0 } else { now_ns - since_ns };
    }

    /// A zone is written in whole blocks, so a write of part of one reads the rest first.
    fn read_old_data(&mut self, id: u32, below: &mut Below) {
        let Access { host, request, .. } = *self.order.access(id);
        for lpn in self.partial_blocks(&request) {
            let Some(at) = self.log.locate(lpn) else { continue };
            reached("the host layer reads the rest of a block that is partly written");
            self.send_writes_to(at..at + 1, below);
            self.order.access(id).old_reads += 1;
            let read = Request { tenant: request.tenant, ..self.command(Op::Read, at..at + 1) };
            below.send(self.part(read, Some(host), Purpose::OldData(id)), Payload::NONE);
        }
        self.queue_if_whole(id);
    }

    fn queue_if_whole(&mut self, id: u32) {
        if let access @ Access { old_reads: 0, .. } = self.order.access(id) {
            access.is_whole = true;
            self.whole.push(Reverse((access.number, id)));
        }
    }

    /// Gathers the host's blocks that the log has placed since this was last called. The map still
    /// says where, as long as nothing else has been asked of the log.
    fn take_placed(&mut self, below: &mut Below) {
        while self.log.pop_placed() {
            let (id, Range { start: lpn, end }) = self.placing;
            self.placing.1.start = lpn + 1;
            let Access { host, request: Request { fua, tenant, .. }, .. } = *self.order.access(id);
            let at = self.log.locate(lpn).expect("a block that has been placed is mapped");
            let data = below.is_checked().then(|| below.written(host, lpn));
            self.gather(at, Some(Writer { host, fua, tenant }), data, below);
            if lpn + 1 == end {
                self.send_writes_of(|writer| writer.is_some(), below);
                self.end(id, below);
            }
        }
    }

    /// Goes on with the host's requests and with cleaning, until both wait for the drive.
    fn advance(&mut self, below: &mut Below) {
        self.count_stall(below.now_ns());
        loop {
            self.take_placed(below);
            if let Some(id) = self.order.pop_ready() {
                self.start(id, below);
            } else if self.placing.1.is_empty()
                && let Some(Reverse((_, id))) = self.whole.pop()
            {
                let request = self.order.access(id).request;
                self.placing = (id, self.blocks_of(&request));
                self.log.write(self.placing.1.clone(), request.hint);
            } else if !self.take_work(below) {
                return self.send_cleaning(below);
            }
        }
    }
}

impl Layer for HostLayer {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        if request.op == Op::Flush {
            let part = Part { member: 0, request: *request, host: Some(host), tag: None };
            return below.send(part, Payload::NONE);
        }
        if request.op == Op::Read && self.read_now(host, request, below) {
            return;
        }
        below.hold(host);
        self.count_stall(below.now_ns());
        self.accesses += 1;
        let access = Access {
            host,
            request: *request,
            number: self.accesses,
            old_reads: 0,
            is_whole: self.partial_blocks(request).next().is_none(),
            stalled_ns: self.stalled_ns,
        };
        self.order.push(self.blocks_of(request), access);
        self.advance(below);
    }

    fn part_done(&mut self, tag: u32, _: &Completion, data: Vec<Token>, below: &mut Below) {
        self.purposes.release(tag);
        match std::mem::take(&mut self.purposes[tag]) {
            Purpose::OldData(id) => {
                self.order.access(id).old_reads -= 1;
                self.queue_if_whole(id);
            }
            Purpose::Write(number) => self.writes.complete(number),
            Purpose::Cleaning(first, pages) => self.move_pages(first, &pages, &data, below),
            Purpose::Flush(zone, work) => self.send_reset(zone, work, below),
            Purpose::Reset(work) => self.log.end(work),
        }
        self.advance(below);
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        Some((0, self.log.locate(lpn)?))
    }

    fn is_collecting(&self) -> bool {
        self.log.ftl().is_collecting()
    }

    fn set_gc(&mut self, mode: GcMode, below: &mut Below) -> bool {
        self.log.set_gc(mode);
        self.advance(below);
        true
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        self.log.ftl_mut().reporters()
    }

    fn log(&self) -> Option<&ZoneLog> {
        Some(&self.log)
    }

    fn log_mut(&mut self) -> Option<&mut ZoneLog> {
        Some(&mut self.log)
    }

    fn audit(&self) -> Result<(), Fault> {
        let is_at_rest = self.order.is_empty() && self.purposes.is_empty();
        ensure(is_at_rest && self.writes.are_sent(), "the host layer has sent all that it placed")
    }
}
