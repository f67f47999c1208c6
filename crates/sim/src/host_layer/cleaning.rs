//! Cleaning: the reads of a victim, the writes of its valid blocks, and its reset.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_device::Device;
use flashlane_ftl::{Work, WorkId};
use flashlane_workload::{Op, Request};

use super::layer::{HostLayer, Purpose};
use crate::stack::{Below, Payload, Token};

/// Work that goes on once all writes before this number have completed.
#[derive(Clone, Copy)]
struct AfterWrites {
    number: u64,
    work: WorkId,
    /// Where the zone starts, if the work is a reset.
    victim: Option<Lpn>,
}

#[derive(Clone)]
pub struct Cleaning {
    unsent_reads: VecDeque<(Range<Lpn>, WorkId)>,
    /// The reads in flight. They take at most half of the drive's slots, to leave the host some.
    reads: u32,
    most_reads: u32,
    after_writes: VecDeque<AfterWrites>,
    zone_blocks: u64,
    is_protected: bool,
}

impl Cleaning {
    pub fn new(drive: &Device) -> Cleaning {
        Cleaning {
            unsent_reads: VecDeque::new(),
            reads: 0,
            most_reads: drive.host.queue_depth.div_ceil(2),
            after_writes: VecDeque::new(),
            zone_blocks: drive.zones().map_or(0, |zones| zones.size),
            is_protected: drive.buffer.is_protected,
        }
    }
}

impl HostLayer {
    /// Takes one piece of the log's work a step further. Returns false if all of it has to wait.
    pub(super) fn take_work(&mut self, below: &mut Below) -> bool {
        if let Some((id, work)) = self.log.pop_work() {
            self.begin_work(id, work, below);
            return true;
        }
        let waiting = self.cleaning.after_writes.front();
        let Some(&AfterWrites { work, victim, .. }) =
            waiting.filter(|it| self.writes.have_completed_before(it.number))
        else {
            return false;
        };
        self.cleaning.after_writes.pop_front();
        match victim {
            None => self.log.end(work),
            Some(zone) if self.cleaning.is_protected => self.send_reset(zone, work, below),
            Some(zone) => {
                reached("the host layer flushes before it resets a zone");
                let flush = self.part(Request::flush(0), None, Purpose::Flush(zone, work));
                below.send(flush, Payload::NONE);
            }
        }
        true
    }

    fn begin_work(&mut self, id: WorkId, work: Work, below: &mut Below) {
        let victim = match work {
            Work::Read(blocks) => return self.cleaning.unsent_reads.push_back((blocks, id)),
            Work::Writes => None,
            Work::Reset(zone) => {
                self.send_writes_of(|_| true, below);
                Some(zone)
            }
        };
        let number = self.writes.next();
        self.cleaning.after_writes.push_back(AfterWrites { number, work: id, victim });
    }

    /// Sends the reads that may be in flight, with neighbours as one. With none in flight, no more
    /// moved blocks are to come, so those that have been gathered are sent.
    pub(super) fn send_cleaning(&mut self, below: &mut Below) {
        while self.cleaning.reads < self.cleaning.most_reads
            && let Some((mut blocks, page)) = self.cleaning.unsent_reads.pop_front()
        {
            let mut pages = vec![page];
            while let Some((next, page)) = self.cleaning.unsent_reads.front()
                && next.start == blocks.end
                && !self.log.ends_program_unit(Lpn(blocks.end.0 - 1))
            {
                blocks.end = next.end;
                pages.push(*page);
                self.cleaning.unsent_reads.pop_front();
            }
            let (first, read) = (blocks.start, self.command(Op::Read, blocks));
            self.cleaning.reads += 1;
            below.counters.cleaning_read_bytes += read.size_bytes;
            below.send(self.part(read, None, Purpose::Cleaning(first, pages)), Payload::NONE);
        }
        if self.cleaning.reads == 0 {
            self.send_writes_of(|writer| writer.is_none(), below);
        }
    }

    /// A read has brought the `data` of some pages of a victim, from its `first` block on.
    pub(super) fn move_pages(
        &mut self,
        first: Lpn,
        pages: &[WorkId],
        data: &[Token],
        below: &mut Below,
    ) {
        self.cleaning.reads -= 1;
        for &page in pages {
            for (from, to) in self.log.move_blocks(page) {
                self.gather(to, None, data.get((from - first) as usize).copied(), below);
            }
        }
        self.log.advance();
    }

    pub(super) fn send_reset(&mut self, zone: Lpn, work: WorkId, below: &mut Below) {
        let reset = self.command(Op::Reset, zone..Lpn(zone.0 + self.cleaning.zone_blocks));
        below.send(self.part(reset, None, Purpose::Reset(work)), Payload::NONE);
    }
}
