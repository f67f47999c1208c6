//! Where the pages of the map lie: a circular log over a few rows of superblocks.
//!
//! The log is written a program unit at a time. Its oldest row is cleaned by rewriting the pages that are
//! still valid there. Each superblock that it has erased is exchanged for another erased one, so the map's
//! wear is spread over the drive.
//!
//! The free slots always suffice for the pages that are being read, and for those of the oldest row.

use flashlane_base::store::Slab;
use flashlane_base::{Fault, Ppn, ensure, reached};
use flashlane_flash::{Cause, Flash, NO_TENANT};

use super::settings::MapSizes;
use crate::stripes::Shape;
use crate::superblock::region::Region;
use crate::superblock::sizes::most_victims;
use crate::superblock::space::{Space, State};

/// Among the FTL's own reads, marks those of the map.
pub const MAP_TAG: u32 = 1 << 30;
/// The log's memory, in rounds of program units on all dies.
const BUFFER_ROUNDS: u64 = 2;

/// Why a page is read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Lookup,
    /// To be rewritten with changes.
    Merging,
    /// To be rewritten out of the oldest row.
    Cleaning,
}

/// A *slot* holds one page of the map. Slots and rows are numbered as they are written, without wrapping.
#[derive(Clone)]
pub struct MapLog {
    shape: Shape,
    /// For each row of the ring, its superblock on each group of dies.
    superblocks: Vec<u32>,
    rows: u64,
    row_slots: u64,
    /// The slots of a program unit.
    unit_slots: u64,
    /// The next slot to write, and the record of its program unit.
    head: u64,
    record: u32,
    oldest_row: u64,
    /// The rows before this one are cleaned at once, however much room there is.
    due_rows: u64,
    /// The next slot to clean, and how many superblocks of the oldest row are being erased.
    tail: u64,
    erasing: u32,
    /// The slot of each page.
    slots: Vec<Option<u64>>,
    /// Round the ring: the page of each valid slot that cleaning has not taken, and their count in each row.
    owners: Vec<Option<u32>>,
    valid: Vec<u64>,
    reads: Slab<(u32, Purpose)>,
    /// The pages that are being read to be rewritten, and those of them that are being cleaned.
    rewriting: u64,
    cleaning: u64,
    /// The pages in program units that have not ended.
    buffered: u64,
    pub buffer_pages: u64,
}

impl MapLog {
    pub fn new(sizes: &MapSizes, space: &mut Space) -> MapLog {
        let (shape, rows) = (space.shape, u64::from(sizes.rows));
        let row_slots = u64::from(shape.groups) * shape.units / u64::from(shape.units_per_page);
        let unit_slots = u64::from(shape.program_unit / shape.units_per_page);
        // The initial state fills the drive from its first row, so the log takes the last ones.
        let superblocks: Vec<_> =
            (shape.superblocks() - sizes.rows * shape.groups..shape.superblocks()).collect();
        space
            .erased
            .iter_mut()
            .for_each(|erased| erased.truncate((shape.rows - sizes.rows) as usize));
        space.erased_count -= superblocks.len() as u32;
        superblocks.iter().for_each(|&number| claim(number, space));
        MapLog {
            shape,
            superblocks,
            rows,
            row_slots,
            unit_slots,
            head: 0,
            record: 0,
            oldest_row: 0,
            due_rows: 0,
            tail: 0,
            erasing: 0,
            slots: vec![None; sizes.pages as usize],
            owners: vec![None; (rows * row_slots) as usize],
            valid: vec![0; rows as usize],
            reads: Slab::default(),
            rewriting: 0,
            cleaning: 0,
            buffered: 0,
            buffer_pages: BUFFER_ROUNDS * u64::from(shape.geometry.dies()) * unit_slots,
        }
    }

    /// Writes these pages in the initial state, in whole rounds of the dies.
    pub fn prefill(&mut self, pages: &[u32], region: &Region, flash: &mut Flash) {
        pages.iter().for_each(|&page| self.take_slot(page));
        let (groups, units_per_page) =
            (u64::from(self.shape.groups), u64::from(self.shape.units_per_page));
        self.head = self.head.next_multiple_of(groups * self.shape.round_units() / units_per_page);
        for (index, &superblock) in (0..).zip(&self.superblocks) {
            let slots =
                self.head.saturating_sub(index / groups * self.row_slots).min(self.row_slots);
            region.stripes.prefill(superblock, slots / groups * units_per_page, |_| None, flash);
        }
    }

    fn ring_row(&self, slot: u64) -> usize {
        (slot / self.row_slots % self.rows) as usize
    }

