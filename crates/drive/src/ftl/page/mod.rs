//! Page mapping: any logical page may go to any free page, chosen when its write is dispatched.

mod align;
mod collect;
mod map;
mod space;
mod untimed;

use collect::Collection;
use flashlane_nand::{CommandSet, Page, Use};
use map::PageMap;
use space::{Space, Stream};

use super::{Ftl, FtlCounters, Kind, Setup, spare_too_small};
use crate::RunError;
use crate::allocation::{Dealer, MapSize, map_size};
use crate::device::{BufferPolicy, Device, GcSettings};
use crate::error::Fault;
use crate::random::{self, Purpose, Rng};
use crate::scheduler::{Placer, Port, Step, Untimed, Urgency};
use crate::store::Lead;
use crate::work::{Cause, Data, Lpa, PageWrite, Ticket, Work};

pub const KIND: Kind = Kind {
    name: "page",
    help: "page mapping, with the whole map in DRAM",
    ignores: &["ftl.random_logs", "ftl.sequential_logs", "ftl.concurrent_merges"],
    check: |device| check_spare(device, 0),
    places_at_dispatch: true,
    buffer_policy: BufferPolicy::Lru,
    build: |setup| Ok(Box::new(PageFtl::new(setup, 0)?)),
};

/// The erased blocks that a plane needs: one for each block that it keeps open, and one more.
fn floor_blocks(device: &Device, map_pages: u64) -> u32 {
    2 + u32::from(device.gc.separate_block) + u32::from(map_pages > 0)
}

/// Refuses a drive whose fullest plane could not keep its floor of erased blocks.
pub(super) fn check_spare(device: &Device, map_pages: u64) -> Result<(), String> {
    let geometry = &device.geometry;
    let planes = u64::from(geometry.planes());
    let (floor, bad) = (floor_blocks(device, map_pages), device.bad_blocks().div_ceil(planes));
    let usable_blocks = u64::from(geometry.blocks_per_plane).saturating_sub(u64::from(floor) + bad);
    let usable_pages = usable_blocks * u64::from(geometry.pages_per_block) * planes;
    let most_user_pages = usable_pages.saturating_sub(map_pages);
    if device.user_pages() <= most_user_pages {
        return Ok(());
    }
    let bad = if bad > 0 { format!(", besides its {bad} bad") } else { String::new() };
    let need = format!("each plane needs {floor} spare blocks for garbage collection{bad}");
    Err(spare_too_small(device, &need, most_user_pages))
}

pub struct PageFtl {
    map: PageMap,
    space: Space,
    /// For each die.
    collections: Vec<Collection>,
    gc: GcSettings,
    commands: CommandSet,
    static_threshold: Option<u32>,
    rng: Rng,
    dealer: Dealer,
    /// Logical pages from here up hold a map that is kept on flash.
    user_pages: u64,
    map_size: MapSize,
    counters: FtlCounters,
    worn_out: bool,
    /// When the map is on flash: the host's pages that collection has moved since last asked.
    pub(super) moved: Option<Vec<Lpa>>,
}

impl PageFtl {
    /// `map_pages` more logical pages follow the host's, and are kept in blocks of their own.
    pub(super) fn new(setup: &Setup<'_>, map_pages: u64) -> Result<PageFtl, RunError> {
        let device = setup.device;
        let (geometry, allocation) = (device.geometry, &device.allocation);
        let logical_pages = device.user_pages() + map_pages;
        Ok(PageFtl {
            map: PageMap::new(geometry, logical_pages, setup.requests, setup.touch())?,
            space: Space::new(setup, floor_blocks(device, map_pages), logical_pages)?,
            collections: vec![Collection::default(); geometry.dies() as usize],
            gc: device.gc.clone(),
            commands: device.commands,
            static_threshold: device.wear.static_threshold,
            rng: random::stream(setup.seed, Purpose::Victims),
            dealer: Dealer::new(&geometry, &allocation.strategy, &allocation.priority),
            user_pages: device.user_pages(),
            map_size: map_size(device, &allocation.strategy),
            counters: FtlCounters::default(),
            worn_out: false,
            moved: None,
        })
    }

