//! The parts of the cached map, its initial state and its figures.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::{Error, Fault, Lpn, ensure, ratio};
use flashlane_flash::{Flash, HostWrite};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use smallvec::SmallVec;

use super::log::MapLog;
use super::lookups::Access;
use super::settings::MapSizes;
use crate::map_cache::MapCache;
use crate::superblock::region::Region;
use crate::superblock::space::Space;

#[derive(Clone, Copy, Default)]
pub struct MapPage {
    /// Whether it maps any data of the initial state.
    pub is_initial: bool,
    /// Whether accesses wait for it to come from flash, or from the host's memory.
    pub is_awaited: bool,
    /// Whether it is in [`CachedMap::evicted`], and whether in [`CachedMap::journal`].
    pub is_evicted: bool,
    pub is_in_journal: bool,
    /// The changes to it that only the journal has.
    pub changes: u32,
}

/// In mapping units, but a page that is missed counts once.
#[derive(Clone, Copy, Default)]
pub struct LookupCounters {
    pub lookups: u64,
    pub misses: u64,
    pub hmb_hits: u64,
}

impl LookupCounters {
    pub fn figures(self) -> Option<Value> {
        let LookupCounters { lookups, misses, hmb_hits } = self;
        let hit_rate = ratio(lookups.saturating_sub(misses) as f64, lookups as f64)?;
        Some(json!({"hit_rate": hit_rate, "misses": misses, "hmb_hits": hmb_hits}))
    }
}

#[derive(Clone)]
pub struct CachedMap {
    pub(super) sizes: MapSizes,
    /// The initial state is set up without it.
    pub(super) is_active: bool,
    pub(super) pages: Vec<MapPage>,
    /// Its protected segment is the controller's memory, and the other is the host's.
    pub(super) cache: MapCache,
    pub(super) log: MapLog,
    /// By page, each with the time at which it came.
    pub(super) waiting: FxHashMap<u32, SmallVec<[(Access, u64); 1]>>,
    /// The pages that are being looked up in the host's memory, and when each lookup ends.
    pub(super) in_host: VecDeque<(u64, u32)>,
    /// Accesses that have their entries.
    pub(super) ready: VecDeque<Access>,
    /// Writes that have their entries, and wait for write-backs to catch up.
    pub(super) throttled: VecDeque<HostWrite>,
    /// Changed pages that have left the cache, and are in memory until the log takes them.
    pub(super) evicted: VecDeque<u32>,
    /// Pages that changed while they were not cached, oldest first.
    pub(super) journal: VecDeque<u32>,
    /// The changes that the journal has, and how many it keeps: a superblock's.
    pub(super) journal_changes: u64,
    pub(super) most_changes: u64,
    pub counters: LookupCounters,
}

impl CachedMap {
    /// Takes the superblocks of its log out of `space`.
    pub fn new(sizes: MapSizes, space: &mut Space) -> Result<CachedMap, Error> {
        let MapSizes { pages, controller_pages, hmb_pages, .. } = sizes;
        let capacity = controller_pages + hmb_pages;
        Ok(CachedMap {
            sizes,
            is_active: false,
            pages: vec![MapPage::default(); pages as usize],
            cache: MapCache::new(capacity, controller_pages.min(capacity - 1), pages, pages)?,
            log: MapLog::new(&sizes, space),
            waiting: FxHashMap::default(),
            in_host: VecDeque::new(),
            ready: VecDeque::new(),
            throttled: VecDeque::new(),
            evicted: VecDeque::new(),
            journal: VecDeque::new(),
            journal_changes: 0,
            most_changes: space.shape.units,
            counters: LookupCounters::default(),
        })
    }

    #[inline(always)]
    pub(super) fn page_of(&self, lpn: Lpn) -> u32 {
        (lpn.0 / self.sizes.entries_per_page) as u32
    }

    /// The initial state has data at these LPNs.
    pub fn note_initial(&mut self, lpns: Range<Lpn>) {
        let (first, end) =
            (self.page_of(lpns.start), lpns.end.0.div_ceil(self.sizes.entries_per_page));
        self.pages[first as usize..end as usize].iter_mut().for_each(|page| page.is_initial = true);
    }

    /// Fills the journal as uniform writes over the first units keep it: a page's changes grow with its time there.
    pub fn age(&mut self, units: u64) {
        self.note_initial(Lpn(0)..Lpn(units));
        let pages = self.initial_pages();
        let changes_from = |index: usize| {
            (self.most_changes as f64 * (1.0 - index as f64 / pages.len() as f64).powi(2)) as u64
        };
        let changes: Vec<_> =
            (0..pages.len()).map(|it| changes_from(it) - changes_from(it + 1)).collect();
        for (page, changes) in pages.into_iter().zip(changes).filter(|it| it.1 > 0) {
            self.note_changes(page, changes as u32);
        }
    }

    /// Puts the initial state's map on flash, once. The cache starts empty.
    pub fn start(&mut self, region: &mut Region, flash: &mut Flash) {
        if !std::mem::replace(&mut self.is_active, true) {
            self.log.prefill(&self.initial_pages(), region, flash);
        }
    }

    fn initial_pages(&self) -> Vec<u32> {
        (0..).zip(&self.pages).filter(|it| it.1.is_initial).map(|it| it.0).collect()
    }

    pub fn audit(&self) -> Result<(), Fault> {
        let is_at_rest =
            self.waiting.is_empty() && self.throttled.is_empty() && self.evicted.is_empty();
        ensure(is_at_rest, "no access and no write-back of the map is left waiting")?;
        ensure(self.cache.is_whole(), "the map cache's segments hold its pages")?;
        let changes = self.journal.iter().map(|&page| u64::from(self.pages[page as usize].changes));
        ensure(
            changes.sum::<u64>() == self.journal_changes
                && self.journal_changes <= self.most_changes,
            "the map's journal counts its changes, and is within its size",
        )?;
        self.log.audit()
    }
}