    /// A row's program units go to its groups in turn.
    fn ppn_of(&self, slot: u64) -> Ppn {
        let (groups, unit) =
            (u64::from(self.shape.groups), slot % self.row_slots / self.unit_slots);
        let superblock =
            self.superblocks[self.ring_row(slot) * groups as usize + (unit % groups) as usize];
        let page = unit / groups * self.unit_slots + slot % self.unit_slots;
        self.shape.ppn(superblock, page * u64::from(self.shape.units_per_page))
    }

    /// Returns false if the page takes no read: it has never been written, or is still in memory.
    pub fn read(
        &mut self,
        page: u32,
        purpose: Purpose,
        region: &Region,
        flash: &mut Flash,
    ) -> bool {
        let Some(ppn) = self.place_on_flash(page, region) else { return false };
        self.rewriting += 1;
        self.cleaning += u64::from(purpose == Purpose::Cleaning);
        self.submit_read(ppn, (page, purpose), NO_TENANT, region, flash);
        true
    }

    /// The same for a tenant's lookup.
    pub fn fetch(&mut self, page: u32, tenant: u16, region: &Region, flash: &mut Flash) -> bool {
        let Some(ppn) = self.place_on_flash(page, region) else { return false };
        self.submit_read(ppn, (page, Purpose::Lookup), tenant, region, flash);
        true
    }

    /// Reads the first page from `page` on that is on flash, for the lookup of this number. Returns
    /// false if all are in memory.
    pub fn read_any(
        &mut self,
        page: u32,
        lookup: u32,
        tenant: u16,
        region: &Region,
        flash: &mut Flash,
    ) -> bool {
        let mut pages = (page..self.slots.len() as u32).chain(0..page);
        let Some(ppn) = pages.find_map(|it| self.place_on_flash(it, region)) else { return false };
        self.submit_read(ppn, (lookup, Purpose::Lookup), tenant, region, flash);
        true
    }

    fn place_on_flash(&self, page: u32, region: &Region) -> Option<Ppn> {
        let ppn = self.slots[page as usize].map(|slot| self.ppn_of(slot));
        ppn.filter(|&ppn| !region.stripes.is_in_memory(ppn))
    }

    fn submit_read(
        &mut self,
        ppn: Ppn,
        read: (u32, Purpose),
        tenant: u16,
        region: &Region,
        flash: &mut Flash,
    ) {
        let number = MAP_TAG | self.reads.insert(read);
        let read = region.stripes.own_read(ppn, self.shape.units_per_page, Cause::Map, number);
        flash.submit(read.serving(tenant));
    }

    /// If the read was for a lookup, returns its page, or the number that [`MapLog::read_any`] got.
    pub fn read_ended(&mut self, id: u32, region: &mut Region, flash: &mut Flash) -> Option<u32> {
        let (page, purpose) = self.reads[id];
        self.reads.release(id);
        if purpose == Purpose::Lookup {
            return Some(page);
        }
        self.rewriting -= 1;
        self.cleaning -= u64::from(purpose == Purpose::Cleaning);
        self.append(page, region, flash);
        None
    }

    pub fn append(&mut self, page: u32, region: &mut Region, flash: &mut Flash) {
        if self.head.is_multiple_of(self.unit_slots) {
            self.record = region.stripes.begin(self.ppn_of(self.head));
        }
        self.take_slot(page);
        self.buffered += 1;
        region.stripes.add(self.record, self.shape.units_per_page, Cause::Map, 0, flash);
    }

    fn take_slot(&mut self, page: u32) {
        self.forget(page);
        let (row, place) = (self.ring_row(self.head), self.head as usize % self.owners.len());
        (self.slots[page as usize], self.owners[place]) = (Some(self.head), Some(page));
        self.valid[row] += 1;
        self.head += 1;
    }

    /// The page's copy on flash, if it has one, is no longer valid.
    pub fn forget(&mut self, page: u32) {
        self.slots[page as usize].take().inspect(|&slot| _ = self.take_owner(slot));
    }

    fn take_owner(&mut self, slot: u64) -> Option<u32> {
        let (row, place) = (self.ring_row(slot), slot as usize % self.owners.len());
        self.owners[place].take().inspect(|_| self.valid[row] -= 1)
    }

    #[inline(always)]
    pub fn has_buffer(&self) -> bool {
        self.buffered + self.rewriting < self.buffer_pages
    }

    /// The free slots that no read has a claim on, and the pages that the oldest row has left to clean.
    #[inline(always)]
    fn free_and_owed(&self) -> (u64, u64) {
        let free = (self.oldest_row + self.rows) * self.row_slots - self.head - self.rewriting;
        (free, self.valid[(self.oldest_row % self.rows) as usize])
    }

