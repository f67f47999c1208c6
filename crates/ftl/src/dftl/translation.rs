//! Looking entries up, and the reads and rewrites of translation pages that this takes.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Cause, Data, FlashPort, Wait, Work};
use smallvec::SmallVec;

use super::state::{Access, Dftl, Job, Stage};
use crate::ftl::Ftl;

impl Dftl {
    pub(super) fn access(&mut self, lpn: Lpn, access: Access, port: &mut dyn FlashPort) {
        self.note_moves();
        let waiting = self.misses.find(lpn);
        // A partial write reads its page and then writes it, and that is one lookup.
        let is_second_half = waiting.is_none()
            && matches!(access, Access::Write(_))
            && self.cache.as_mut().is_some_and(|it| it.await_write(lpn, false));
        if is_second_half {
            return self.perform(lpn, access, port);
        }
        let hit = waiting.is_none() && self.cache.as_mut().is_none_or(|it| it.touch(lpn));

        *if hit { &mut self.hit_count } else { &mut self.miss_count } += 1;
        if hit {
            self.perform(lpn, access, port);
        } else if let Some(waiting) = waiting {
            self.misses[waiting].push((access, port.now_ns()));
        } else {
            self.misses.insert(lpn, SmallVec::from_buf([(access, port.now_ns())]));
            self.fetch_entry(lpn, port);
        }
    }

    /// Runs the accesses that waited for an entry.
    fn resume(&mut self, lpn: Lpn, port: &mut dyn FlashPort) {
        let Some(waiting) = self.misses.find(lpn) else { return };
        let accesses = std::mem::take(&mut self.misses[waiting]);
        self.misses.remove(waiting);
        for (access, since_ns) in accesses {
            access.ticket().inspect(|&ticket| port.waited(ticket, since_ns, Wait::Contention));
            self.perform(lpn, access, port);
        }
    }

    fn perform(&mut self, lpn: Lpn, access: Access, port: &mut dyn FlashPort) {
        match access {
            Access::Read(read) => {
                if let Some(cache) = self.cache.as_mut().filter(|_| read.precedes_write) {
                    cache.await_write(lpn, true);
                }
                return self.pages.read(read, port);
            }
            Access::Write(write) => self.pages.write(&[write], port),
            Access::Trim(ticket) => self.pages.trim(lpn, ticket, port),
            Access::Unmap => self.pages.unmap(lpn..lpn + 1, |_| {}),
        }
        self.note_change(lpn);
        self.refresh_stale_pages(port);
    }

    /// A long trim goes past the cache, and rewrites each translation page that it changes once.
    pub(super) fn unmap(&mut self, lpns: Range<Lpn>, port: &mut dyn FlashPort) {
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
                self.misses[waiting].push((Access::Unmap, port.now_ns()));
                start = end + 1;
            }
        }
        self.refresh_stale_pages(port);
    }

    pub(super) fn note_moves(&mut self) {
        while let Some(lpn) = self.pages.moved.as_mut().and_then(Vec::pop) {
            self.note_change(lpn);
        }
    }

    /// Misses in one translation page share a read that is already in flight.
    fn fetch_entry(&mut self, lpn: Lpn, port: &mut dyn FlashPort) {
        let page = self.translation_page(lpn);
        let awaited = &mut self.translation[page as usize].awaited;
        awaited.push(lpn);
        if awaited.len() == 1 {
            self.read_page(Job { page, stage: Stage::Fetching, miss: None }, port);
        }
    }

    /// A translation page that was never written takes no read.
    fn read_page(&mut self, job: Job, port: &mut dyn FlashPort) {
        let token = self.jobs.insert(job);
        match self.pages.locate(self.first_map_lpn + job.page) {
            Some(at) => port.submit(Work::read(at, Cause::Map).reporting(token)),
            None => self.job_ended(token, port),
        }
    }

    pub(super) fn job_ended(&mut self, token: u32, port: &mut dyn FlashPort) {
        let Job { page, stage, miss } = self.jobs[token];
        if let Stage::ReadingToRewrite = stage {
            self.jobs[token].stage = Stage::Programming;
            let work = Work::late_bound_program(self.first_map_lpn + page, Data::NONE, Cause::Map);
            return port.submit(work.reporting(token));
        }
        self.jobs.release(token);
        let state = &mut self.translation[page as usize];
        match (stage, miss) {
            (Stage::Fetching, _) => {
                std::mem::take(&mut state.awaited)
                    .into_iter()
                    .for_each(|lpn| self.cache_entry(lpn, port));
            }
            (_, Some(lpn)) => self.resume(lpn, port),
            (_, None) => {
                state.is_refreshing = false;
                self.stale.extend(state.is_stale.then_some(page));
            }
        }
    }

    /// If that evicts a dirty entry, the miss waits until its translation page is rewritten.
    fn cache_entry(&mut self, lpn: Lpn, port: &mut dyn FlashPort) {
        let evicted = self.cache.as_mut().and_then(|cache| cache.insert(lpn));
        let evicted = evicted.map(|(lpn, changed)| (self.translation_page(lpn), changed));
        match evicted.filter(|&(page, changed)| changed == self.translation[page as usize].version)
        {
            Some((page, _)) => {
                reached("a miss waits for the rewrite of an evicted entry");
                self.rewrite(page, Some(lpn), port);
            }
            None => self.resume(lpn, port),
        }
    }

    fn rewrite(&mut self, page: u32, miss: Option<Lpn>, port: &mut dyn FlashPort) {
        let state = &mut self.translation[page as usize];
        (state.version, state.is_stale) = (state.version + 1, false);
        self.read_page(Job { page, stage: Stage::ReadingToRewrite, miss }, port);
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
    fn refresh_stale_pages(&mut self, port: &mut dyn FlashPort) {
        while let Some(page) = self.stale.pop() {
            let state = &mut self.translation[page as usize];
            if state.is_stale && !state.is_refreshing {
                reached("a translation page that GC left stale is rewritten");
                state.is_refreshing = true;
                self.rewrite(page, None, port);
            }
        }
    }
}
