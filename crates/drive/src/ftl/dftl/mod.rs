//! DFTL: page mapping whose map lives in translation pages on flash, with a cache of it in DRAM.
//!
//! The page FTL inside knows every address; this module adds the flash work that a drive would need
//! to find them out. Translation pages are further logical pages to it, kept in blocks of their own.

mod cache;
mod translation;

use cache::Cache;
use flashlane_nand::Page;
use smallvec::SmallVec;
use translation::{Job, TranslationPage};

use super::page::check_spare;
use super::{Ftl, FtlCounters, Kind, PageFtl, Setup};
use crate::RunError;
use crate::allocation::MapSize;
use crate::device::{BufferPolicy, Device};
use crate::error::Fault;
use crate::scheduler::{Placer, Port, Step, Untimed, Urgency};
use crate::store::{Lead, PageSet, Slab};
use crate::work::{Cause, Data, Lpa, PageWrite, Ticket};

/// An entry on flash is a physical address; in the cache it has its logical address too.
const ENTRY_BYTES: u64 = 4;
pub const CACHED_ENTRY_BYTES: u64 = 2 * ENTRY_BYTES;

pub const KIND: Kind = Kind {
    name: "dftl",
    help: "page mapping, with the map on flash and part of it cached",
    ignores: super::page::KIND.ignores,
    check: |device| check_spare(device, map_pages(device)),
    places_at_dispatch: true,
    buffer_policy: BufferPolicy::Lru,
    build: |setup| Ok(Box::new(Dftl::new(setup)?)),
};

fn entries_per_page(device: &Device) -> u32 {
    device.geometry.page_bytes / ENTRY_BYTES as u32
}

/// The entries that the cache holds, unless it holds them all.
pub fn partial_cache_entries(device: &Device) -> Option<u64> {
    let entries = device.ftl.dftl_cache_bytes / CACHED_ENTRY_BYTES;
    (entries < device.user_pages()).then_some(entries)
}

/// A cache that holds the whole map starts warm and never evicts, so it needs no translation pages.
fn map_pages(device: &Device) -> u64 {
    partial_cache_entries(device)
        .map_or(0, |_| device.user_pages().div_ceil(entries_per_page(device).into()))
}

#[derive(Clone, Copy)]
enum Access {
    Read(Ticket),
    Write(PageWrite),
    Trim(Ticket),
}

pub struct Dftl {
    pages: PageFtl,
    cache: Option<Cache>,
    /// Accesses that wait for their entry, in order.
    misses: PageSet<SmallVec<[Access; 1]>>,
    translation: Vec<TranslationPage>,
    /// Translation pages that are out of date on flash, and whose changes are not in the cache.
    stale: Vec<u32>,
    jobs: Slab<Job>,
    entries_per_page: u32,
    first_map_lpa: Lpa,
    map_size: MapSize,
}

impl Dftl {
    fn new(setup: &Setup<'_>) -> Result<Dftl, RunError> {
        let device = setup.device;
        let (map_pages, entries) = (map_pages(device), partial_cache_entries(device));
        let mut pages = PageFtl::new(setup, map_pages)?;
        pages.moved = entries.map(|_| Vec::new());
        let cache_bytes = entries.unwrap_or(device.user_pages()) * CACHED_ENTRY_BYTES;
        Ok(Dftl {
            pages,
            cache: entries
                .map(|it| Cache::new(it, device.user_pages(), setup.requests))
                .transpose()?,
            misses: PageSet::default(),
            translation: vec![TranslationPage::default(); map_pages as usize],
            stale: Vec::new(),
            jobs: Slab::default(),
            entries_per_page: entries_per_page(device),
            first_map_lpa: device.user_pages() as Lpa,
            // The directory has an address for each translation page.
            map_size: MapSize {
                entry_bits: 8 * CACHED_ENTRY_BYTES as u32,
                bytes: cache_bytes + map_pages * ENTRY_BYTES,
            },
        })
    }

