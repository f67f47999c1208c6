//! The write buffer, in front of any FTL.
//!
//! A write is answered once it has a slot. The buffer flushes only when a write finds it full, and a
//! slot is free again when its page's program ends.

mod order;

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use order::FlushOrder;
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::ftl::Ftl;
use crate::scheduler::Port;
use crate::work::{Data, Lpa, PageWrite, Ticket};

#[derive(Debug, Clone, Copy, Default)]
pub struct BufferCounters {
    pub reads: u64,
    pub read_hits: u64,
    pub writes: u64,
    /// Writes that replaced a page before it was flushed.
    pub write_hits: u64,
}

/// What the buffer has of one logical page.
#[derive(Default)]
struct Buffered {
    data: Data,
    /// The newest data has a slot, and is not yet being flushed.
    dirty: bool,
    /// Older copies on their way to flash, each still in its slot.
    flushes: u32,
    /// Writes that wait for one slot between them.
    waiting: Vec<Ticket>,
    /// A trim that must not overtake those flushes.
    trim: Option<Ticket>,
}

pub struct Buffer {
    pub counters: BufferCounters,
    pages: FxHashMap<Lpa, Buffered>,
    order: FlushOrder,
    free_slots: u64,
    flushing: usize,
    /// Pages without a slot, in order of arrival.
    waiting: VecDeque<Lpa>,
    lpas: Vec<Lpa>,
    batch: Vec<PageWrite>,
}

impl Buffer {
    pub fn new(device: &Device) -> Option<Buffer> {
        let free_slots = device.buffer_pages();
        (free_slots > 0).then(|| Buffer {
            counters: BufferCounters::default(),
            pages: FxHashMap::default(),
            order: FlushOrder::new(device.buffer_policy(), device.geometry.pages_per_block),
            free_slots,
            flushing: 0,
            waiting: VecDeque::new(),
            lpas: Vec::new(),
            batch: Vec::new(),
        })
    }

    /// Pages that have not been sent to flash.
    pub fn dirty_pages(&self) -> u64 {
        self.order.len()
    }

    #[inline(never)]
    pub fn read<F: Ftl + ?Sized>(
        &mut self,
        lpa: Lpa,
        ticket: Ticket,
        ftl: &mut F,
        port: &mut Port<'_>,
    ) {
        self.counters.reads += 1;
        match self.pages.get(&lpa) {
            Some(page) => {
                self.counters.read_hits += 1;
                port.answer(ticket, page.data);
            }
            None => ftl.read(lpa, ticket, port),
        }
    }

    #[inline(never)]
    pub fn write<F: Ftl + ?Sized>(&mut self, write: PageWrite, ftl: &mut F, port: &mut Port<'_>) {
        let page = self.pages.entry(write.lpa).or_default();
        page.data = write.data;
        self.counters.writes += 1;
        self.counters.write_hits += u64::from(page.dirty || !page.waiting.is_empty());
        if page.dirty || self.free_slots > 0 {
            self.free_slots -= u64::from(!page.dirty);
            self.order.touch(write.lpa, !std::mem::replace(&mut page.dirty, true));
            port.answer(write.ticket, Data::NONE);
            return;
        }
        if page.waiting.is_empty() {
            self.waiting.push_back(write.lpa);
        }
        page.waiting.push(write.ticket);
        self.make_room(ftl, port);
    }

    pub fn trim<F: Ftl + ?Sized>(
        &mut self,
        lpa: Lpa,
        ticket: Ticket,
        ftl: &mut F,
        port: &mut Port<'_>,
    ) {
        let Entry::Occupied(mut entry) = self.pages.entry(lpa) else {
            return ftl.trim(lpa, ticket, port);
        };
        let was_dirty = std::mem::take(&mut entry.get_mut().dirty);
        if entry.get().flushes > 0 {
            entry.get_mut().trim = Some(ticket);
        } else {
            entry.remove();
            ftl.trim(lpa, ticket, port);
        }
        if was_dirty {
            self.order.remove(lpa);
            self.free_slot(0, ftl, port);
        }
    }

    /// A flush has reached flash, after `upkeep_ns` behind collection or merges.
    pub fn flushed<F: Ftl + ?Sized>(
        &mut self,
        lpa: Lpa,
        upkeep_ns: u64,
        ftl: &mut F,
        port: &mut Port<'_>,
    ) {
        self.flushing -= 1;
        if let Entry::Occupied(mut entry) = self.pages.entry(lpa) {
            let page = entry.get_mut();
            page.flushes -= 1;
            if page.flushes == 0
                && !page.dirty
                && page.waiting.is_empty()
                && let Some(ticket) = entry.remove().trim
            {
                ftl.trim(lpa, ticket, port);
            }
        }
        self.free_slot(upkeep_ns, ftl, port);
    }

    fn free_slot<F: Ftl + ?Sized>(&mut self, upkeep_ns: u64, ftl: &mut F, port: &mut Port<'_>) {
        let Some(lpa) = self.waiting.pop_front() else {
            self.free_slots += 1;
            return;
        };
        let page = self.pages.entry(lpa).or_default();
        page.dirty = true;
        self.order.touch(lpa, true);
        for ticket in page.waiting.drain(..) {
            port.blame_upkeep(ticket, upkeep_ns);
            port.answer(ticket, Data::NONE);
        }
        self.make_room(ftl, port);
    }

    /// Flushes until a slot is on its way for every waiting page, or nothing is left to flush.
    fn make_room<F: Ftl + ?Sized>(&mut self, ftl: &mut F, port: &mut Port<'_>) {
        let batch_pages = ftl.flush_pages();
        while self.flushing < self.waiting.len() && self.order.len() > 0 {
            // A flush that is short of the FTL's size waits for the slots that are on their way.
            if self.flushing > 0 && batch_pages.is_some_and(|pages| self.order.len() < pages.into())
            {
                return;
            }
            self.order.take(batch_pages, &mut self.lpas);
            self.flushing += self.lpas.len();
            self.batch.clear();
            for lpa in self.lpas.drain(..) {
                let page = self.pages.entry(lpa).or_default();
                (page.dirty, page.flushes) = (false, page.flushes + 1);
                self.batch.push(PageWrite { lpa, data: page.data, ticket: Ticket::Flush { lpa } });
            }
            ftl.write(&self.batch, port);
        }
    }
}
