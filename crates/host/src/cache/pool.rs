//! The slots of a write-back buffer, and which of its pages its policy evicts.
//!
//! A slot holds a dirty page, a page that is being flushed or, if the read cache shares the pool, a
//! clean page. The policy knows the dirty and the clean ones, which are the pages that are *kept*.

use flashlane_base::{Lpn, reached};
use flashlane_flash::{HostWrite, Tag};
use flashlane_policy::cache::CachePolicy;
use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::lines::Extent;
use super::read_cache::CleanPages;
use super::state::{Backend, Cache};

/// A page that has been read stays in the read's own memory until the flush that it caused frees a
/// slot. So many can wait like that, and any more are not cached.
const MOST_LENT_SLOTS: u64 = 64;

/// What a page's flush must know of the write that made it dirty.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Writer {
    pub tenant: u16,
    pub hint: u8,
}

#[derive(Clone, Copy)]
pub struct WaitingWrite {
    pub tag: Tag,
    pub since_ns: u64,
    pub writer: Writer,
}

#[derive(Clone)]
pub struct Pool {
    pub policy: Box<dyn CachePolicy>,
    slots: u64,
    /// The most pages that are kept. Any slots beyond these are for pages that gather into program
    /// units. Without such slots, a page is flushed only once a write waits for its slot.
    pub capacity: u64,
    pub dirty: u64,
    pub clean: u64,
    /// Pages on their way to flash, and how many are kept so even if no write waits.
    pub flushing: u64,
    pub least_flushing: u64,
    /// The pages being flushed that the FTL has not taken over.
    pub unmapped: u64,
    /// Pages without a slot, in order. The writes of each wait for one slot between them.
    pub waiting: LinkedHashMap<Lpn, SmallVec<[WaitingWrite; 1]>, FxBuildHasher>,
    /// Of the dirty pages, but for those with the default.
    writers: FxHashMap<Lpn, Writer>,
    /// Scratch space for one flush: the pages that have been chosen, and their writes.
    pub chosen: Vec<Lpn>,
    pub batch: Vec<HostWrite>,
}

impl Pool {
    pub fn new(slots: u64, capacity: u64, policy: Box<dyn CachePolicy>) -> Pool {
        let (waiting, writers, chosen, batch) = Default::default();
        Pool {
            policy,
            slots,
            capacity,
            dirty: 0,
            clean: 0,
            flushing: 0,
            least_flushing: 0,
            unmapped: 0,
            waiting,
            writers,
            chosen,
            batch,
        }
    }

    pub fn kept(&self) -> u64 {
        self.dirty + self.clean
    }

    pub fn gathering_slots(&self) -> u64 {
        self.slots - self.capacity
    }

    pub fn has_free_slot(&self) -> bool {
        self.kept() + self.flushing < self.slots
    }

    /// The pages that are kept, and those that wait for one of them to be flushed.
    pub fn demand(&self) -> u64 {
        self.kept() + if self.gathering_slots() == 0 { self.waiting.len() as u64 } else { 0 }
    }

    pub fn note_writer(&mut self, lpn: Lpn, writer: Writer) {
        if writer == Writer::default() {
            self.take_writer(lpn);
        } else {
            self.writers.insert(lpn, writer);
        }
    }

    pub fn take_writer(&mut self, lpn: Lpn) -> Writer {
        if self.writers.is_empty() { None } else { self.writers.remove(&lpn) }.unwrap_or_default()
    }
}

impl Cache {
    #[inline(always)]
    pub(super) fn pool(&mut self) -> &mut Pool {
        let pool = self.buffer.as_mut().and_then(|buffer| buffer.write_back.as_mut());
        pool.expect("only a write-back buffer has a pool")
    }

    /// Evicts a page, and any that belong in one flush with it. The dirty ones join [`Pool::chosen`].
    pub(super) fn choose_victims(&mut self, batch_pages: Option<u32>) {
        loop {
            let lpn = self.pool().policy.evict();
            if CleanPages::in_pool(&mut self.read_cache).is_some_and(|it| it.remove(lpn)) {
                self.pool().clean -= 1;
            } else {
                self.choose(lpn);
            }
            let pool = self.pool();
            let goes_on = match batch_pages.filter(|_| !pool.chosen.is_empty()) {
                Some(pages) => pool.chosen.len() < pages as usize && pool.dirty > 0,
                None => pool.policy.evicts_more(),
            };
            if !goes_on {
                return;
            }
        }
    }

    /// Adds a dirty page to the next flush. It is then no longer dirty, but still held.
    pub(super) fn choose(&mut self, lpn: Lpn) {
        let page = Extent::page(lpn);
        let line = self.lines.of_held(page);
        debug_assert_ne!(self.lines.table[line].dirty & page.mask(), 0);
        self.lines.table[line].dirty &= !page.mask();
        let pool = self.pool();
        pool.dirty -= 1;
        pool.chosen.push(lpn);
    }

    pub(super) fn evict(&mut self, below: &mut Backend) {
        self.choose_victims(below.ftl.flush_pages());
        self.flush_chosen(below);
    }

    /// Returns whether a page that has been read may join the pool.
    pub(super) fn take_slot_for_read(&mut self, below: &mut Backend) -> bool {
        let pool = self.pool();
        let is_full = pool.demand() >= pool.capacity;
        if is_full && pool.kept() == 0
            || pool.kept() + pool.flushing >= pool.slots + MOST_LENT_SLOTS
        {
            reached("a page that was read finds no slot in the pool");
            return false;
        } else if is_full {
            self.evict(below);
        }
        self.pool().clean += 1;
        true
    }
}
