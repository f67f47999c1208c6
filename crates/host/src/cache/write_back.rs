//! A buffer that keeps dirty pages, and flushes only when a write finds it full.

use flashlane_base::Lpn;
use flashlane_flash::{Ended, HostWrite, Tag, Wait};
use hashlink::LinkedHashMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::buffer::{Buffer, flush_tag};
use super::flush_order::FlushOrder;
use super::lines::Extent;
use super::state::{Backend, Cache};
use crate::settings::BufferPolicy;

#[derive(Clone)]
pub struct WriteBack {
    pub order: FlushOrder,
    /// Pages on their way to flash, and how many are kept so even if no write waits.
    pub flushing: usize,
    least_flushing: usize,
    /// Pages without a slot, in order. The writes of each wait for one slot between them.
    waiting: LinkedHashMap<Lpn, SmallVec<[(Tag, u64); 1]>, FxBuildHasher>,
    /// Scratch space for one flush: the pages that have been chosen, and their writes.
    lpns: Vec<Lpn>,
    batch: Vec<HostWrite>,
}

impl WriteBack {
    pub fn new(policy: BufferPolicy, pages_per_block: u32) -> WriteBack {
        let (waiting, lpns, batch) = Default::default();
        WriteBack {
            order: FlushOrder::new(policy, pages_per_block),
            flushing: 0,
            least_flushing: 0,
            waiting,
            lpns,
            batch,
        }
    }
}

/// The free slots of a write-back buffer, and the rest of it.
fn parts(buffer: &mut Option<Buffer>) -> (&mut u64, &mut WriteBack) {
    let Some(Buffer { free_slots, write_back: Some(write_back), .. }) = buffer else {
        unreachable!("only a write-back buffer has dirty pages")
    };
    (free_slots, write_back)
}

impl Cache {
    /// Takes the write of one page, of which the cache has just added a copy.
    #[inline(never)]
    pub(super) fn write_back(
        &mut self,
        HostWrite { lpn, data, tag, .. }: HostWrite,
        line: u32,
        below: &mut Backend,
    ) {
        let ((free_slots, buffer), page) = (parts(&mut self.buffer), Extent::page(lpn));
        if below.flash.probes().follow_data() {
            self.lines.contents.insert(lpn, data);
        }
        let is_dirty = self.lines.table[line].dirty & page.mask() != 0;
        let is_hit = is_dirty || buffer.waiting.contains_key(&lpn);
        if is_hit {
            self.lines.release(line, page);
        }
        if is_dirty || *free_slots > 0 {
            *free_slots -= u64::from(!is_dirty);
            buffer.order.touch(lpn, !is_dirty);
            self.lines.table[line].dirty |= page.mask();
            below.commands.end_pages(tag, 1, false, &mut below.flash);
        } else {
            match buffer.waiting.get_mut(&lpn) {
                Some(writes) => writes.push((tag, below.flash.now_ns())),
                None => {
                    _ = buffer
                        .waiting
                        .insert(lpn, SmallVec::from_buf([(tag, below.flash.now_ns())]))
                }
            }
            self.make_room(below);
        }
        self.counters.write_hits += u64::from(is_hit);
    }

    /// Drops a dirty page without flushing it.
    pub(super) fn discard(&mut self, line: u32, lpn: Lpn, below: &mut Backend) {
        self.drop_dirty(line, lpn);
        self.pass_slot_on(None, below);
    }

    fn drop_dirty(&mut self, line: u32, lpn: Lpn) {
        parts(&mut self.buffer).1.order.remove(lpn);
        self.lines.table[line].dirty &= !Extent::page(lpn).mask();
        self.lines.release(line, Extent::page(lpn));
    }

    /// Gives a slot that has come free to the page that has waited longest.
    pub(super) fn pass_slot_on(&mut self, flush: Option<Ended>, below: &mut Backend) {
        let (free_slots, buffer) = parts(&mut self.buffer);
        if let Some((lpn, writes)) = buffer.waiting.pop_front() {
            let (page, line) = (Extent::page(lpn), self.lines.of_held(Extent::page(lpn)));
            self.lines.table[line].dirty |= page.mask();
            buffer.order.touch(lpn, true);
            // A trim may wait for the page.
            self.stirred.extend((self.lines.table[line].ready > 0).then(|| page.line()));
            for (tag, since_ns) in writes {
                flush.inspect(|&flush| {
                    below.flash.probes().tell(|probe| probe.slot_passed(flush, tag))
                });
                below.flash.waited(tag, since_ns, Wait::Contention);
                below.commands.end_pages(tag, 1, false, &mut below.flash);
            }
        } else {
            *free_slots += 1;
        }
        self.make_room(below);
    }

    pub(crate) fn flush_unasked(&mut self, pages: usize, below: &mut Backend) {
        if let Some(buffer) = self.buffer.as_mut().and_then(|buffer| buffer.write_back.as_mut()) {
            buffer.least_flushing = pages;
            self.make_room(below);
        }
    }

    /// Flushes until a slot is on its way for every waiting page, or nothing is left to flush.
    fn make_room(&mut self, below: &mut Backend) {
        let batch_pages = below.ftl.flush_pages();
        while let buffer = parts(&mut self.buffer).1
            && buffer.flushing < buffer.waiting.len().max(buffer.least_flushing)
            && buffer.order.len() > 0
        {
            // A flush that is short of the FTL's size waits for the slots that are on their way.
            if buffer.flushing > 0
                && batch_pages.is_some_and(|pages| buffer.order.len() < pages.into())
            {
                return;
            }
            buffer.order.take(batch_pages, &mut buffer.lpns);
            self.flush_chosen(below);
        }
    }

