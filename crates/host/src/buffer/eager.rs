//! A buffer that is a queue: a page leaves for flash as soon as it has a slot.
//!
//! A write is answered once it has a slot. A rewrite takes a new one, and a slot is free again when
//! its program ends.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_base::store::LpnMap;
use flashlane_flash::{Data, Executor, FlashPort, PageRead, PageWrite, Ticket, Wait};
use flashlane_ftl::Ftl;

use super::counters::BufferCounters;
use crate::waiter::Waiter;

/// What the buffer has of one logical page.
#[derive(Clone, Default)]
struct Buffered {
    /// `None` once the page has been trimmed.
    newest: Option<Data>,
    /// The slots that hold a copy.
    copies: u32,
    /// A trim that must not overtake them, with when it came.
    trim: Option<(Ticket, u64)>,
}

#[derive(Clone)]
pub struct Eager {
    counters: BufferCounters,
    pages: LpnMap<Buffered>,
    slots: u64,
    free_slots: u64,
    /// Writes without a slot, in order of arrival, each with when it came.
    waiting: VecDeque<(PageWrite, u64)>,
}

impl Eager {
    pub fn new(slots: u64) -> Eager {
        let (counters, pages, waiting) = Default::default();
        Eager { counters, pages, slots, free_slots: slots, waiting }
    }

    pub fn dirty_pages(&self) -> u64 {
        self.slots - self.free_slots
    }

    pub fn take_counters(&mut self) -> BufferCounters {
        BufferCounters { dirty_pages: self.dirty_pages(), ..std::mem::take(&mut self.counters) }
    }

    pub fn restore_counters(&mut self, counters: BufferCounters) {
        self.counters = counters;
    }

    #[inline]
    pub fn read<F: Ftl + ?Sized>(&mut self, read: PageRead, ftl: &mut F, flash: &mut Executor) {
        self.counters.reads += 1;
        match self.pages.find(read.lpn).and_then(|page| self.pages[page].newest) {
            Some(data) => {
                self.counters.read_hits += 1;
                flash.answer(read.ticket, data);
            }
            None => ftl.read(read, flash),
        }
    }

    #[inline]
    pub fn write<F: Ftl + ?Sized>(&mut self, write: PageWrite, ftl: &mut F, flash: &mut Executor) {
        self.counters.writes += 1;
        if self.free_slots == 0 {
            return self.waiting.push_back((write, flash.now_ns()));
        }
        self.free_slots -= 1;
        self.accept(write, ftl, flash);
    }

    #[inline]
    fn accept<F: Ftl + ?Sized>(&mut self, write: PageWrite, ftl: &mut F, flash: &mut Executor) {
        let page = self.pages.find(write.lpn);
        let page = page.unwrap_or_else(|| self.pages.insert(write.lpn, Buffered::default()));
        let page = &mut self.pages[page];
        (page.newest, page.copies) = (Some(write.data), page.copies + 1);
        flash.answer(write.ticket, Data::NONE);
        ftl.write(&[PageWrite { ticket: Waiter::Flush(write.lpn).ticket(), ..write }], flash);
    }

    pub fn lpns_in(&self, lpns: Range<Lpn>) -> Vec<Lpn> {
        self.pages.lpns_in(lpns)
    }

    pub fn trim<F: Ftl + ?Sized>(
        &mut self,
        lpn: Lpn,
        ticket: Ticket,
        ftl: &mut F,
        flash: &mut Executor,
    ) {
        if let Some(page) = self.pages.find(lpn) {
            let page = &mut self.pages[page];
            page.newest = None;
            if !ftl.keeps_trims_in_order() {
                page.trim = Some((ticket, flash.now_ns()));
                return;
            }
        }
        ftl.trim(lpn, ticket, flash);
    }

    #[inline]
    pub fn flushed<F: Ftl + ?Sized>(&mut self, lpn: Lpn, ftl: &mut F, flash: &mut Executor) {
        let id = self.pages.find(lpn).expect("a page that is being flushed has a record");
        let page = &mut self.pages[id];
        page.copies -= 1;
        if page.copies == 0 {
            if let Some((ticket, since_ns)) = page.trim {
                flash.waited(ticket, since_ns, Wait::Contention);
                ftl.trim(lpn, ticket, flash);
            }
            self.pages.remove(id);
        }
        let next = self.waiting.pop_front();
        flash.probes().tell(|probe| {
            let unblocked = next.map(|(write, since_ns)| (write.ticket, since_ns));
            probe.flushed(Waiter::Flush(lpn).ticket(), unblocked.as_slice());
        });
        match next {
            Some((write, since_ns)) => {
                flash.waited(write.ticket, since_ns, Wait::Contention);
                self.accept(write, ftl, flash);
            }
            None => self.free_slots += 1,
        }
    }
}
