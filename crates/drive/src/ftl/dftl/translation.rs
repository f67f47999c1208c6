//! The reads and rewrites of translation pages.

use smallvec::SmallVec;

use super::Dftl;
use crate::scheduler::Port;
use crate::work::{Cause, Data, Lpa, Work};

#[derive(Clone)]
pub struct TranslationPage {
    /// Goes up at each rewrite, which thereby cleans all of the page's cached entries at once.
    version: u64,
    /// The logical pages whose entries the read in flight will bring.
    awaited: SmallVec<[Lpa; 4]>,
    pub is_stale: bool,
    is_refreshing: bool,
}

impl Default for TranslationPage {
    fn default() -> TranslationPage {
        TranslationPage {
            version: 1,
            awaited: SmallVec::new(),
            is_stale: false,
            is_refreshing: false,
        }
    }
}

/// Flash work on one translation page.
#[derive(Clone, Copy, Default)]
pub struct Job {
    page: u32,
    stage: Stage,
    /// For a rewrite that an eviction caused, the miss that waits for it.
    miss: Option<Lpa>,
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Fetching,
    ReadingToRewrite,
    Programming,
}

impl Dftl {
    /// Misses in one translation page share a read that is already in flight.
    pub(super) fn fetch_entry(&mut self, lpa: Lpa, port: &mut Port<'_>) {
        let page = lpa / self.entries_per_page;
        let awaited = &mut self.translation[page as usize].awaited;
        awaited.push(lpa);
        if awaited.len() == 1 {
            self.read_page(Job { page, stage: Stage::Fetching, miss: None }, port);
        }
    }

    /// A translation page that was never written takes no read.
    fn read_page(&mut self, job: Job, port: &mut Port<'_>) {
        let token = self.jobs.insert(job);
        match self.pages.locate(self.first_map_lpa + job.page) {
            Some(at) => port.submit(Work::read(at, Cause::Map).reporting(token)),
            None => self.job_ended(token, port),
        }
    }

    pub(super) fn job_ended(&mut self, token: u32, port: &mut Port<'_>) {
        let Job { page, stage, miss } = self.jobs[token];
        if let Stage::ReadingToRewrite = stage {
            self.jobs[token].stage = Stage::Programming;
            let work = Work::program_anywhere(self.first_map_lpa + page, Data::NONE, Cause::Map);
            return port.submit(work.reporting(token));
        }
        self.jobs.release(token);
        let state = &mut self.translation[page as usize];
        match (stage, miss) {
            (Stage::Fetching, _) => {
                std::mem::take(&mut state.awaited)
                    .into_iter()
                    .for_each(|lpa| self.cache_entry(lpa, port));
            }
            (_, Some(lpa)) => self.resume(lpa, port),
            (_, None) => {
                state.is_refreshing = false;
                self.stale.extend(state.is_stale.then_some(page));
            }
        }
    }

    /// If that evicts a dirty entry, the miss waits until its translation page is rewritten.
    fn cache_entry(&mut self, lpa: Lpa, port: &mut Port<'_>) {
        let evicted = self.cache.as_mut().and_then(|cache| cache.insert(lpa));
        let evicted = evicted.map(|(lpa, changed)| (lpa / self.entries_per_page, changed));
        match evicted.filter(|&(page, changed)| changed == self.translation[page as usize].version)
        {
            Some((page, _)) => self.rewrite(page, Some(lpa), port),
            None => self.resume(lpa, port),
        }
    }

    fn rewrite(&mut self, page: u32, miss: Option<Lpa>, port: &mut Port<'_>) {
        let state = &mut self.translation[page as usize];
        (state.version, state.is_stale) = (state.version + 1, false);
        self.read_page(Job { page, stage: Stage::ReadingToRewrite, miss }, port);
    }

    /// A page has a new address: its cached entry is dirty, or else its translation page is stale.
    pub(super) fn note_change(&mut self, lpa: Lpa) {
        let Some(cache) = &mut self.cache else { return };
        let page = lpa / self.entries_per_page;
        let state = &mut self.translation[page as usize];
        match cache.peek(lpa) {
            Some(changed) => *changed = state.version,
            None if std::mem::replace(&mut state.is_stale, true) || state.is_refreshing => {}
            None => self.stale.push(page),
        }
    }

    /// Rewrites each stale translation page once, however many of its pages collection has moved.
    ///
    /// Only a host write sets this off. If collection did, the rewrites could cause more collection,
    /// and that more rewrites, for ever.
    pub(super) fn refresh_stale_pages(&mut self, port: &mut Port<'_>) {
        while let Some(page) = self.stale.pop() {
            let state = &mut self.translation[page as usize];
            if state.is_stale && !state.is_refreshing {
                state.is_refreshing = true;
                self.rewrite(page, None, port);
            }
        }
    }
}