    /// Whether a page may be written, other than by cleaning.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        let (free, owed) = self.free_and_owed();
        free > owed
    }

    /// Takes a page that must now be rewritten, or erases the oldest row if it has none left. Cleaning
    /// starts late, and takes at most four slots for each that other pages take.
    #[inline(always)]
    pub fn next_to_clean(&mut self, region: &mut Region, flash: &mut Flash) -> Option<u32> {
        let (free, owed) = self.free_and_owed();
        let is_due =
            free <= owed + owed / 4 + self.row_slots / 2 || self.oldest_row < self.due_rows;
        if !is_due || self.erasing > 0 {
            return None;
        }
        self.clean(owed, region, flash)
    }

    #[inline(never)]
    fn clean(&mut self, owed: u64, region: &mut Region, flash: &mut Flash) -> Option<u32> {
        let end = (self.oldest_row + 1) * self.row_slots;
        if self.head < end {
            if self.oldest_row >= self.due_rows
                || self.rewriting + owed > (self.rows - 1) * self.row_slots
            {
                return None;
            }
            self.skip_to(end, region, flash);
        }
        if owed > 0 {
            reached("the log of the map cleans a page");
            return std::iter::repeat_with(|| {
                self.tail += 1;
                self.take_owner(self.tail - 1)
            })
            .find_map(|page| page);
        } else if self.cleaning == 0 {
            self.erasing = self.shape.groups;
            let first = (self.oldest_row % self.rows) as usize * self.erasing as usize;
            for &superblock in &self.superblocks[first..][..self.erasing as usize] {
                region.stripes.erase(superblock, Cause::Map, flash);
            }
        }
        None
    }

    /// Leaves the rest of the row that is being written empty.
    fn skip_to(&mut self, end: u64, region: &mut Region, flash: &mut Flash) {
        let padding = self.head.next_multiple_of(self.unit_slots) - self.head;
        if padding > 0 {
            let units = padding as u32 * self.shape.units_per_page;
            region.stripes.add(self.record, units, Cause::Map, 0, flash);
        }
        (self.head, self.buffered) = (end, self.buffered + padding);
    }

    /// Has the row of a superblock cleaned, after all older ones, unless it holds nothing.
    pub fn clean_up_to(&mut self, superblock: u32) {
        let Some(index) = self.superblocks.iter().position(|&it| it == superblock) else { return };
        let ring_row = index as u64 / u64::from(self.shape.groups);
        let row =
            self.oldest_row + (ring_row + self.rows - self.oldest_row % self.rows) % self.rows;
        if row * self.row_slots < self.head {
            self.due_rows = self.due_rows.max(row + 1);
        }
    }

    pub fn program_ended(&mut self) {
        self.buffered -= self.unit_slots;
    }

    pub fn erase_ended(&mut self, superblock: u32, space: &mut Space, flash: &mut Flash) {
        let (group, survives) =
            (superblock % self.shape.groups, space.survives_erase(superblock, true));
        space.mark_erasing(superblock, true);
        space.note_erased(superblock, true);
        // A worn-out superblock is replaced only if GC is left with all that its victims can need.
        let may_take = survives || space.erased_count > most_victims(&self.shape) + 1;
        let Some(other) = may_take.then(|| space.open(group, 0, 0)).flatten() else {
            return flash.wear_out();
        };
        claim(other, space);
        let row = (self.oldest_row % self.rows) as u32;
        self.superblocks[(row * self.shape.groups + group) as usize] = other;
        self.erasing -= 1;
        if self.erasing == 0 {
            self.oldest_row += 1;
            self.tail = self.oldest_row * self.row_slots;
        }
    }

    pub fn audit(&self) -> Result<(), Fault> {
        let is_found = |(page, slot): (u32, &Option<u64>)| {
            slot.is_none_or(|slot| {
                (self.tail..self.head).contains(&slot)
                    && self.owners[slot as usize % self.owners.len()] == Some(page)
            })
        };
        let written = self.slots.iter().flatten().count() as u64;
        ensure(
            self.reads.is_empty()
                && (0..).zip(&self.slots).all(is_found)
                && written == self.valid.iter().sum::<u64>(),
            "each page of the map that has been written has one valid slot in the log",
        )
    }
}

/// Takes a superblock that has left the list of erased ones out of what GC and the streams may use.
fn claim(superblock: u32, space: &mut Space) {
    space.superblocks[superblock as usize].state = State::Map;
    space.free_units -= space.shape.units;
}
