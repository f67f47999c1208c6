//! The blocks of each plane: which are erased, open or full, and whether the plane should collect.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_base::store::{Bits, Density, PerPlane, SmallTable, Table};
use flashlane_base::{DieId, Error, Pba, PlaneId, Ppa, Ppn, reached};
use flashlane_flash::Urgency;
use flashlane_nand::{Geometry, PageNumbers};
use flashlane_policy::allocation::BlockChoice;
use flashlane_policy::victim::{Candidates, Ranks};

use crate::gc_mode::{GcMode, ordered_gain};
use crate::kind::Setup;

/// Kinds of data that fill blocks of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Host,
    Moved,
    Map,
}

/// The next free page of a block that is being filled.
///
/// In the order of [`Ppa`], the fields are loaded as one word, which stalls behind the store to `page`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct WritePoint {
    pub page: u32,
    pub block: u32,
}

#[derive(Clone, Default)]
pub struct Plane {
    /// The open block of each stream. The host's is opened ahead of need, so that its next page is
    /// always known.
    pub open: [Option<WritePoint>; 3],
    /// Blocks that a blind multi-plane program left part filled.
    pub parked: Vec<WritePoint>,
    /// The block after the one last opened.
    pub search_from: u32,
    pub erased_blocks: u32,
    pub floor_blocks: u32,
    pub free_pages: u64,
    /// The invalid and skipped pages of full blocks, the victim aside.
    pub reclaimable_pages: u64,
    /// All pages ever taken: the clock by which blocks age.
    used_pages: u64,
    good_blocks: u32,
    /// The pages that GC has yet to free for the host's last order to collect.
    ordered_pages: u32,
    /// A victim is under way, or a round of wear levelling is due.
    pub collecting: bool,
    pub urgency: Urgency,
}

#[derive(Clone)]
pub struct Space {
    pub geometry: Geometry,
    pub numbers: PageNumbers,
    pub planes: PerPlane<Plane>,
    /// Whether each page is valid, by PPN.
    pub valid: Bits,
    /// The blocks that are in use or bad. This and the tables after it go by block index.
    taken: Bits,
    /// Each block's rank: see [`Candidates::ranks`].
    ranks: Table<u16>,
    filled_at: Table<u64>,
    erases: Table<u32>,
    /// The stream that last opened each block.
    streams: Table<u8>,
    /// GC's threshold, and the one in force, which is 0 while the host defers GC.
    usual_threshold_pages: u64,
    threshold_pages: u64,
    floor_blocks: u32,
    /// The good blocks that a plane needs for its share of the data and its floor.
    needed_blocks: u32,
    choice: BlockChoice,
    preemptible: bool,
    erase_limit: Option<u32>,
    /// Skipped pages that are not yet in the FTL's counters.
    pub skipped_pages: u64,
    /// For each plane, the blocks of [`Candidates::changed`].
    pub changed: Option<PerPlane<Vec<u32>>>,
    /// Planes whose urgency has changed.
    pub urgency_changes: Vec<PlaneId>,
    /// How many planes have any urgency.
    pub collecting_planes: u32,
}

/// Extra erased blocks that a plane keeps once a victim may fail to come back.
const RETIREMENT_RESERVE_BLOCKS: u32 = 2;

