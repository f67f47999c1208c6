//! Clean pages: those that were read from flash, and are kept for the next read.
//!
//! A write or a trim drops a page as it takes effect, and with it the claim of any read that is still
//! fetching the old data. So the cache never holds a page both clean and dirty.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Data, Ended, Flash, HostRead, Outcome, Tag};
use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lines::Extent;
use super::state::Backend;

#[derive(Clone)]
pub struct ReadCache {
    /// Pages that it never holds.
    bypassed: Vec<Range<Lpn>>,
    capacity_pages: u64,
    /// Least recently used first. Only `hit`, `insert`, `evict` and `remove` change the order, so
    /// another policy of replacement needs to hear only from those.
    pages: LinkedHashMap<Lpn, Data, FxBuildHasher>,
    /// For each page that is being fetched, the read that will bring it.
    fetching: FxHashMap<Lpn, Tag>,
}

impl ReadCache {
    pub fn new(capacity_pages: u64, bypassed: Vec<Range<Lpn>>) -> ReadCache {
        let (pages, fetching) = Default::default();
        ReadCache { bypassed, capacity_pages, pages, fetching }
    }

    /// Serves the pages that are here, and asks the FTL for each run of the others.
    #[inline(never)]
    pub(super) fn read(&mut self, read: HostRead, Backend { ftl, flash, .. }: &mut Backend) {
        if self.bypassed.iter().any(|pages| pages.contains(&read.lpn)) {
            return ftl.read(read, flash);
        }
        // Only a whole page can be kept.
        let (read, mut first_missed) = (HostRead { sectors: [0; 2], ..read }, 0);
        for page in 0..read.pages {
            let (lpn, tag) = (read.lpn + page, read.tag.plus(page));
            let Some(data) = self.hit(lpn) else {
                if !read.precedes_write {
                    self.fetching.entry(lpn).or_insert(tag);
                }
                continue;
            };
            if first_missed < page {
                ftl.read(read.part(first_missed, page - first_missed), flash);
            }
            first_missed = page + 1;
            let outcome = Outcome::InMemory;
            flash.report(Ended { tag: Some(tag), ftl_tag: None, pages: 1, data, outcome });
        }
        if first_missed < read.pages {
            ftl.read(read.part(first_missed, read.pages - first_missed), flash);
        }
    }

    /// Keeps what a read has brought from flash, unless it has been written or trimmed since.
    #[inline(never)]
    pub(super) fn fill(&mut self, extent: Extent, tag: Tag, ended: Ended, flash: &mut Flash) {
        for (page, lpn) in (0..).zip(extent.lpns()) {
            let (tag, mut data) = (tag.plus(page), ended.data);
            if self.fetching.get(&lpn) == Some(&tag) {
                self.fetching.remove(&lpn);
                if ended.outcome == Outcome::Done {
                    flash.probes().tell(|probe| probe.read_contents(tag, &mut data));
                    self.insert(lpn, data);
                }
            }
        }
    }

    /// Drops the pages of a range, in time that grows with the range or the cache, whichever is smaller.
    #[inline(never)]
    pub(crate) fn invalidate(&mut self, lpns: Range<Lpn>) {
        if lpns.end - lpns.start <= (self.pages.len() + self.fetching.len()) as u64 {
            return (lpns.start.0..lpns.end.0).for_each(|lpn| self.remove(Lpn(lpn)));
        }
        let known = self.pages.keys().chain(self.fetching.keys());
        let inside: Vec<_> = known.filter(|lpn| lpns.contains(lpn)).copied().collect();
        inside.into_iter().for_each(|lpn| self.remove(lpn));
    }

    fn hit(&mut self, lpn: Lpn) -> Option<Data> {
        self.pages.to_back(&lpn).copied()
    }

    fn insert(&mut self, lpn: Lpn, data: Data) {
        if self.pages.len() as u64 == self.capacity_pages {
            self.evict();
        }
        self.pages.insert(lpn, data);
    }

    fn evict(&mut self) {
        self.pages.pop_front();
    }

    fn remove(&mut self, lpn: Lpn) {
        self.pages.remove(&lpn);
        if self.fetching.remove(&lpn).is_some() {
            reached("a page changes while it is fetched for the read cache");
        }
    }
}
