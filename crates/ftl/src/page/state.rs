//! What page mapping holds.

use std::ops::Range;

use flashlane_base::random::{Purpose, Rng, stream};
use flashlane_base::store::{PerDie, PerPlane};
use flashlane_base::{Error, Lpn, Pba, PlaneId, Ppa, Ppn};
use flashlane_flash::Cause;
use flashlane_nand::CommandSet;
use flashlane_policy::victim::VictimPolicy;

use super::map::PageMap;
use super::space::{Space, Stream};
use crate::ftl::FtlCounters;
use crate::kind::Setup;
use crate::map_size::{MapSize, page_map_size};
use crate::spec::DriveSpec;

/// The erased blocks that a plane needs: one for each block that it keeps open, and one more.
pub fn floor_blocks(spec: &DriveSpec<'_>, map_pages: u64) -> u32 {
    2 + u32::from(spec.gc.separate_block) + u32::from(map_pages > 0)
}

/// The state of one die's GC.
#[derive(Clone, Default)]
pub struct DieGc {
    /// The victims, at most one in each plane. They are erased together.
    pub victims: Vec<Pba>,
    /// For each victim, the pages that blind copyback may still skip and leave a net gain.
    pub skips: Vec<u32>,
    /// The victim whose pages are moving, and the PPNs of it that may still be valid.
    pub current: usize,
    pub unmoved: Range<usize>,
    pub cause: Cause,
    /// Planes that owe a round of wear levelling.
    pub cold_planes: Vec<PlaneId>,
    /// The block that waits to be reclaimed.
    pub due: Option<Pba>,
}

impl DieGc {
    /// Whether a plane has blocks to move although it needs no GC.
    pub fn owes_work(&self, plane: PlaneId) -> bool {
        self.cold_planes.contains(&plane) || self.due.is_some_and(|it| it.plane == plane)
    }
}

#[derive(Clone)]
pub struct PageFtl {
    pub(super) map: PageMap,
    pub(super) space: Space,
    pub(super) gc: PerDie<DieGc>,
    /// The pages of the victim that the last step of GC moves.
    pub(super) run: Vec<u16>,
    pub(super) policy: Box<dyn VictimPolicy>,
    separate_block: bool,
    pub(super) commands: CommandSet,
    pub(super) static_threshold: Option<u32>,
    pub(super) rng: Rng,

    /// Logical pages from here up hold a map that is kept on flash.
    pub(super) user_pages: u64,
    pub(super) map_size: MapSize,
    pub(super) counters: FtlCounters,
    pub(super) worn_out: bool,
    /// When the map is on flash: the host's pages that GC has moved since last asked.
    pub(crate) moved: Option<Vec<Lpn>>,
}

impl PageFtl {
    /// `map_pages` more logical pages follow the host's, and are kept in blocks of their own.
    pub(crate) fn new(setup: &Setup<'_>, map_pages: u64) -> Result<PageFtl, Error> {
        let spec = setup.spec;
        let (geometry, allocation) = (spec.geometry, &spec.allocation);
        let logical_pages = spec.user_pages() + map_pages;
        let policy = setup.victim_policy(spec.user_pages());
        let mut space = Space::new(setup, floor_blocks(spec, map_pages), logical_pages)?;
        space.changed = policy.follows_changes().then(|| PerPlane::with_length(geometry.planes()));
        Ok(PageFtl {
            map: PageMap::new(geometry, logical_pages, setup.requests, setup.density())?,
            space,
            gc: PerDie::with_length(geometry.dies()),
            run: Vec::new(),
            policy,
            separate_block: spec.gc.separate_block,
            commands: spec.commands,
            static_threshold: spec.wear.static_threshold,
            rng: stream(setup.seed, Purpose::Victims),

            user_pages: spec.user_pages(),
            map_size: page_map_size(spec, &allocation.levels()),
            counters: FtlCounters::default(),
            worn_out: false,
            moved: None,
        })
    }

    pub(crate) fn flash_pages(&self) -> u64 {
        self.space.geometry.pages()
    }

    /// The full blocks of a map that is kept on flash.
    pub(crate) fn full_map_blocks(&self) -> usize {
        let blocks = self.space.block_uses().into_iter();
        blocks.filter(|it| it.is_full && it.stream == Some(Stream::Map as u8)).count()
    }

    #[inline(always)]
    pub(crate) fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.map.get(lpn).map(|ppn| self.space.numbers.ppa(ppn))
    }

    /// Unmaps a range, and calls `unmapped` for each page that was mapped.
    pub(crate) fn unmap(&mut self, mut lpns: Range<Lpn>, mut unmapped: impl FnMut(Lpn)) {
        while let Some(lpn) = self.map.first_mapped_in(lpns.clone()) {
            let old = self.map.remove(lpn);
            self.invalidate(old);
            unmapped(lpn);
            lpns.start = lpn + 1;
        }
    }

    #[inline]
    pub(super) fn stream_of(&self, lpn: Lpn, moved: bool) -> Stream {
        match lpn.0 >= self.user_pages {
            true => Stream::Map,
            false if moved && self.separate_block => Stream::Moved,
            false => Stream::Host,
        }
    }

    #[inline]
    pub(super) fn invalidate(&mut self, old: Option<Ppn>) {
        if let Some(ppn) = old {
            self.counters.invalidated_pages += 1;
            self.space.invalidate(ppn);
        }
    }
}
