//! Looking entries up, and the reads and rewrites of translation pages that this takes.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Cause, Data, Flash, NO_TENANT, Tag, Transaction, Wait};
use smallvec::SmallVec;

use super::state::{Access, Dftl, TranslationJob, TranslationStage};
use crate::ftl::DataPath;

impl Dftl {
    pub(super) fn access(&mut self, lpn: Lpn, access: Access, flash: &mut Flash) {
        self.note_moves();
        let waiting = self.misses.find(lpn);
        // A partial write reads its page and then writes it, and that is one lookup.
        let is_second_half = waiting.is_none()
            && matches!(access, Access::Write(_))
            && self.cache.as_mut().is_some_and(|it| it.await_write(lpn, false));
        if is_second_half {
            return self.perform(lpn, access, flash);
        }
        let hit = waiting.is_none() && self.cache.as_mut().is_none_or(|it| it.touch(lpn));

        *if hit { &mut self.hit_count } else { &mut self.miss_count } += 1;
        if hit {
            self.perform(lpn, access, flash);
        } else if let Some(waiting) = waiting {
            self.misses[waiting].push((access, flash.now_ns()));
        } else {
            self.misses.insert(lpn, SmallVec::from_buf([(access, flash.now_ns())]));
            self.fetch_entry(lpn, access.tenant(), flash);
        }
    }

    /// Runs the accesses that waited for an entry.
    fn resume(&mut self, lpn: Lpn, flash: &mut Flash) {
        let Some(waiting) = self.misses.find(lpn) else { return };
        let accesses = std::mem::take(&mut self.misses[waiting]);
        self.misses.remove(waiting);
        for (access, since_ns) in accesses {
            access.tag().inspect(|&tag| flash.waited(tag, since_ns, Wait::Contention));
            self.perform(lpn, access, flash);
        }
    }

    fn perform(&mut self, lpn: Lpn, access: Access, flash: &mut Flash) {
        match access {
            Access::Read(read) => {
                if let Some(cache) = self.cache.as_mut().filter(|_| read.precedes_write) {
                    cache.await_write(lpn, true);
                }
                return self.pages.read(read, flash);
            }
            Access::Write(write) => self.pages.write(&[write], flash),
            Access::Trim(tag) => self.pages.trim(lpn, tag, flash),
            Access::Unmap => self.pages.trim(lpn, Tag::NOBODY, flash),
        }
        self.note_change(lpn);
        self.refresh_stale_pages(flash);
    }

    /// A long trim goes past the cache, and rewrites each translation page that it changes once.
    pub(super) fn unmap(&mut self, lpns: Range<Lpn>, flash: &mut Flash) {
        flash.note_urgency_change();
        let mut missed = self.misses.lpns_in(lpns.clone());
        missed.sort_unstable();
        let (mut start, mut changed) = (lpns.start, Vec::new());
        for end in missed.into_iter().chain([lpns.end]) {
            // In stretches, so that the list stays short.
            while start < end {
                let stretch = start..end.min(start + (1 << 20));
                start = stretch.end;
                self.pages.unmap(stretch, |lpn| changed.push(lpn));
                changed.drain(..).for_each(|lpn| self.note_change(lpn));
            }
            if let Some(waiting) = self.misses.find(end).filter(|_| end < lpns.end) {
                self.misses[waiting].push((Access::Unmap, flash.now_ns()));
                start = end + 1;
            }
        }
        self.refresh_stale_pages(flash);
    }

    pub(super) fn note_moves(&mut self) {
        while let Some(lpn) = self.pages.moved.as_mut().and_then(Vec::pop) {
            self.note_change(lpn);
        }
    }

    /// Misses in one translation page share a read that is already in flight.
    fn fetch_entry(&mut self, lpn: Lpn, tenant: u16, flash: &mut Flash) {
        let page = self.translation_page(lpn);
        let awaited = &mut self.translation[page as usize].awaited;
        awaited.push(lpn);
        if awaited.len() == 1 {
            self.read_page(
                TranslationJob { page, stage: TranslationStage::Fetching, miss: None },
                tenant,
                flash,
            );
        }
    }

    /// A translation page that was never written takes no read.
    fn read_page(&mut self, job: TranslationJob, tenant: u16, flash: &mut Flash) {
        let ftl_tag = self.jobs.insert(job);
        match self.pages.locate(self.first_map_lpn + job.page) {
            Some(at) => {
                flash.submit(Transaction::read(at, Cause::Map).serving(tenant).reporting(ftl_tag))
            }
            None => self.job_ended(ftl_tag, flash),
        }
    }

    pub(super) fn job_ended(&mut self, ftl_tag: u32, flash: &mut Flash) {
        let TranslationJob { page, stage, miss } = self.jobs[ftl_tag];
        if let TranslationStage::ReadingToRewrite = stage {
            self.jobs[ftl_tag].stage = TranslationStage::Programming;
            let transaction =
                Transaction::unplaced_program(self.first_map_lpn + page, Data::NONE, Cause::Map);
            return flash.submit(transaction.reporting(ftl_tag));
        }
        self.jobs.release(ftl_tag);
        let state = &mut self.translation[page as usize];
        match (stage, miss) {
            (TranslationStage::Fetching, _) => {
                std::mem::take(&mut state.awaited)
                    .into_iter()
                    .for_each(|lpn| self.cache_entry(lpn, flash));
            }
            (_, Some(lpn)) => self.resume(lpn, flash),
            (_, None) => {
                state.is_refreshing = false;
                self.stale.extend(state.is_stale.then_some(page));
            }
        }
    }

    /// Caches an entry. If that evicts a dirty one, the miss waits until its translation page is
    /// rewritten.
    fn cache_entry(&mut self, lpn: Lpn, flash: &mut Flash) {
        let evicted = self.cache.as_mut().and_then(|cache| cache.insert(lpn));
        let evicted = evicted.map(|(lpn, changed)| (self.translation_page(lpn), changed));
        match evicted.filter(|&(page, changed)| changed == self.translation[page as usize].version)
        {
            Some((page, _)) => {
                reached("a miss waits for the rewrite of an evicted entry");
                self.rewrite(page, Some(lpn), flash);
            }
            None => self.resume(lpn, flash),
        }
    }

    fn rewrite(&mut self, page: u32, miss: Option<Lpn>, flash: &mut Flash) {
        let state = &mut self.translation[page as usize];
        (state.version, state.is_stale) = (state.version + 1, false);
        self.read_page(
            TranslationJob { page, stage: TranslationStage::ReadingToRewrite, miss },
            NO_TENANT,
            flash,
        );
    }

    /// A page has a new address: its cached entry is dirty, or else its translation page is stale.
    fn note_change(&mut self, lpn: Lpn) {
        let page = self.translation_page(lpn);
        let Some(cache) = &mut self.cache else { return };
        let state = &mut self.translation[page as usize];
        match cache.peek(lpn) {
            Some(changed) => *changed = state.version,
            None if std::mem::replace(&mut state.is_stale, true) || state.is_refreshing => {}
            None => self.stale.push(page),
        }
    }

    /// Rewrites each stale translation page once, however many of its pages collection has moved.
    ///
    /// Only a host write sets this off. If collection did, the rewrites could cause more collection,
    /// and that more rewrites, for ever.
    fn refresh_stale_pages(&mut self, flash: &mut Flash) {
        while let Some(page) = self.stale.pop() {
            let state = &mut self.translation[page as usize];
            if state.is_stale && !state.is_refreshing {
                reached("a translation page that GC left stale is rewritten");
                state.is_refreshing = true;
                self.rewrite(page, None, flash);
            }
        }
    }
}
