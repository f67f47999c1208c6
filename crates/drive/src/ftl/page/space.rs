//! The blocks of each plane: which are erased, open or full, and whether the plane should collect.
//!
//! One rule keeps collection possible: only a move may take a plane's last erased block.

use std::ops::Range;

use flashlane_nand::{Geometry, Page, PageNumbers, Units};

use crate::RunError;
use crate::device::{BlockChoice, GcSettings};
use crate::ftl::Setup;
use crate::gc::Candidates;
use crate::random::Rng;
use crate::scheduler::Urgency;
use crate::store::{Bits, Table, Touch};

/// Kinds of data that fill blocks of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Host,
    Moved,
    Map,
}

/// The next free page of a block that is being filled.
///
/// In the order of [`Page`], the fields are loaded as one word, which stalls behind the store to `page`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Frontier {
    pub page: u32,
    pub block: u32,
}

#[derive(Clone, Default)]
pub struct Plane {
    /// By stream. The host's is opened ahead of need, so that its next page is always known.
    pub open: [Option<Frontier>; 3],
    /// Blocks that a blind multi-plane program left part filled.
    pub parked: Vec<Frontier>,
    /// The block after the one last opened.
    pub search_from: u32,
    pub erased_blocks: u32,
    pub floor_blocks: u32,
    pub free_pages: u64,
    /// The invalid and skipped pages of full blocks, the victim aside.
    reclaimable_pages: u64,
    /// All pages ever taken: the clock by which blocks age.
    used_pages: u64,
    good_blocks: u32,
    /// A victim is under way, or a round of wear levelling is due.
    pub collecting: bool,
    pub urgency: Urgency,
}

pub struct Space {
    pub geometry: Geometry,
    pub numbers: PageNumbers,
    pub planes: Units<Plane>,
    /// By page number.
    valid: Bits,
    /// The rest are by block index. Blocks in use or bad:
    taken: Bits,
    /// As [`Candidates::ranks`].
    ranks: Table<u16>,
    filled_at: Table<u64>,
    erases: Table<u32>,
    threshold_pages: u64,
    floor_blocks: u32,
    /// The good blocks that a plane needs for its share of the data and its floor.
    needed_blocks: u32,
    choice: BlockChoice,
    preemptible: bool,
    erase_limit: Option<u32>,
    /// Planes whose urgency has changed.
    wishes: Vec<u32>,
}

/// Extra erased blocks that a plane keeps once a victim may fail to come back.
const RETIREMENT_RESERVE_BLOCKS: u32 = 2;