    #[inline]
    pub(super) fn locate(&self, lpa: Lpa) -> Option<Page> {
        self.map.get(lpa).map(|number| self.space.numbers.page(number))
    }

    #[inline]
    fn stream_of(&self, lpa: Lpa, moved: bool) -> Stream {
        match u64::from(lpa) >= self.user_pages {
            true => Stream::Map,
            false if moved && self.gc.separate_block => Stream::Moved,
            false => Stream::Host,
        }
    }

    #[inline]
    fn invalidate(&mut self, number: Option<u32>) {
        if let Some(number) = number {
            self.counters.invalidated_pages += 1;
            self.space.invalidate(number);
        }
    }
}

impl Ftl for PageFtl {
    #[inline(always)]
    fn read(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        match self.locate(lpa) {
            Some(at) => port.submit(Work::read(at, Cause::Host).answering(ticket)),
            None => port.answer_unwritten(ticket),
        }
    }

    #[inline(always)]
    fn write(&mut self, writes: &[PageWrite], port: &mut Port<'_>) {
        for &PageWrite { lpa, data, ticket } in writes {
            port.submit(Work::program_anywhere(lpa, data, Cause::Host).answering(ticket));
        }
    }

    fn trim(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>) {
        let old = self.map.remove(lpa);
        self.invalidate(old);
        port.answer(ticket, Data::NONE);
    }

    #[inline]
    fn prefetch(&self, lpa: Lpa, lead: Lead) {
        self.map.prefetch(lpa, lead);
    }

    fn preload(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.write_untimed(lpas, flash)
    }

    fn overwrite(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.write_untimed(lpas, flash)
    }

    fn counters(&mut self) -> &mut FtlCounters {
        &mut self.counters
    }

    fn map_size(&self) -> MapSize {
        self.map_size
    }

    #[inline]
    fn is_worn_out(&self) -> bool {
        self.worn_out
    }
}

impl Placer for PageFtl {
    #[inline(always)]
    fn has_room(&self, plane: u32, lpa: Lpa) -> bool {
        self.space.has_room(plane, self.stream_of(lpa, false))
    }

    #[inline]
    fn can_share(&self, first_plane: u32, planes: u64) -> bool {
        self.space.common_row(&self.commands, first_plane, planes).is_some()
    }

    fn align(&mut self, first_plane: u32, planes: u64) {
        self.space.align(&self.commands, first_plane, planes);
    }

    #[inline(always)]
    fn place(&mut self, plane: u32, lpa: Lpa) -> Page {
        let (at, number) = self.space.take(plane, self.stream_of(lpa, false), false);
        let old = self.map.replace(lpa, number);
        self.invalidate(old);
        at
    }

    #[inline(always)]
    fn has_wishes(&self) -> bool {
        self.space.has_wishes()
    }

    #[inline(always)]
    fn pop_wish(&mut self) -> Option<(u32, Urgency)> {
        self.space.pop_wish()
    }

    #[inline]
    fn next_step(&mut self, die: u32) -> Option<(Step<'_>, Cause)> {
        self.step(die)
    }

    #[inline]
    fn place_moved(&mut self, from: Page) -> Option<Page> {
        let number = self.space.numbers.of(from);
        self.space.is_valid(number).then(|| self.relocate(from.plane, number).0)
    }

    #[inline(always)]
    fn next_plain_move(&mut self, die: u32) -> Option<(Page, Page, Cause)> {
        let (_, from, number) =
            self.next_valid_page(die).filter(|_| self.commands.copyback == Use::Off)?;
        Some((from, self.relocate(from.plane, number).0, self.collections[die as usize].cause()))
    }

    fn erased(&mut self, die: u32) {
        self.end_collection(die);
    }
}
