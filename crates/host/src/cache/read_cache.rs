//! Clean pages: those that were read from flash, and are kept for the next read.
//!
//! A write or a trim takes a page away as it takes effect, and with it the claim of any read that is
//! still fetching the old data. So the cache never holds a page both clean and dirty.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Data, Ended, HostRead, Outcome, Tag};
use flashlane_policy::cache::{CachePolicy, PageUse};
use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::lines::Extent;
use super::state::{Backend, Cache};

#[derive(Clone)]
pub struct ReadCache {
    pub(super) pages: CleanPages,
    /// `None` if its pages are in one pool with those of the write-back buffer.
    pub(super) own: Option<OwnRoom>,
}

#[derive(Clone)]
pub(super) struct OwnRoom {
    capacity: u64,
    pub policy: Box<dyn CachePolicy>,
}

#[derive(Clone, Default)]
pub(super) struct CleanPages {
    /// Pages that it never holds.
    bypassed: Vec<Range<Lpn>>,
    states: FxHashMap<Lpn, State>,
    /// How many of those are cached.
    count: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The read of this tag will bring the page.
    Fetching(Tag),
    Cached(Data),
}

impl ReadCache {
    pub fn new(capacity: u64, policy: Box<dyn CachePolicy>, bypassed: Vec<Range<Lpn>>) -> Self {
        ReadCache { own: Some(OwnRoom { capacity, policy }), ..ReadCache::pooled(bypassed) }
    }

    /// One that shares the slots and the policy of a write-back buffer.
    pub fn pooled(bypassed: Vec<Range<Lpn>>) -> Self {
        ReadCache { pages: CleanPages { bypassed, ..CleanPages::default() }, own: None }
    }
}

impl CleanPages {
    /// Returns whether it held the page.
    pub fn remove(&mut self, lpn: Lpn) -> bool {
        let Some(state) = self.states.remove(&lpn) else { return false };
        if let State::Fetching(_) = state {
            reached("a page changes while it is fetched for the read cache");
            return false;
        }
        self.count -= 1;
        true
    }

    /// The clean pages of a read cache that shares a write-back buffer's pool.
    #[inline(always)]
    pub fn in_pool(read_cache: &mut Option<Box<ReadCache>>) -> Option<&mut CleanPages> {
        read_cache.as_mut().filter(|it| it.own.is_none()).map(|it| &mut it.pages)
    }
}

impl Cache {
    /// For a drive with a read cache: its pages, and the policy that orders them.
    fn clean_pages(&mut self) -> (&mut CleanPages, &mut dyn CachePolicy) {
        match (self.read_cache.as_deref_mut(), &mut self.buffer) {
            (Some(ReadCache { pages, own: Some(own) }), _) => (pages, &mut *own.policy),
            (Some(ReadCache { pages, .. }), Some(Buffer { write_back: Some(pool), .. })) => {
                (pages, &mut *pool.policy)
            }
            _ => unreachable!("a read cache has a policy, or shares that of a write-back buffer"),
        }
    }

    /// Serves the pages that are here, and asks the FTL for each run of the others.
    #[inline(never)]
    pub(super) fn read_clean(&mut self, read: HostRead, Backend { ftl, flash, .. }: &mut Backend) {
        let (pages, policy) = self.clean_pages();
        if pages.bypassed.iter().any(|pages| pages.contains(&read.lpn)) {
            return ftl.read(read, flash);
        }
        // Only a whole page can be kept.
        let (read, mut first_missed) = (HostRead { sectors: [0; 2], ..read }, 0);
        for page in 0..read.pages {
            let (lpn, tag) = (read.lpn + page, read.tag.plus(page));
            let state = match read.precedes_write {
                true => pages.states.get(&lpn).copied(),
                false => Some(*pages.states.entry(lpn).or_insert(State::Fetching(tag))),
            };
            let Some(State::Cached(data)) = state else { continue };
            if !read.precedes_write {
                policy.on_hit(PageUse { lpn, tenant: read.tenant, is_write: false });
            }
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
    pub(super) fn fill(
        &mut self,
        extent: Extent,
        (tag, tenant): (Tag, u16),
        ended: Ended,
        below: &mut Backend,
    ) {
        for (page, lpn) in (0..).zip(extent.lpns()) {
            let (tag, mut data) = (tag.plus(page), ended.data);
            if self.clean_pages().0.states.get(&lpn) != Some(&State::Fetching(tag)) {
                continue;
            } else if ended.outcome == Outcome::Done && self.make_room_for_read(below) {
                below.flash.probes().tell(|probe| probe.read_contents(tag, &mut data));
                let (pages, policy) = self.clean_pages();
                pages.states.insert(lpn, State::Cached(data));
                pages.count += 1;
                policy.on_insert(PageUse { lpn, tenant, is_write: false });
            } else {
                self.clean_pages().0.states.remove(&lpn);
            }
        }
        if CleanPages::in_pool(&mut self.read_cache).is_some() {
            self.serve_waiting(None, below);
            self.advance_stirred(below);
        }
    }

    /// Returns whether one more clean page may be kept.
    fn make_room_for_read(&mut self, below: &mut Backend) -> bool {
        let Some(ReadCache { pages, own: Some(own) }) = self.read_cache.as_deref_mut() else {
            return self.take_slot_for_read(below);
        };
        if pages.count == own.capacity {
            pages.remove(own.policy.evict());
        }
        true
    }

    /// Takes the clean copies of pages that are being written. In a pool, they turn dirty in their slots.
    #[inline(never)]
    pub(super) fn supersede_clean(&mut self, extent: Extent) {
        if CleanPages::in_pool(&mut self.read_cache).is_none() || !self.keeps(extent.lpn) {
            self.drop_clean(extent.lpn..extent.lpn + extent.pages);
        }
    }

    /// Drops the pages of a range, in time that grows with the range or the cache, whichever is smaller.
    #[inline(never)]
    pub(super) fn drop_clean(&mut self, lpns: Range<Lpn>) {
        let ((pages, policy), mut dropped) = (self.clean_pages(), 0);
        let mut drop = |pages: &mut CleanPages, lpn| {
            if pages.remove(lpn) {
                policy.on_remove(lpn);
                dropped += 1;
            }
        };
        if lpns.end - lpns.start <= pages.states.len() as u64 {
            (lpns.start.0..lpns.end.0).for_each(|lpn| drop(pages, Lpn(lpn)));
        } else {
            let known = pages.states.keys();
            let mut inside: Vec<_> = known.filter(|lpn| lpns.contains(lpn)).copied().collect();
            inside.sort_unstable();
            inside.into_iter().for_each(|lpn| drop(pages, lpn));
        }
        if CleanPages::in_pool(&mut self.read_cache).is_some() {
            self.pool().clean -= dropped;
        }
    }
}
