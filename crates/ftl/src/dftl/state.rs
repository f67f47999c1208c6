//! What DFTL holds, and how large its cache and its map are.

use flashlane_base::store::{LpnMap, Slab};
use flashlane_base::{Error, Lpn};
use flashlane_flash::{HostRead, HostWrite, Tag};
use smallvec::SmallVec;

use crate::kind::Setup;
use crate::map_cache::MapCache;
use crate::map_size::MapSize;
use crate::page::PageFtl;
use crate::spec::DriveSpec;

/// An entry on flash is a physical address; in the cache it has its logical address too.
const ENTRY_BYTES: u64 = 4;
const CACHED_ENTRY_BYTES: u64 = 2 * ENTRY_BYTES;

#[derive(Debug, Clone, Default)]
pub struct DftlOptions {
    pub cache_bytes: u64,
}

fn entries_per_page(spec: &DriveSpec<'_>) -> u64 {
    u64::from(spec.geometry.page_bytes) / ENTRY_BYTES
}

/// The entries that the cache holds, unless it holds them all.
pub fn partial_cache_entries(spec: &DriveSpec<'_>) -> Option<u64> {
    let entries = spec.ftl.options.get::<DftlOptions>().cache_bytes / CACHED_ENTRY_BYTES;
    (entries < spec.user_pages()).then_some(entries)
}

/// A cache that holds the whole map starts warm and never evicts, so it needs no translation pages.
pub fn map_pages(spec: &DriveSpec<'_>) -> u64 {
    partial_cache_entries(spec).map_or(0, |_| spec.user_pages().div_ceil(entries_per_page(spec)))
}

#[derive(Clone)]
pub struct TranslationPage {
    /// The page's version. It rises at each rewrite, which cleans all of the page's cached entries at
    /// once.
    pub version: u64,
    /// The logical pages whose entries the read in flight will bring.
    pub awaited: SmallVec<[Lpn; 4]>,
    pub is_stale: bool,
    pub is_refreshing: bool,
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

/// A read, or a read and a rewrite, of one translation page.
#[derive(Clone, Copy, Default)]
pub struct TranslationJob {
    pub page: u32,
    pub stage: TranslationStage,
    /// For a rewrite that an eviction caused, the miss that waits for it.
    pub miss: Option<Lpn>,
}

#[derive(Clone, Copy, Default)]
pub enum TranslationStage {
    #[default]
    Fetching,
    ReadingToRewrite,
    Programming,
}

#[derive(Clone, Copy)]
pub enum Access {
    Read(HostRead),
    Write(HostWrite),
    Trim(Tag),
    /// A page of a long trim, which nobody waits for, behind a read that missed.
    Unmap,
}

impl Access {
    pub fn tenant(self) -> u16 {
        match self {
            Access::Read(HostRead { tenant, .. }) | Access::Write(HostWrite { tenant, .. }) => {
                tenant
            }
            Access::Trim(_) | Access::Unmap => flashlane_flash::NO_TENANT,
        }
    }

    pub fn tag(self) -> Option<Tag> {
        match self {
            Access::Read(HostRead { tag, .. })
            | Access::Trim(tag)
            | Access::Write(HostWrite { tag, .. }) => Some(tag),
            Access::Unmap => None,
        }
    }
}

#[derive(Clone)]
pub struct Dftl {
    pub(super) pages: PageFtl,
    pub(super) cache: Option<MapCache>,
    /// Accesses that wait for their entry, in order, each with when it came.
    pub(super) misses: LpnMap<SmallVec<[(Access, u64); 1]>>,
    pub(super) translation: Vec<TranslationPage>,
    /// Translation pages that are out of date on flash, and whose changes are not in the cache.
    pub(super) stale: Vec<u32>,
    pub(super) jobs: Slab<TranslationJob>,
    pub(super) entries_per_page: u64,
    pub(super) first_map_lpn: Lpn,
    pub(super) map_size: MapSize,
    pub(super) hit_count: u64,
    pub(super) miss_count: u64,
}

impl Dftl {
    pub(super) fn new(setup: &Setup<'_>) -> Result<Dftl, Error> {
        let spec = setup.spec;
        let (map_pages, entries) = (map_pages(spec), partial_cache_entries(spec));
        let mut pages = PageFtl::new(setup, map_pages)?;
        pages.moved = entries.map(|_| Vec::new());
        let cache_bytes = entries.unwrap_or(spec.user_pages()) * CACHED_ENTRY_BYTES;
        Ok(Dftl {
            pages,
            // Four fifths are protected, so that one scan cannot flush the entries that are in real use.
            cache: entries
                .map(|it| MapCache::new(it, it * 4 / 5, spec.user_pages(), setup.requests))
                .transpose()?,
            misses: LpnMap::default(),
            translation: vec![TranslationPage::default(); map_pages as usize],
            stale: Vec::new(),
            jobs: Slab::default(),
            hit_count: 0,
            miss_count: 0,
            entries_per_page: entries_per_page(spec),
            first_map_lpn: Lpn(spec.user_pages()),
            // The directory has an address for each translation page.
            map_size: MapSize {
                entry_bits: 8 * CACHED_ENTRY_BYTES as u32,
                bytes: cache_bytes + map_pages * ENTRY_BYTES,
            },
        })
    }

    /// The translation page that holds a logical page's entry.
    #[inline]
    pub(super) fn translation_page(&self, lpn: Lpn) -> u32 {
        (lpn.0 / self.entries_per_page) as u32
    }
}