impl Space {
    pub fn new(setup: &Setup<'_>, floor_blocks: u32, logical_pages: u64) -> Result<Space, Error> {
        let (spec, geometry) = (setup.spec, setup.spec.geometry);
        let share_pages = logical_pages.div_ceil(geometry.planes().into());
        let threshold_pages =
            (spec.gc_threshold() * geometry.pages_per_plane() as f64).ceil() as u64;
        let mut space = Space {
            geometry,
            numbers: PageNumbers::new(&geometry),
            planes: SmallTable::with_length(geometry.planes()),
            valid: Bits::new(geometry.pages(), setup.density())?,
            taken: Bits::new(geometry.blocks(), Density::Sparse)?,
            ranks: Table::zeroed(geometry.blocks(), Density::Sparse)?,
            filled_at: Table::zeroed(geometry.blocks(), Density::Sparse)?,
            erases: Table::zeroed(geometry.blocks(), Density::Sparse)?,
            streams: Table::zeroed(geometry.blocks(), Density::Sparse)?,
            usual_threshold_pages: threshold_pages,
            threshold_pages,
            floor_blocks,
            needed_blocks: share_pages.div_ceil(geometry.pages_per_block.into()) as u32
                + floor_blocks,
            choice: spec.allocation.block,
            preemptible: spec.gc.preemptible,
            erase_limit: spec.wear.erase_limit,
            skipped_pages: 0,
            changed: None,
            urgency_changes: Vec::new(),
            collecting_planes: 0,
        };
        let any_bad = spec.geometry.bad_blocks() > 0;
        for plane in geometry.all_planes() {
            let mut good_blocks = geometry.blocks_per_plane;
            for block in 0..if any_bad { geometry.blocks_per_plane } else { 0 } {
                if setup.array.is_bad(Pba { plane, block }) {
                    space.taken.insert(geometry.block_index(Pba { plane, block }));
                    good_blocks -= 1;
                }
            }
            space.planes[plane] = Plane {
                erased_blocks: good_blocks,
                good_blocks,
                floor_blocks: space.floor_after(0),
                free_pages: u64::from(good_blocks) * u64::from(geometry.pages_per_block),
                ..Plane::default()
            };
            space.open_for_host(plane);
        }
        Ok(space)
    }

    fn floor_after(&self, erases: u32) -> u32 {
        let last_life = self.erase_limit == Some(erases + 1);
        self.floor_blocks + if last_life { RETIREMENT_RESERVE_BLOCKS } else { 0 }
    }

    fn blocks_of(&self, plane: PlaneId) -> Range<usize> {
        let first = self.geometry.block_index(Pba { plane, block: 0 });
        first..first + self.geometry.blocks_per_plane as usize
    }

    #[inline]
    pub fn ppns_of(&self, block: Pba) -> Range<usize> {
        let first = self.numbers.of(block.page(0)).index();
        first..first + self.geometry.pages_per_block as usize
    }

    /// Whether a new write, as opposed to a move, may go to this plane.
    #[inline]
    pub fn has_room(&self, plane: PlaneId, stream: Stream) -> bool {
        let Plane { open, erased_blocks, .. } = &self.planes[plane];
        *erased_blocks > 1
            || *erased_blocks == 1
                && (open[Stream::Host as usize].is_some() || open[stream as usize].is_some())
    }

    /// The stream whose open block takes the next page: this one, unless no block can be spared for it.
    #[inline(always)]
    pub fn ready(
        &mut self,
        plane: PlaneId,
        mut stream: Stream,
        moved: bool,
    ) -> (Stream, &mut WritePoint) {
        if self.planes[plane].open[stream as usize].is_none() {
            stream = self.open_or_borrow(plane, stream, moved);
        }
        let point = self.planes[plane].open[stream as usize].as_mut();
        (stream, point.expect("a write has been given room, and a victim's moves fit"))
    }

    #[cold]
    fn open_or_borrow(&mut self, plane: PlaneId, stream: Stream, moved: bool) -> Stream {
        if self.planes[plane].erased_blocks > u32::from(!moved) {
            self.open_erased(plane, stream);
        }
        let open = &self.planes[plane].open;
        let mut streams = [stream, Stream::Host, Stream::Moved, Stream::Map].into_iter();
        if open[stream as usize].is_none() {
            reached("a stream borrows the open block of another");
        }
        streams.find(|&it| open[it as usize].is_some()).unwrap_or(stream)
    }

    /// Takes a stream's next page, as valid; also returns its PPN.
    #[inline(always)]
    pub fn take(&mut self, plane: PlaneId, stream: Stream, moved: bool) -> (Ppa, Ppn) {
        let (stream, point) = self.ready(plane, stream, moved);
        let (block, page) = (point.block, point.page);
        point.page += 1;
        let at = Ppa { plane, block, page };
        let ppn = self.numbers.of(at);
        let was_free = self.valid.insert(ppn.index());
        debug_assert!(was_free);
        self.count_taken(at, stream, 1);
        (at, ppn)
    }

    /// Takes so many pages from a stream's next one, which its open block has.
    pub fn take_run(&mut self, next: Ppa, stream: Stream, pages: u32) {
        let first = self.numbers.of(next).index();
        self.valid.set_all(first..first + pages as usize, true);
        let point = WritePoint { block: next.block, page: next.page + pages };
        self.planes[next.plane].open[stream as usize] = Some(point);
        self.count_taken(next, stream, pages);
    }

