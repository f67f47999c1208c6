//! The write buffer's slots. A write completes once it has one, and a slot is free again when its
//! page's program has ended.
//!
//! An eager buffer is a queue: a page leaves for flash as soon as it has a slot, and a rewrite
//! takes a new one. A write-back buffer keeps pages until its policy evicts them.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_flash::{Ended, HostWrite, Outcome, Tag, Wait};
use flashlane_policy::cache::CachePolicy;

use super::lines::{Extent, LINE_PAGES};
use super::pool::Pool;
use super::state::{Backend, Cache};
use super::syncs::Syncs;
use crate::command::Waiter;

#[derive(Clone)]
pub struct Buffer {
    /// Pages that it never holds: their writes go straight to flash.
    pub bypassed: Vec<Range<Lpn>>,
    /// Those of an eager buffer. A write-back buffer counts its own.
    slots: u64,
    free_slots: u64,
    /// How many more pages an eager buffer may take before the FTL maps some. For a write-back
    /// buffer it stays at the limit.
    pub(crate) overdraft_left: u64,
    /// In an eager buffer, the writes without a slot, in order, each with its line and when it came.
    waiting: VecDeque<(HostWrite, u32, u64)>,
    pub(crate) write_back: Option<Box<Pool>>,
}

#[inline(always)]
pub(super) fn flush_tag(line: u32, lpn: Lpn, epoch: u32) -> Tag {
    Waiter::Flush { line, page: (lpn.0 % LINE_PAGES) as u32, epoch }.tag()
}

impl Buffer {
    pub fn eager(slots: u64) -> Buffer {
        let (bypassed, waiting) = Default::default();
        Buffer {
            bypassed,
            slots,
            free_slots: slots,
            overdraft_left: u64::MAX / 2,
            waiting,
            write_back: None,
        }
    }

    /// Makes an unused buffer a write-back one, in whose `slots` the policy keeps up to `capacity` pages.
    pub fn keep_pages(&mut self, slots: u64, capacity: u64, policy: Box<dyn CachePolicy>) {
        self.write_back = Some(Box::new(Pool::new(slots, capacity, policy)));
    }

    /// The pages in an eager buffer. In a write-back one, the dirty pages and any that gather into
    /// program units.
    pub fn dirty_pages(&self) -> u64 {
        match &self.write_back {
            None => self.slots - self.free_slots,
            Some(pool) if pool.gathering_slots() == 0 => pool.dirty,
            Some(pool) => pool.dirty + pool.flushing,
        }
    }

    #[inline(always)]
    pub(crate) fn is_bypassed(&self, lpn: Lpn) -> bool {
        self.bypassed.iter().any(|pages| pages.contains(&lpn))
    }

    #[inline(always)]
    fn room(&self) -> u64 {
        self.free_slots.min(self.overdraft_left)
    }

    /// Gives free slots to the first pages of a write, and returns the rest of it.
    #[inline(always)]
    fn accept(
        &mut self,
        write: HostWrite,
        line: u32,
        syncs: &mut Syncs,
        below: &mut Backend,
    ) -> Option<HostWrite> {
        let pages = self.room().min(write.pages.into()) as u32;
        self.free_slots -= u64::from(pages);
        self.overdraft_left -= u64::from(pages);
        below.commands.end_pages(write.tag, pages, false, &mut below.flash);
        let flush =
            HostWrite { pages, tag: flush_tag(line, write.lpn, syncs.hand_over(pages)), ..write };
        below.ftl.write(&[flush], &mut below.flash);
        (pages < write.pages).then(|| write.skip(pages))
    }

    /// The FTL has mapped so many pages, which lets in the writes that waited only for GC's credit.
    #[inline(always)]
    fn repay(&mut self, pages: u32, syncs: &mut Syncs, below: &mut Backend) {
        let was_overdrawn = self.overdraft_left == 0;
        self.overdraft_left += u64::from(pages);
        if was_overdrawn {
            self.accept_paced(syncs, below);
        }
    }

    #[inline(never)]
    fn accept_paced(&mut self, syncs: &mut Syncs, below: &mut Backend) {
        while self.room() > 0
            && let Some((write, line, since_ns)) = self.waiting.pop_front()
        {
            below.flash.waited(write.tag, since_ns, Wait::Background);
            if let Some(rest) = self.accept(write, line, syncs, below) {
                self.waiting.push_front((rest, line, since_ns));
            }
        }
    }
}

impl Cache {
    #[inline(always)]
    pub(super) fn count_reads(&mut self, pages: u32, hits: u32) {
        self.counters.reads += u64::from(pages);
        self.counters.read_hits += u64::from(hits);
    }

    /// Takes a write whose pages the cache has begun to hold.
    #[inline(always)]
    pub(super) fn buffer_write(&mut self, write: HostWrite, line: u32, below: &mut Backend) {
        let Some(buffer) = &mut self.buffer else { return };
        self.counters.writes += u64::from(write.pages);
        if buffer.write_back.is_some() {
            return write.page_by_page().for_each(|write| self.write_back(write, line, below));
        }
        let rest = if buffer.room() > 0 {
            buffer.accept(write, line, &mut self.syncs, below)
        } else {
            Some(write)
        };
        if let Some(rest) = rest {
            buffer.waiting.push_back((rest, line, below.flash.now_ns()));
        }
    }

    /// The FTL has taken over pages that the buffer flushed.
    #[inline(always)]
    pub(crate) fn flush_ended(
        &mut self,
        line: u32,
        page: u32,
        epoch: u32,
        ended: Ended,
        below: &mut Backend,
    ) {
        let lpn = Lpn(self.lines.table.lpn_of(line).0 * LINE_PAGES) + page;
        let extent = Extent { lpn, pages: ended.pages };
        self.release(line, extent);
        if self.syncs.is_volatile {
            self.note_flushed(extent, epoch, ended, below);
        }
        match &mut self.buffer {
            Some(Buffer { write_back: Some(_), .. }) => self.note_mapped(ended.pages, below),
            Some(buffer) => buffer.repay(ended.pages, &mut self.syncs, below),
            None => {}
        }
        if ended.outcome == Outcome::Done {
            self.free_slots(ended, below);
        }
        self.advance_stirred(below);
    }

    /// The programs of so many buffered pages have ended.
    #[inline(never)]
    pub(crate) fn free_slots(&mut self, flush: Ended, below: &mut Backend) {
        let Some(buffer) = &mut self.buffer else { return };
        if let Some(pool) = &mut buffer.write_back {
            pool.flushing -= u64::from(flush.pages);
            self.serve_waiting(Some(flush), below);
            // The end of a program unit comes by itself, with nothing after it to do this.
            if flush.outcome == Outcome::Freed {
                self.advance_stirred(below);
            }
        } else {
            buffer.free_slots += u64::from(flush.pages);
            while buffer.room() > 0
                && let Some((write, line, since_ns)) = buffer.waiting.pop_front()
            {
                below.flash.probes().tell(|probe| probe.slot_passed(flush, write.tag));
                below.flash.waited(write.tag, since_ns, Wait::Contention);
                if let Some(rest) = buffer.accept(write, line, &mut self.syncs, below) {
                    buffer.waiting.push_front((rest, line, since_ns));
                }
            }
        }
        below.flash.probes().tell(|probe| probe.flush_ended(flush));
    }
}