impl Space {
    pub fn new(
        setup: &Setup<'_>,
        floor_blocks: u32,
        logical_pages: u64,
    ) -> Result<Space, RunError> {
        let (device, geometry) = (setup.device, setup.device.geometry);
        let share_pages = logical_pages.div_ceil(geometry.planes().into());
        let mut space = Space {
            geometry,
            numbers: PageNumbers::new(&geometry),
            planes: Units::with_length(geometry.planes()),
            valid: Bits::new(geometry.pages(), setup.touch())?,
            taken: Bits::new(geometry.blocks(), Touch::Sparse)?,
            ranks: Table::zeroed(geometry.blocks(), Touch::Sparse)?,
            filled_at: Table::zeroed(geometry.blocks(), Touch::Sparse)?,
            erases: Table::zeroed(geometry.blocks(), Touch::Sparse)?,
            threshold_pages: (device.gc_threshold() * geometry.pages_per_plane() as f64).ceil()
                as u64,
            floor_blocks,
            needed_blocks: share_pages.div_ceil(geometry.pages_per_block.into()) as u32
                + floor_blocks,
            choice: device.allocation.block,
            preemptible: device.gc.preemptible,
            erase_limit: device.wear.erase_limit,
            wishes: Vec::new(),
        };
        let any_bad = device.bad_blocks() > 0;
        for plane in 0..geometry.planes() {
            let mut good_blocks = geometry.blocks_per_plane;
            for block in 0..if any_bad { geometry.blocks_per_plane } else { 0 } {
                if setup.array.is_bad(Page { plane, block, page: 0 }) {
                    space.taken.insert(geometry.block_index(plane, block));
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

    fn blocks_of(&self, plane: u32) -> Range<usize> {
        self.geometry.block_index(plane, 0)..self.geometry.block_index(plane + 1, 0)
    }

    #[inline]
    pub fn pages_of(&self, block: Page) -> Range<usize> {
        let first = self.numbers.of(block) as usize;
        first..first + self.geometry.pages_per_block as usize
    }

    #[inline]
    pub fn is_valid(&self, number: u32) -> bool {
        self.valid.contains(number as usize)
    }

    #[inline]
    pub fn valid_pages(&self) -> &Bits {
        &self.valid
    }

    /// Whether a new write, as opposed to a move, may go to this plane.
    #[inline]
    pub fn has_room(&self, plane: u32, stream: Stream) -> bool {
        let Plane { open, erased_blocks, .. } = &self.planes[plane];
        *erased_blocks > 1
            || *erased_blocks == 1
                && (open[Stream::Host as usize].is_some() || open[stream as usize].is_some())
    }

    /// The stream whose open block takes the next page: this one, unless no block can be spared for it.
    #[inline(always)]
    pub fn ready(
        &mut self,
        plane: u32,
        mut stream: Stream,
        moved: bool,
    ) -> (Stream, &mut Frontier) {
        if self.planes[plane].open[stream as usize].is_none() {
            stream = self.open_or_borrow(plane, stream, moved);
        }
        let frontier = self.planes[plane].open[stream as usize].as_mut();
        (stream, frontier.expect("a write has been given room, and a victim's moves fit"))
    }

    #[cold]
    fn open_or_borrow(&mut self, plane: u32, stream: Stream, moved: bool) -> Stream {
        if self.planes[plane].erased_blocks > u32::from(!moved) {
            self.open_erased(plane, stream);
        }
        let open = &self.planes[plane].open;
        let mut streams = [stream, Stream::Host, Stream::Moved, Stream::Map].into_iter();
        streams.find(|&it| open[it as usize].is_some()).unwrap_or(stream)
    }

    /// Takes a stream's next page, as valid; also returns its number.
    #[inline(always)]
    pub fn take(&mut self, plane: u32, stream: Stream, moved: bool) -> (Page, u32) {
        let (stream, frontier) = self.ready(plane, stream, moved);
        let (block, page) = (frontier.block, frontier.page);
        frontier.page += 1;
        let at = Page { plane, block, page };
        let number = self.numbers.of(at);
        self.valid.insert(number as usize);
        let state = &mut self.planes[plane];
        state.free_pages -= 1;
        state.used_pages += 1;
        if page + 1 == self.geometry.pages_per_block {
            self.close(plane, stream, block);
        } else if state.urgency == Urgency::None && state.free_pages < self.threshold_pages {
            self.review(plane);
        }
        (at, number)
    }

    /// Leaves a stream's pages unused up to this one, which is inside its open block.
    pub fn skip_to(&mut self, plane: u32, stream: Stream, page: u32) {
        let state = &mut self.planes[plane];
        if let Some(frontier) = &mut state.open[stream as usize] {
            state.free_pages -= u64::from(page - std::mem::replace(&mut frontier.page, page));
        }
    }

    #[inline(never)]
    fn close(&mut self, plane: u32, stream: Stream, block: u32) {
        let valid = self.valid.count_in(self.pages_of(Page { plane, block, page: 0 }));
        let invalid = self.geometry.pages_per_block - valid;
        let (state, index) = (&mut self.planes[plane], self.geometry.block_index(plane, block));
        state.open[stream as usize] = None;
        state.reclaimable_pages += u64::from(invalid);
        self.ranks[index] = invalid as u16 + 1;
        self.filled_at[index] = state.used_pages;
        self.open_for_host(plane);
        self.review(plane);
    }

    fn open_for_host(&mut self, plane: u32) {
        let state = &mut self.planes[plane];
        if state.open[Stream::Host as usize].is_none() {
            state.open[Stream::Host as usize] = state.parked.pop();
            if state.open[Stream::Host as usize].is_none() && state.erased_blocks > 1 {
                self.open_erased(plane, Stream::Host);
            }
        }
    }

    fn open_erased(&mut self, plane: u32, stream: Stream) {
        let mut erased = self.erased_from(plane, self.planes[plane].search_from);
        let block = match self.choice {
            BlockChoice::FirstFit => erased.next(),
            BlockChoice::WearAware => {
                let erases = |block| self.erases[self.geometry.block_index(plane, block)];
                let mut erased = erased.by_ref().peekable();
                // Nothing beats a new block, and a young plane is full of them.
                erased
                    .next_if(|&it| erases(it) == 0)
                    .or_else(|| erased.min_by_key(|&it| erases(it)))
            }
        };
        drop(erased);
        block.inspect(|&block| self.open_block(plane, stream, block));
    }

    pub fn open_block(&mut self, plane: u32, stream: Stream, block: u32) {
        self.taken.insert(self.geometry.block_index(plane, block));
        let state = &mut self.planes[plane];
        state.open[stream as usize] = Some(Frontier { block, page: 0 });
        state.erased_blocks -= 1;
        state.search_from = block + 1;
        self.review(plane);
    }

    pub fn is_erased(&self, plane: u32, block: u32) -> bool {
        !self.taken.contains(self.geometry.block_index(plane, block))
    }

    /// A plane's erased blocks, going round from `block`.
    pub fn erased_from(&self, plane: u32, block: u32) -> impl Iterator<Item = u32> {
        let Range { start, end } = self.blocks_of(plane);
        let middle = start + block as usize;
        let within = move |range: Range<usize>| {
            let after = move |&index: &usize| self.taken.first_absent_in(index + 1..range.end);
            std::iter::successors(self.taken.first_absent_in(range), after)
        };
        [middle..end, start..middle].into_iter().flat_map(within).map(move |it| (it - start) as u32)
    }

    #[inline]
    pub fn invalidate(&mut self, number: u32) {
        self.valid.remove(number as usize);
        let Page { plane, block, .. } = self.numbers.page(number);
        let rank = &mut self.ranks[self.geometry.block_index(plane, block)];
        if *rank != 0 {
            *rank += 1;
            let reclaimable_pages = &mut self.planes[plane].reclaimable_pages;
            *reclaimable_pages += 1;
            if *reclaimable_pages == 1 {
                self.review(plane);
            }
        }
    }

    /// As `invalidate`, for a page of a victim.
    #[inline]
    pub fn vacate(&mut self, number: u32) {
        self.valid.remove(number as usize);
    }

    #[inline]
    pub fn needs_collection(&self, plane: u32) -> bool {
        let it = &self.planes[plane];
        (it.free_pages < self.threshold_pages || it.erased_blocks < it.floor_blocks)
            && it.reclaimable_pages > 0
    }

    #[inline(never)]
    pub fn review(&mut self, plane: u32) {
        let needed = self.needs_collection(plane);
        let state = &mut self.planes[plane];
        let urgency = match needed || state.collecting {
            false => Urgency::None,
            true if self.preemptible && state.erased_blocks >= state.floor_blocks => {
                Urgency::Yielding
            }
            true => Urgency::Urgent,
        };
        if std::mem::replace(&mut state.urgency, urgency) != urgency {
            self.wishes.push(plane);
        }
    }

    #[inline(always)]
    pub fn has_wishes(&self) -> bool {
        !self.wishes.is_empty()
    }

    #[inline(never)]
    pub fn pop_wish(&mut self) -> Option<(u32, Urgency)> {
        let die = self.pop_wishing_plane()? / self.geometry.planes_per_die;
        let urgencies = self.planes_of(die).map(|plane| self.planes[plane].urgency);
        Some((die, urgencies.max()?))
    }

    pub fn pop_wishing_plane(&mut self) -> Option<u32> {
        self.wishes.pop()
    }

    pub fn planes_of(&self, die: u32) -> Range<u32> {
        die * self.geometry.planes_per_die..(die + 1) * self.geometry.planes_per_die
    }

    pub fn candidates<'a>(
        &'a self,
        plane: u32,
        gc: &'a GcSettings,
        rng: &'a mut Rng,
    ) -> Candidates<'a> {
        Candidates {
            settings: gc,
            pages_per_block: self.geometry.pages_per_block,
            ranks: &self.ranks[self.blocks_of(plane)],
            filled_at: &self.filled_at[self.blocks_of(plane)],
            now: self.planes[plane].used_pages,
            rng,
        }
    }

    /// The least worn full block, if it trails the plane's most worn by more than `threshold`.
    pub fn cold_block(&self, plane: u32, threshold: u32) -> Option<u32> {
        let (erases, ranks) =
            (&self.erases[self.blocks_of(plane)], &self.ranks[self.blocks_of(plane)]);
        let live = erases.iter().filter(|&&count| Some(count) != self.erase_limit);
        let coldest =
            (0..erases.len()).filter(|&it| ranks[it] != 0).min_by_key(|&it| erases[it])?;
        (live.max()? - erases[coldest] > threshold).then_some(coldest as u32)
    }

    /// Takes a full block out of the candidates.
    pub fn condemn(&mut self, block: Page) {
        let rank =
            std::mem::take(&mut self.ranks[self.geometry.block_index(block.plane, block.block)]);
        let state = &mut self.planes[block.plane];
        state.reclaimable_pages -= u64::from(rank - 1);
        state.collecting = true;
    }

    /// Counts an erase against a victim's life, and frees it unless that was its last. Returns
    /// whether the plane still has the blocks that it needs.
    pub fn wear_and_release(&mut self, block: Page) -> bool {
        let erases = &mut self.erases[self.geometry.block_index(block.plane, block.block)];
        *erases += 1;
        let (retired, erases) = (Some(*erases) == self.erase_limit, *erases);
        let floor_blocks = self.floor_after(erases);
        let state = &mut self.planes[block.plane];
        state.floor_blocks = state.floor_blocks.max(floor_blocks);
        state.good_blocks -= u32::from(retired);
        let viable = state.good_blocks >= self.needed_blocks;
        if !retired {
            self.release(block);
        }
        viable
    }

    pub fn release(&mut self, block: Page) {
        self.taken.remove(self.geometry.block_index(block.plane, block.block));
        let state = &mut self.planes[block.plane];
        state.erased_blocks += 1;
        state.free_pages += u64::from(self.geometry.pages_per_block);
        self.open_for_host(block.plane);
    }
}
