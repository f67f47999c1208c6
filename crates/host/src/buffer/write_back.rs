//! A buffer that keeps pages until it is full.
//!
//! A write is answered once it has a slot. The buffer flushes only when a write finds it full, and a
//! slot is free again when its page's program ends.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Data, Executor, FlashPort, PageRead, PageWrite, Ticket, Wait};
use flashlane_ftl::Ftl;
use rustc_hash::FxHashMap;

use super::counters::BufferCounters;
use super::order::FlushOrder;
use crate::settings::BufferPolicy;
use crate::waiter::Waiter;

/// What the buffer has of one logical page.
#[derive(Clone, Default)]
struct Buffered {
    data: Data,
    /// The newest data has a slot, and is not yet being flushed.
    dirty: bool,
    /// Older copies on their way to flash, each still in its slot.
    flushes: u32,
    /// Writes that wait for one slot between them, each with when it came.
    waiting: Vec<(Ticket, u64)>,
    /// A trim that must not overtake those flushes.
    trim: Option<(Ticket, u64)>,
}

#[derive(Clone)]
pub struct WriteBack {
    counters: BufferCounters,
    pages: FxHashMap<Lpn, Buffered>,
    order: FlushOrder,
    free_slots: u64,
    flushing: usize,
    /// The pages that it keeps on their way to flash even if no write waits.
    least_flushing: usize,
    /// Pages without a slot, in order of arrival.
    waiting: VecDeque<Lpn>,
    lpns: Vec<Lpn>,
    batch: Vec<PageWrite>,
}

impl WriteBack {
    pub fn new(free_slots: u64, policy: BufferPolicy, pages_per_block: u32) -> WriteBack {
        WriteBack {
            counters: BufferCounters::default(),
            pages: FxHashMap::default(),
            order: FlushOrder::new(policy, pages_per_block),
            free_slots,
            flushing: 0,
            least_flushing: 0,
            waiting: VecDeque::new(),
            lpns: Vec::new(),
            batch: Vec::new(),
        }
    }

    pub fn dirty_pages(&self) -> u64 {
        self.order.len()
    }

    pub fn take_counters(&mut self) -> BufferCounters {
        BufferCounters { dirty_pages: self.dirty_pages(), ..std::mem::take(&mut self.counters) }
    }

    pub fn flush_unasked<F: Ftl + ?Sized>(
        &mut self,
        pages: usize,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        self.least_flushing = pages;
        self.make_room(ftl, flash);
    }

    pub fn restore_counters(&mut self, counters: BufferCounters) {
        self.counters = counters;
    }

    pub fn read<F: Ftl + ?Sized>(&mut self, read: PageRead, ftl: &mut F, flash: &mut Executor) {
        self.counters.reads += 1;
        match self.pages.get(&read.lpn) {
            Some(page) => {
                self.counters.read_hits += 1;
                flash.answer(read.ticket, page.data);
            }
            None => ftl.read(read, flash),
        }
    }

    pub fn write<F: Ftl + ?Sized>(&mut self, write: PageWrite, ftl: &mut F, flash: &mut Executor) {
        let page = self.pages.entry(write.lpn).or_default();
        page.data = write.data;
        self.counters.writes += 1;
        self.counters.write_hits += u64::from(page.dirty || !page.waiting.is_empty());
        if page.dirty || self.free_slots > 0 {
            self.free_slots -= u64::from(!page.dirty);
            self.order.touch(write.lpn, !std::mem::replace(&mut page.dirty, true));
            flash.answer(write.ticket, Data::NONE);
            return;
        }
        if page.waiting.is_empty() {
            self.waiting.push_back(write.lpn);
        }
        page.waiting.push((write.ticket, flash.now_ns()));
        self.make_room(ftl, flash);
    }

    pub fn lpns_in(&self, lpns: Range<Lpn>) -> Vec<Lpn> {
        match lpns.end - lpns.start < self.pages.len() as u64 {
            true => (lpns.start.0..lpns.end.0)
                .map(Lpn)
                .filter(|it| self.pages.contains_key(it))
                .collect(),
            false => self.pages.keys().copied().filter(|it| lpns.contains(it)).collect(),
        }
    }