    /// For a flush command.
    pub(super) fn flush_all_dirty(&mut self, below: &mut Backend) {
        while let Some(Buffer { write_back: Some(buffer), .. }) = &mut self.buffer
            && buffer.order.len() > 0
        {
            buffer.order.take(below.ftl.flush_pages(), &mut buffer.lpns);
            self.flush_chosen(below);
        }
    }

    /// For a FUA write of these pages, which are held.
    pub(super) fn flush_dirty_among(&mut self, lpns: &[Lpn], below: &mut Backend) {
        for batch in lpns.chunks(below.ftl.flush_pages().map_or(usize::MAX, |it| it as usize)) {
            let Some(Buffer { write_back: Some(buffer), .. }) = &mut self.buffer else { return };
            for page in batch.iter().copied().map(Extent::page) {
                let line = self.lines.of_held(page);
                let dirty = &mut self.lines.table[line].dirty;
                if *dirty & page.mask() != 0 {
                    *dirty &= !page.mask();
                    buffer.order.remove(page.lpn);
                    buffer.lpns.push(page.lpn);
                }
            }
            if !buffer.lpns.is_empty() {
                self.flush_chosen(below);
            }
        }
    }

    /// Whether a copy of the page is waiting for a slot in a write-back buffer.
    pub(super) fn awaits_write_back_slot(&self, lpn: Lpn) -> bool {
        let buffer = self.buffer.as_ref().and_then(|buffer| buffer.write_back.as_ref());
        buffer.is_some_and(|buffer| buffer.waiting.contains_key(&lpn))
    }

    fn flush_chosen(&mut self, below: &mut Backend) {
        let pages = parts(&mut self.buffer).1.lpns.len();
        let epoch = self.syncs.hand_over(pages as u32);
        self.take_chosen(epoch);
        let buffer = parts(&mut self.buffer).1;
        buffer.flushing += pages;
        below.ftl.write(&buffer.batch, &mut below.flash);
    }

    /// The writes of the pages that have been chosen, which are no longer dirty but still held.
    fn take_chosen(&mut self, epoch: u32) -> &[HostWrite] {
        let buffer = parts(&mut self.buffer).1;
        buffer.batch.clear();
        for lpn in buffer.lpns.drain(..) {
            let line = self.lines.of_held(Extent::page(lpn));
            self.lines.table[line].dirty &= !Extent::page(lpn).mask();
            let (data, tag) = (self.lines.data_of(lpn), flush_tag(line, lpn, epoch));
            buffer.batch.push(HostWrite { data, tag, ..HostWrite::initial(lpn) });
        }
        &buffer.batch
    }

    /// Whether a write-back buffer would keep this page from the FTL.
    #[inline]
    pub(crate) fn keeps(&self, lpn: Lpn) -> bool {
        self.buffer
            .as_ref()
            .is_some_and(|buffer| buffer.write_back.is_some() && !buffer.is_bypassed(lpn))
    }

    /// Whether the cache holds a page. In functional mode it then is dirty.
    pub(crate) fn holds(&self, lpn: Lpn) -> bool {
        let page = Extent::page(lpn);
        self.lines.find(page).is_some_and(|line| self.lines.table[line].held & page.mask() != 0)
    }

    /// Takes the write of one page in functional mode. Adds the pages that it pushes out to `flush`.
    pub(crate) fn write_functional(
        &mut self,
        write: HostWrite,
        batch_pages: Option<u32>,
        follows_data: bool,
        flush: &mut Vec<HostWrite>,
    ) {
        let (page, is_new) = (Extent::page(write.lpn), !self.holds(write.lpn));
        if is_new && *parts(&mut self.buffer).0 == 0 {
            let (first, buffer) = (flush.len(), parts(&mut self.buffer).1);
            buffer.order.take(batch_pages, &mut buffer.lpns);
            flush.extend(
                self.take_chosen(0).iter().map(|&write| HostWrite { tag: Tag::NOBODY, ..write }),
            );
            for page in flush[first..].iter().map(|write| Extent::page(write.lpn)) {
                self.release(self.lines.of_held(page), page);
                *parts(&mut self.buffer).0 += 1;
            }
        }
        let line = self.lines.find_or_insert(page);
        if !is_new {
            self.lines.release(line, page);
        }
        self.lines.hold(line, page, follows_data.then_some(write.data));
        self.lines.table[line].dirty |= page.mask();
        let (free_slots, buffer) = parts(&mut self.buffer);
        *free_slots -= u64::from(is_new);
        buffer.order.touch(write.lpn, is_new);
    }

    /// Drops the dirty pages of a range, in functional mode.
    pub(crate) fn trim_functional(&mut self, lpns: std::ops::Range<Lpn>) {
        for (key, in_range) in self.lines_in(lpns) {
            let Some(line) = self.lines.table.find(key) else { continue };
            for lpn in
                Extent::runs(key, in_range & self.lines.table[line].dirty).flat_map(Extent::lpns)
            {
                self.drop_dirty(line, lpn);
                *parts(&mut self.buffer).0 += 1;
            }
            self.lines.remove_if_unused(line);
        }
    }
}
