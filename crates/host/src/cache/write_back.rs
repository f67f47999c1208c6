//! A buffer that keeps dirty pages, and flushes only to make room.

use flashlane_base::Lpn;
use flashlane_flash::{Ended, HostWrite, Tag, Wait};
use flashlane_policy::cache::PageUse;
use smallvec::SmallVec;

use super::buffer::{Buffer, flush_tag};
use super::lines::Extent;
use super::pool::{WaitingWrite, Writer};
use super::read_cache::CleanPages;
use super::state::{Backend, Cache};

impl Cache {
    /// Takes the write of one page, of which the cache has just added a copy.
    #[inline(never)]
    pub(super) fn write_back(&mut self, write: HostWrite, line: u32, below: &mut Backend) {
        let HostWrite { lpn, data, tag, tenant, hint, .. } = write;
        let (page, writer) = (Extent::page(lpn), Writer { tenant, hint });
        if below.flash.probes().follow_data() {
            self.lines.contents.insert(lpn, data);
        }
        let is_dirty = self.lines.table[line].dirty & page.mask() != 0;
        let is_rewrite = is_dirty || self.awaits_write_back_slot(lpn);
        if is_rewrite {
            self.lines.release(line, page);
            self.counters.write_hits += 1;
        }
        let is_clean = CleanPages::in_pool(&mut self.read_cache).is_some_and(|it| it.remove(lpn));
        if is_dirty || is_clean {
            self.pool().clean -= u64::from(is_clean);
            self.make_dirty(lpn, line, writer, false);
        } else if self.pool().waiting.is_empty() && self.has_slot_for_write() {
            self.insert_dirty(lpn, line, writer, below);
        } else {
            let write = WaitingWrite { tag, since_ns: below.flash.now_ns(), writer };
            match self.pool().waiting.get_mut(&lpn) {
                Some(writes) => writes.push(write),
                None => _ = self.pool().waiting.insert(lpn, SmallVec::from_buf([write])),
            }
            return self.serve_waiting(None, below);
        }
        below.commands.end_pages(tag, 1, false, &mut below.flash);
    }

    fn has_slot_for_write(&self) -> bool {
        let Some(Buffer { write_back: Some(pool), overdraft_left, .. }) = &self.buffer else {
            return false;
        };
        pool.has_free_slot() && pool.unmapped < *overdraft_left
    }

    /// Gives a free slot to a page.
    fn insert_dirty(&mut self, lpn: Lpn, line: u32, writer: Writer, below: &mut Backend) {
        if self.pool().kept() >= self.pool().capacity {
            self.evict(below);
        }
        self.make_dirty(lpn, line, writer, true);
    }

    fn make_dirty(&mut self, lpn: Lpn, line: u32, writer: Writer, is_new: bool) {
        let (dirty, mask) = (&mut self.lines.table[line].dirty, Extent::page(lpn).mask());
        let was_dirty = *dirty & mask != 0;
        *dirty |= mask;
        let (pool, used) = (self.pool(), PageUse { lpn, tenant: writer.tenant, is_write: true });
        pool.dirty += u64::from(!was_dirty);
        pool.note_writer(lpn, writer);
        if is_new { pool.policy.on_insert(used) } else { pool.policy.on_hit(used) }
    }

    /// Tells the policy of a pool with clean pages that the dirty pages of an extent have been read.
    #[inline(never)]
    pub(super) fn note_dirty_hits(&mut self, line: u32, extent: Extent, tenant: u16) {
        if CleanPages::in_pool(&mut self.read_cache).is_some() {
            let dirty = self.lines.table[line].dirty & extent.mask();
            for lpn in Extent::runs(extent.line(), dirty).flat_map(Extent::lpns) {
                self.pool().policy.on_hit(PageUse { lpn, tenant, is_write: false });
            }
        }
    }

    /// Drops a dirty page without flushing it.
    pub(super) fn discard(&mut self, line: u32, lpn: Lpn, below: &mut Backend) {
        self.drop_dirty(line, lpn);
        self.serve_waiting(None, below);
    }

    fn drop_dirty(&mut self, line: u32, lpn: Lpn) {
        let pool = self.pool();
        pool.policy.on_remove(lpn);
        pool.take_writer(lpn);
        pool.dirty -= 1;
        self.lines.table[line].dirty &= !Extent::page(lpn).mask();
        self.lines.release(line, Extent::page(lpn));
    }

    /// The FTL has taken over so many pages, which may let in writes that waited only for GC's credit.
    #[inline(never)]
    pub(super) fn note_mapped(&mut self, pages: u32, below: &mut Backend) {
        let had_slot = self.has_slot_for_write();
        self.pool().unmapped -= u64::from(pages);
        if !had_slot {
            self.pass_slots_on(None, Wait::Background, below);
        }
    }

    /// Passes on the free slots, which a `flush` may have left. Then evicts until a slot is on its way
    /// for every page that waits, or nothing is left to evict.
    pub(super) fn serve_waiting(&mut self, flush: Option<Ended>, below: &mut Backend) {
        let batch_pages = below.ftl.flush_pages();
        self.pass_slots_on(flush, Wait::Contention, below);
        while let pool = self.pool()
            && (pool.demand() > pool.capacity && pool.kept() > 0
                || pool.flushing < pool.least_flushing && pool.dirty > 0)
        {
            // A flush that is short of the FTL's size waits for the slots that are on their way.
            if pool.flushing > 0 && batch_pages.is_some_and(|pages| pool.kept() < pages.into()) {
                return;
            }
            self.evict(below);
            self.pass_slots_on(None, Wait::Contention, below);
        }
    }