    pub fn trim<F: Ftl + ?Sized>(
        &mut self,
        lpn: Lpn,
        ticket: Ticket,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        let Entry::Occupied(mut entry) = self.pages.entry(lpn) else {
            return ftl.trim(lpn, ticket, flash);
        };
        let was_dirty = std::mem::take(&mut entry.get_mut().dirty);
        if entry.get().flushes > 0 {
            entry.get_mut().trim = Some((ticket, flash.now_ns()));
        } else {
            entry.remove();
            ftl.trim(lpn, ticket, flash);
        }
        if was_dirty {
            self.order.remove(lpn);
            self.free_slot(None, ftl, flash);
        }
    }

    /// Takes a write while no flush is under way. Adds the pages that it pushes out to `flush`.
    pub fn write_untimed(
        &mut self,
        write: PageWrite,
        batch_pages: Option<u32>,
        flush: &mut Vec<PageWrite>,
    ) {
        let is_new = !self.holds(write.lpn);
        if is_new && self.free_slots == 0 {
            self.order.take(batch_pages, &mut self.lpns);
            self.free_slots = self.lpns.len() as u64;
            for lpn in self.lpns.drain(..) {
                let data = self.pages.remove(&lpn).unwrap_or_default().data;
                flush.push(PageWrite { data, ..PageWrite::initial(lpn) });
            }
        }
        self.free_slots -= u64::from(is_new);
        let page = self.pages.entry(write.lpn).or_default();
        (page.data, page.dirty) = (write.data, true);
        self.order.touch(write.lpn, is_new);
    }

    pub fn trim_untimed(&mut self, lpn: Lpn) {
        if self.pages.remove(&lpn).is_some() {
            self.order.remove(lpn);
            self.free_slots += 1;
        }
    }

    pub fn holds(&self, lpn: Lpn) -> bool {
        self.pages.contains_key(&lpn)
    }

    /// A flush has reached flash.
    pub fn flushed<F: Ftl + ?Sized>(&mut self, lpn: Lpn, ftl: &mut F, flash: &mut Executor) {
        self.flushing -= 1;
        if let Entry::Occupied(mut entry) = self.pages.entry(lpn) {
            let page = entry.get_mut();
            page.flushes -= 1;
            if page.flushes == 0
                && !page.dirty
                && page.waiting.is_empty()
                && let Some((ticket, since_ns)) = entry.remove().trim
            {
                reached("a trim waits for the flush of its page");
                flash.waited(ticket, since_ns, Wait::Contention);
                ftl.trim(lpn, ticket, flash);
            }
        }
        self.free_slot(Some(Waiter::Flush(lpn).ticket()), ftl, flash);
    }

    fn free_slot<F: Ftl + ?Sized>(
        &mut self,
        flush: Option<Ticket>,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        if let Some(flush) = flush {
            let next = || self.waiting.front().map_or(&[][..], |lpn| &self.pages[lpn].waiting);
            flash.probes().tell(|probe| probe.flushed(flush, next()));
        }
        let Some(lpn) = self.waiting.pop_front() else {
            self.free_slots += 1;
            return self.make_room(ftl, flash);
        };
        let page = self.pages.entry(lpn).or_default();
        page.dirty = true;
        self.order.touch(lpn, true);
        for (ticket, since_ns) in page.waiting.drain(..) {
            flash.waited(ticket, since_ns, Wait::Contention);
            flash.answer(ticket, Data::NONE);
        }
        self.make_room(ftl, flash);
    }

    /// Flushes until a slot is on its way for every waiting page, or nothing is left to flush.
    fn make_room<F: Ftl + ?Sized>(&mut self, ftl: &mut F, flash: &mut Executor) {
        let batch_pages = ftl.flush_pages();
        while self.flushing < self.waiting.len().max(self.least_flushing) && self.order.len() > 0 {
            // A flush that is short of the FTL's size waits for the slots that are on their way.
            if self.flushing > 0 && batch_pages.is_some_and(|pages| self.order.len() < pages.into())
            {
                return;
            }
            self.order.take(batch_pages, &mut self.lpns);
            self.flushing += self.lpns.len();
            self.batch.clear();
            for lpn in self.lpns.drain(..) {
                let page = self.pages.entry(lpn).or_default();
                (page.dirty, page.flushes) = (false, page.flushes + 1);
                self.batch.push(PageWrite {
                    lpn,
                    data: page.data,
                    ticket: Waiter::Flush(lpn).ticket(),
                    hint: 0,
                });
            }
            ftl.write(&self.batch, flash);
        }
    }
}