    #[inline(always)]
    pub fn count_taken(&mut self, Ppa { plane, block, page }: Ppa, stream: Stream, pages: u32) {
        let state = &mut self.planes[plane];
        state.free_pages -= u64::from(pages);
        state.used_pages += u64::from(pages);
        if page + pages == self.geometry.pages_per_block {
            self.close(plane, stream, block);
        } else if state.urgency == Urgency::None && state.free_pages < self.threshold_pages {
            self.update_urgency(plane);
        }
    }

    /// The blocks that hold so many valid pages once the plane has begun to collect.
    pub fn blocks_to_fill(&self, plane: PlaneId, valid_pages: u64) -> u32 {
        let (state, block_pages) = (&self.planes[plane], self.geometry.pages_per_block.into());
        let kept = state.floor_blocks.max(self.threshold_pages.div_ceil(block_pages) as u32);
        state.erased_blocks.saturating_sub(kept).max(valid_pages.div_ceil(block_pages) as u32)
    }

    /// Pads a page in each plane that is one behind another of its die. A fill that ends in the middle
    /// of a round would otherwise leave them out of step for good, and without multi-plane programs.
    pub fn finish_round(&mut self, mut pad: impl FnMut(Ppa)) {
        for die in (0..self.geometry.dies()).map(DieId) {
            let most = self.geometry.planes_of(die).map(|it| self.planes[it].used_pages).max();
            for plane in self.geometry.planes_of(die) {
                if Some(self.planes[plane].used_pages + 1) == most
                    && self.has_room(plane, Stream::Host)
                {
                    let (at, ppn) = self.take(plane, Stream::Host, false);
                    pad(at);
                    self.invalidate(ppn);
                }
            }
        }
    }

    /// Leaves a stream's pages unused up to this one, which is inside its open block.
    pub fn skip_to(&mut self, plane: PlaneId, stream: Stream, page: u32) {
        let state = &mut self.planes[plane];
        if let Some(point) = &mut state.open[stream as usize] {
            let skipped = u64::from(page - std::mem::replace(&mut point.page, page));
            state.free_pages -= skipped;
            self.skipped_pages += skipped;
        }
    }

    /// Fills the first so many blocks of every plane of a new drive that has no bad block, and more to spare.
    pub fn fill_rows(&mut self, rows: u32) {
        let block_pages = u64::from(self.geometry.pages_per_block);
        let plane_pages = u64::from(rows) * block_pages;
        self.valid.fill_first(plane_pages as usize * self.planes.len());
        for plane in self.geometry.all_planes() {
            let first = self.blocks_of(plane).start;
            let blocks = first..first + rows as usize;
            self.taken.set_all(first..blocks.end + 1, true);
            self.ranks[blocks.clone()].fill(1);
            self.filled_at[blocks]
                .iter_mut()
                .zip(1..)
                .for_each(|(filled_at, row)| *filled_at = row * block_pages);
            self.changed.iter_mut().for_each(|changed| changed[plane].extend(0..rows));
            let state = &mut self.planes[plane];
            (state.open[Stream::Host as usize], state.search_from) =
                (Some(WritePoint { block: rows, page: 0 }), rows + 1);
            state.erased_blocks -= rows;
            (state.free_pages, state.used_pages) = (state.free_pages - plane_pages, plane_pages);
            self.update_urgency(plane);
        }
    }

    #[inline(never)]
    fn close(&mut self, plane: PlaneId, stream: Stream, block: u32) {
        let valid = self.valid.count_in(self.ppns_of(Pba { plane, block }));
        let invalid = self.geometry.pages_per_block - valid;
        let (state, index) =
            (&mut self.planes[plane], self.geometry.block_index(Pba { plane, block }));
        state.open[stream as usize] = None;
        state.reclaimable_pages += u64::from(invalid);
        self.ranks[index] = invalid as u16 + 1;
        self.filled_at[index] = state.used_pages;
        self.note_change(plane, block);
        self.open_for_host(plane);
        self.update_urgency(plane);
    }

    fn open_for_host(&mut self, plane: PlaneId) {
        let state = &mut self.planes[plane];
        if state.open[Stream::Host as usize].is_none() {
            state.open[Stream::Host as usize] = state.parked.pop();
            if state.open[Stream::Host as usize].is_none() && state.erased_blocks > 1 {
                self.open_erased(plane, Stream::Host);
            }
        }
    }