    /// Gives the free slots to the pages that have waited longest.
    fn pass_slots_on(&mut self, flush: Option<Ended>, wait: Wait, below: &mut Backend) {
        while self.has_slot_for_write()
            && let Some((lpn, writes)) = self.pool().waiting.pop_front()
        {
            let (page, line) = (Extent::page(lpn), self.lines.of_held(Extent::page(lpn)));
            // A trim may wait for the page.
            self.stirred.extend((self.lines.table[line].ready > 0).then(|| page.line()));
            for (index, WaitingWrite { tag, since_ns, writer }) in writes.into_iter().enumerate() {
                match index {
                    0 => self.insert_dirty(lpn, line, writer, below),
                    _ => self.make_dirty(lpn, line, writer, false),
                }
                flush.inspect(|&flush| {
                    below.flash.probes().tell(|probe| probe.slot_passed(flush, tag))
                });
                below.flash.waited(tag, since_ns, wait);
                below.commands.end_pages(tag, 1, false, &mut below.flash);
            }
        }
    }

    pub(crate) fn flush_unasked(&mut self, pages: usize, below: &mut Backend) {
        if let Some(pool) = self.buffer.as_mut().and_then(|buffer| buffer.write_back.as_mut()) {
            pool.least_flushing = 0;
            if pages > 0 {
                pool.policy.reporter().into_iter().for_each(|it| it.note_peak_memory());
                // Fewer pages than these might never fill a program unit.
                pool.least_flushing = pool.gathering_slots().max(pages as u64);
            }
            self.serve_waiting(None, below);
        }
    }

    /// For a flush command.
    pub(super) fn flush_all_dirty(&mut self, below: &mut Backend) {
        if let Some(Buffer { write_back: Some(pool), .. }) = &self.buffer
            && pool.dirty > 0
        {
            let lines = self.lines_in(Lpn(0)..Lpn(self.addresses.user_pages()));
            let dirty_in = |(key, _)| {
                let dirty = self.lines.table.find(key).map_or(0, |it| self.lines.table[it].dirty);
                Extent::runs(key, dirty).flat_map(Extent::lpns)
            };
            let dirty: Vec<_> = lines.into_iter().flat_map(dirty_in).collect();
            self.flush_dirty_among(&dirty, below);
        }
    }

    /// For a sync of these pages, which are held. They leave the cache.
    pub(super) fn flush_dirty_among(&mut self, lpns: &[Lpn], below: &mut Backend) {
        if self.buffer.as_ref().is_none_or(|buffer| buffer.write_back.is_none()) {
            return;
        }
        for batch in lpns.chunks(below.ftl.flush_pages().map_or(usize::MAX, |it| it as usize)) {
            for page in batch.iter().copied().map(Extent::page) {
                if self.lines.table[self.lines.of_held(page)].dirty & page.mask() != 0 {
                    self.pool().policy.on_remove(page.lpn);
                    self.choose(page.lpn);
                }
            }
            self.flush_chosen(below);
        }
    }

    /// Whether a copy of the page is waiting for a slot in a write-back buffer.
    pub(super) fn awaits_write_back_slot(&self, lpn: Lpn) -> bool {
        let buffer = self.buffer.as_ref().and_then(|buffer| buffer.write_back.as_ref());
        buffer.is_some_and(|buffer| buffer.waiting.contains_key(&lpn))
    }

    pub(super) fn flush_chosen(&mut self, below: &mut Backend) {
        let pages @ 1.. = self.pool().chosen.len() as u64 else { return };
        let epoch = self.syncs.hand_over(pages as u32);
        self.take_chosen(epoch);
        let pool = self.pool();
        (pool.flushing, pool.unmapped) = (pool.flushing + pages, pool.unmapped + pages);
        below.ftl.write(&pool.batch, &mut below.flash);
    }

    /// The writes of the pages that have been chosen.
    fn take_chosen(&mut self, epoch: u32) -> &[HostWrite] {
        self.pool().batch.clear();
        for index in 0..self.pool().chosen.len() {
            let lpn = self.pool().chosen[index];
            let line = self.lines.of_held(Extent::page(lpn));
            let (data, tag) = (self.lines.data_of(lpn), flush_tag(line, lpn, epoch));
            let pool = self.pool();
            let Writer { tenant, hint } = pool.take_writer(lpn);
            pool.batch.push(HostWrite { data, tag, tenant, hint, ..HostWrite::initial(lpn) });
        }
        self.pool().chosen.clear();
        &self.pool().batch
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
        if is_new && self.pool().kept() >= self.pool().capacity {
            let first = flush.len();
            self.choose_victims(batch_pages);
            flush.extend(
                self.take_chosen(0).iter().map(|&write| HostWrite { tag: Tag::NOBODY, ..write }),
            );
            for page in flush[first..].iter().map(|write| Extent::page(write.lpn)) {
                self.release(self.lines.of_held(page), page);
            }
        }
        let line = self.lines.find_or_insert(page);
        if !is_new {
            self.lines.release(line, page);
        }
        self.lines.hold(line, page, follows_data.then_some(write.data));
        self.make_dirty(write.lpn, line, Writer { tenant: write.tenant, hint: write.hint }, is_new);
    }

    /// Drops the dirty pages of a range, in functional mode.
    pub(crate) fn trim_functional(&mut self, lpns: std::ops::Range<Lpn>) {
        for (key, in_range) in self.lines_in(lpns) {
            let Some(line) = self.lines.table.find(key) else { continue };
            for lpn in
                Extent::runs(key, in_range & self.lines.table[line].dirty).flat_map(Extent::lpns)
            {
                self.drop_dirty(line, lpn);
            }
            self.lines.remove_if_unused(line);
        }
    }
}