    fn access(&mut self, lpa: Lpa, access: Access, port: &mut Port<'_>) {
        self.note_moves();
        let waiting = self.misses.find(lpa);
        let hit = waiting.is_none() && self.cache.as_mut().is_none_or(|it| it.touch(lpa));
        let counters = self.pages.counters().map_cache.get_or_insert_default();
        *if hit { &mut counters.hits } else { &mut counters.misses } += 1;
        if hit {
            self.perform(lpa, access, port);
        } else if let Some(waiting) = waiting {
            self.misses[waiting].push(access);
        } else {
            self.misses.insert(lpa, SmallVec::from_buf([access]));
            self.fetch_entry(lpa, port);
        }
    }

    /// Runs the accesses that waited for an entry.
    fn resume(&mut self, lpa: Lpa, port: &mut Port<'_>) {
        let Some(waiting) = self.misses.find(lpa) else { return };
        let accesses = std::mem::take(&mut self.misses[waiting]);
        self.misses.remove(waiting);
        for access in accesses {
            self.perform(lpa, access, port);
        }
    }

    fn perform(&mut self, lpa: Lpa, access: Access, port: &mut Port<'_>) {
        match access {
            Access::Read(ticket) => return self.pages.read(lpa, ticket, port),
            Access::Write(write) => self.pages.write(&[write], port),
            Access::Trim(ticket) => self.pages.trim(lpa, ticket, port),
        }
        self.note_change(lpa);
        self.refresh_stale_pages(port);
    }

    fn note_moves(&mut self) {
        while let Some(lpa) = self.pages.moved.as_mut().and_then(Vec::pop) {
            self.note_change(lpa);
        }
    }
}

impl Ftl for Dftl {
    fn read(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        self.access(lpa, Access::Read(ticket), port);
    }

    fn write(&mut self, writes: &[PageWrite], port: &mut Port<'_>) {
        writes.iter().for_each(|&write| self.access(write.lpa, Access::Write(write), port));
    }

    fn trim(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        self.access(lpa, Access::Trim(ticket), port);
    }

    fn work_ended(&mut self, token: u32, _: Data, port: &mut Port<'_>) {
        self.note_moves();
        self.job_ended(token, port);
    }

    fn prefetch(&self, lpa: Lpa, lead: Lead) {
        self.pages.prefetch(lpa, lead);
        self.cache.as_ref().inspect(|cache| cache.prefetch(lpa, lead));
    }

    fn preload(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        for lpa in lpas.iter().filter(|_| self.cache.is_some()) {
            self.translation[(lpa / self.entries_per_page) as usize].is_stale = true;
        }
        self.pages.preload(lpas, flash)
    }

    /// Writes each translation page that maps initial data, and leaves the cache cold.
    fn end_preload(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        let pages = (0..).zip(&mut self.translation);
        let used =
            pages.filter_map(|(number, page)| std::mem::take(&mut page.is_stale).then_some(number));
        self.pages.preload(
            &used.map(|number: u32| self.first_map_lpa + number).collect::<Vec<_>>(),
            flash,
        )
    }

    fn overwrite(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.pages.overwrite(lpas, flash)?;
        self.pages.moved.as_mut().map(Vec::clear);
        Ok(())
    }

    fn counters(&mut self) -> &mut FtlCounters {
        self.pages.counters()
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }

    fn is_worn_out(&self) -> bool {
        self.pages.is_worn_out()
    }
}

impl Placer for Dftl {
    delegate::delegate! {
        to self.pages {
            fn has_room(&self, plane: u32, lpa: Lpa) -> bool;
            fn can_share(&self, first_plane: u32, planes: u64) -> bool;
            fn align(&mut self, first_plane: u32, planes: u64);
            fn place(&mut self, plane: u32, lpa: Lpa) -> Page;
            fn has_wishes(&self) -> bool;
            fn pop_wish(&mut self) -> Option<(u32, Urgency)>;
            fn next_step(&mut self, die: u32) -> Option<(Step<'_>, Cause)>;
            fn place_moved(&mut self, from: Page) -> Option<Page>;
            fn next_plain_move(&mut self, die: u32) -> Option<(Page, Page, Cause)>;
            fn erased(&mut self, die: u32);
        }
    }
}