    fn open_erased(&mut self, plane: PlaneId, stream: Stream) {
        let mut erased = self.erased_from(plane, self.planes[plane].search_from);
        let block = match self.choice {
            BlockChoice::FirstFit => erased.next(),
            BlockChoice::WearAware => {
                let erases = |block| self.erases[self.geometry.block_index(Pba { plane, block })];
                let mut erased = erased.by_ref().peekable();
                // No block has fewer erases than a new one, so the search can stop there.
                erased
                    .next_if(|&it| erases(it) == 0)
                    .or_else(|| erased.min_by_key(|&it| erases(it)))
            }
        };
        drop(erased);
        block.inspect(|&block| self.open_block(plane, stream, block));
    }

    pub fn open_block(&mut self, plane: PlaneId, stream: Stream, block: u32) {
        let index = self.geometry.block_index(Pba { plane, block });
        self.taken.insert(index);
        self.streams[index] = stream as u8;
        let state = &mut self.planes[plane];
        state.open[stream as usize] = Some(WritePoint { block, page: 0 });
        state.erased_blocks -= 1;
        state.search_from = block + 1;
        self.update_urgency(plane);
    }

    pub fn is_erased(&self, plane: PlaneId, block: u32) -> bool {
        !self.taken.contains(self.geometry.block_index(Pba { plane, block }))
    }

    pub fn last_stream(&self, block: Pba) -> u8 {
        self.streams[self.geometry.block_index(block)]
    }

    /// A plane's erased blocks, going round from `block`.
    pub fn erased_from(&self, plane: PlaneId, block: u32) -> impl Iterator<Item = u32> {
        let Range { start, end } = self.blocks_of(plane);
        let middle = start + block as usize;
        let within = move |range: Range<usize>| {
            let after = move |&index: &usize| self.taken.first_absent_in(index + 1..range.end);
            std::iter::successors(self.taken.first_absent_in(range), after)
        };
        [middle..end, start..middle].into_iter().flat_map(within).map(move |it| (it - start) as u32)
    }

    #[inline(always)]
    pub fn invalidate(&mut self, ppn: Ppn) {
        debug_assert!(self.valid.contains(ppn.index()));
        self.valid.remove(ppn.index());
        let Ppa { plane, block, .. } = self.numbers.ppa(ppn);
        let rank = &mut self.ranks[self.geometry.block_index(Pba { plane, block })];
        if *rank != 0 {
            *rank += 1;
            let reclaimable_pages = &mut self.planes[plane].reclaimable_pages;
            *reclaimable_pages += 1;
            if *reclaimable_pages == 1 {
                self.update_urgency(plane);
            }
            self.note_change(plane, block);
        }
    }

    #[inline(always)]
    fn note_change(&mut self, plane: PlaneId, block: u32) {
        if let Some(changed) = &mut self.changed {
            changed[plane].push(block);
        }
    }

    #[inline]
    pub fn needs_gc(&self, plane: PlaneId) -> bool {
        let it = &self.planes[plane];
        (self.is_short(it) || it.ordered_pages > 0) && it.reclaimable_pages > 0
    }

    #[inline]
    fn is_short(&self, plane: &Plane) -> bool {
        plane.free_pages < self.threshold_pages || plane.erased_blocks < plane.floor_blocks
    }

    pub fn set_mode(&mut self, mode: GcMode) {
        self.threshold_pages = match mode {
            GcMode::Auto | GcMode::Now => self.usual_threshold_pages,
            GcMode::Defer | GcMode::InTurn { .. } | GcMode::OutOfTurn { .. } => 0,
        };
        let floor_pages = u64::from(self.floor_blocks) * u64::from(self.geometry.pages_per_block);
        for plane in self.geometry.all_planes() {
            let it = &mut self.planes[plane];
            let wanted_pages = match mode {
                GcMode::Now => self.threshold_pages.max(floor_pages),
                GcMode::InTurn { pages } => {
                    let (pages, block_pages) = (
                        pages.div_ceil(self.geometry.planes().into()),
                        self.geometry.pages_per_block,
                    );
                    let open = it.open[Stream::Host as usize].map_or(0, |it| block_pages - it.page);
                    let host_pages = u64::from(it.erased_blocks * block_pages + open);
                    // Between turns the free pages fall, and on average they are as many as usual.
                    let goal_pages = self.usual_threshold_pages + pages / 3;
                    let over_floor = (floor_pages + pages).saturating_sub(host_pages);
                    goal_pages.saturating_sub(it.free_pages).max(over_floor)
                }
                _ => 0,
            };
            let gain = ordered_gain(wanted_pages, it.reclaimable_pages);
            it.ordered_pages = gain.min(u32::MAX.into()) as u32;
            self.update_urgency(plane);
        }
    }

    #[inline(never)]
    pub fn update_urgency(&mut self, plane: PlaneId) {
        let (needed, is_short) = (self.needs_gc(plane), self.is_short(&self.planes[plane]));
        let state = &mut self.planes[plane];
        let urgency = match needed || state.collecting {
            false => Urgency::None,
            true if self.preemptible && state.erased_blocks >= state.floor_blocks => {
                Urgency::Yielding
            }
            // GC that the host has ordered lets the host in between its victims.
            true if !is_short && !state.collecting => Urgency::Yielding,
            true => Urgency::Urgent,
        };
        let before = std::mem::replace(&mut state.urgency, urgency);
        if before != urgency {
            self.collecting_planes += u32::from(before == Urgency::None);
            self.collecting_planes -= u32::from(urgency == Urgency::None);
            self.urgency_changes.push(plane);
        }
    }

    pub fn candidates<'a>(&'a self, plane: PlaneId, rng: &'a mut Rng) -> Candidates<'a> {
        Candidates {
            pages_per_block: self.geometry.pages_per_block,
            ranks: Ranks::Blocks(&self.ranks[self.blocks_of(plane)]),
            filled_at: &self.filled_at[self.blocks_of(plane)],
            erases: &self.erases[self.blocks_of(plane)],
            streams: &self.streams[self.blocks_of(plane)],
            plane: plane.0,
            changed: self.changed.as_ref().map(|it| &it[plane][..]),
            now: self.planes[plane].used_pages,
            rng,
        }
    }

    /// The least worn full block, if it trails the plane's most worn by more than `threshold`.
    pub fn cold_block(&self, plane: PlaneId, threshold: u32) -> Option<u32> {
        let (erases, ranks) =
            (&self.erases[self.blocks_of(plane)], &self.ranks[self.blocks_of(plane)]);
        let live = erases.iter().filter(|&&count| Some(count) != self.erase_limit);
        let coldest =
            (0..erases.len()).filter(|&it| ranks[it] != 0).min_by_key(|&it| erases[it])?;
        (live.max()? - erases[coldest] > threshold).then_some(coldest as u32)
    }

    /// The invalid pages of a full block that is not a victim, and otherwise `None`.
    pub fn invalid_pages(&self, block: Pba) -> Option<u32> {
        u32::from(self.ranks[self.geometry.block_index(block)]).checked_sub(1)
    }

    /// Takes a full block out of the candidates.
    pub fn mark_victim(&mut self, block: Pba) {
        let rank = std::mem::take(&mut self.ranks[self.geometry.block_index(block)]);
        assert!(rank != 0, "a policy chooses one of its candidates");
        let state = &mut self.planes[block.plane];
        state.reclaimable_pages -= u64::from(rank - 1);
        state.ordered_pages = state.ordered_pages.saturating_sub((rank - 1).into());
        state.collecting = true;
    }

    /// Counts an erase against a victim's life, and frees it unless that was its last. Returns
    /// whether the plane still has the blocks that it needs.
    pub fn wear_and_release(&mut self, block: Pba) -> bool {
        let erases = &mut self.erases[self.geometry.block_index(block)];
        *erases += 1;
        let (retired, erases) = (Some(*erases) == self.erase_limit, *erases);
        let floor_blocks = self.floor_after(erases);
        let state = &mut self.planes[block.plane];
        state.floor_blocks = state.floor_blocks.max(floor_blocks);
        state.good_blocks -= u32::from(retired);
        let viable = state.good_blocks >= self.needed_blocks;
        if retired {
            reached("a block of page mapping retires");
        } else {
            self.release(block);
        }
        viable
    }

    pub fn release(&mut self, block: Pba) {
        self.taken.remove(self.geometry.block_index(block));
        let state = &mut self.planes[block.plane];
        state.erased_blocks += 1;
        state.free_pages += u64::from(self.geometry.pages_per_block);
        self.open_for_host(block.plane);
    }
}
