//! Where every logical page is, as it will be once all planned work has run.
//!
//! A logical block has one data block, with each page at its own offset; newer copies are in logs.

use std::ops::Range;

use flashlane_nand::Page;

use super::logs::{Logs, Slot};
use super::plan::{Home, Plan, Run, Step};
use super::pool::Pool;
use super::sets::Sets;
use super::{NoSpace, logical_blocks};
use crate::RunError;
use crate::ftl::{Fallbacks, FtlCounters, Setup};
use crate::store::{Bits, Table};
use crate::work::{Cause, Lpa, PageWrite};

/// Stands in a table entry for the first row of a physical block, which has none.
const NO_ROW: u16 = u16::MAX;

#[derive(Clone, Copy)]
pub struct DataBlock {
    pub home: Home,
    /// The lowest offset that can still be programmed.
    pub next: u32,
}

pub struct Mapping {
    pub pages_per_block: u32,
    /// For each logical block: the plane, the block number plus one, and the first row over `next`.
    data: Table<[u32; 3]>,
    /// The pages whose newest copy is in their data block.
    pub in_data: Bits,
    pub logs: Logs,
    pub pool: Pool,
    /// VBP-FAST's VBlocks.
    pub sets: Option<Sets>,
    pub plan: Plan,
    pub counters: FtlCounters,
}

impl Mapping {
    /// A drive of physical blocks alone.
    pub fn new(setup: &Setup<'_>, logs: u32) -> Result<Mapping, RunError> {
        Mapping::with_pool(setup, logs, Pool::new(setup, setup.device.geometry.blocks_per_plane)?)
    }

    pub fn with_pool(setup: &Setup<'_>, logs: u32, pool: Pool) -> Result<Mapping, RunError> {
        let pages_per_block = setup.device.geometry.pages_per_block;
        let blocks = logical_blocks(setup.device);
        let pages = blocks * u64::from(pages_per_block);
        Ok(Mapping {
            pages_per_block,
            data: Table::zeroed(blocks, setup.touch())?,
            in_data: Bits::new(pages, setup.touch())?,
            logs: Logs::new(logs, pages_per_block, pages)?,
            pool,
            sets: None,
            plan: Plan::default(),
            counters: FtlCounters::default(),
        })
    }

    /// A page's logical block, and its offset there.
    #[inline]
    pub fn split(&self, lpa: Lpa) -> (u32, u32) {
        (lpa / self.pages_per_block, lpa % self.pages_per_block)
    }

    #[inline]
    pub fn lpas(&self, block: u32) -> Range<usize> {
        let pages = self.pages_per_block as usize;
        block as usize * pages..(block as usize + 1) * pages
    }

    /// Cuts a flush into stretches of rising pages of one logical block.
    pub fn by_block<'a>(
        &self,
        writes: &'a [PageWrite],
    ) -> impl Iterator<Item = &'a [PageWrite]> + use<'a> {
        let pages = self.pages_per_block;
        writes.chunk_by(move |one, next| one.lpa < next.lpa && one.lpa / pages == next.lpa / pages)
    }

    pub fn fallbacks(&mut self) -> &mut Fallbacks {
        self.counters.fallbacks.get_or_insert_default()
    }

    #[inline]
    pub fn data_block(&self, block: u32) -> Option<DataBlock> {
        let [plane, number, rest] = self.data[block as usize];
        let row = Some((rest >> 16) as u16).filter(|&row| row != NO_ROW);
        let home = Home { plane, block: number.checked_sub(1)?, row };
        Some(DataBlock { home, next: rest & 0xffff })
    }

    /// The rest of a VBlock cannot be written later: the next one's rows follow it.
    pub fn set_data_block(&mut self, block: u32, home: Home, next: u32) {
        let next = if home.is_virtual() { self.pages_per_block } else { next };
        let row = u32::from(home.row.unwrap_or(NO_ROW));
        self.data[block as usize] = [home.plane, home.block + 1, row << 16 | next];
    }

    pub fn drop_data_block(&mut self, block: u32) {
        self.data[block as usize] = [0; 3];
    }

    #[inline]
    pub fn prefetch(&self, lpa: Lpa) {
        self.in_data.prefetch(lpa as usize);
        self.data.prefetch(self.split(lpa).0 as usize);
    }

    #[inline]
    fn place_of(&self, lpa: Lpa) -> Option<(Home, u32)> {
        if !self.in_data.contains(lpa as usize) {
            return self.logs.locate(lpa);
        }
        let (block, offset) = self.split(lpa);
        Some((self.data_block(block)?.home, offset))
    }

    #[inline]
    pub fn locate(&self, lpa: Lpa) -> Option<Page> {
        self.place_of(lpa).map(|(home, index)| self.plan.shape.page(home, index))
    }

    pub fn invalidate(&mut self, lpa: Lpa) {
        if self.in_data.contains(lpa as usize) {
            self.in_data.remove(lpa as usize);
        } else if self.logs.remove(lpa).is_none() {
            return;
        }
        self.counters.invalidated_pages += 1;
    }

    /// Puts a first write in its data block, if the rising order of pages allows.
    pub fn write_in_place(&mut self, write: PageWrite) -> Result<bool, NoSpace> {
        let (block, offset) = self.split(write.lpa);
        let data = self.data_block(block);
        if data.is_some_and(|data| offset < data.next) || self.logs.contains(write.lpa) {
            return Ok(false);
        }
        let home = match data {
            Some(data) => data.home,
            None if self.has_pblock_to_spare() => self.pool.take()?,
            None => return Err(NoSpace),
        };
        self.set_data_block(block, home, offset + 1);
        self.in_data.insert(write.lpa as usize);
        self.plan.push(Step::Write { write, to: self.plan.shape.page(home, offset), after: None });
        Ok(true)
    }

    /// Opens a free slot's log for one logical block.
    pub fn open_own_log(&mut self, slot: Slot, block: u32) -> Result<(), NoSpace> {
        self.logs.open(slot, self.pool.take()?, Some(block));
        Ok(())
    }

    /// Opens a free slot's log for all logical blocks.
    pub fn open_shared_log(&mut self, slot: Slot) -> Result<(), NoSpace> {
        let home = self.vblock_for_log().map_or_else(|| self.pool.take(), Ok)?;
        self.logs.open(slot, home, None);
        Ok(())
    }

    /// Writes to a log that has room. One that has an owner is merged as soon as it is full.
    pub fn append(&mut self, slot: Slot, write: PageWrite) -> Result<(), NoSpace> {
        self.invalidate(write.lpa);
        let (home, position) = self.logs.push(slot, write.lpa);
        let (to, after) = (self.plan.shape.page(home, position), self.logs[slot].freed_by);
        self.plan.push(Step::Write { write, to, after });
        match self.logs[slot].owner {
            Some(block) if self.logs.is_full(slot) => self.merge_block(block, &[]),
            _ => Ok(()),
        }
    }

    /// Brings a logical block's own log up to an offset, with copies of the pages before it.
    pub fn pad(&mut self, slot: Slot, block: u32, offset: u32) {
        let gap = self.logs[slot].used()..offset;
        if gap.is_empty() {
            return;
        }
        self.plan.open(Cause::Padding);
        self.plan.push(Step::Job(block, None));
        for offset in gap {
            let lpa = block * self.pages_per_block + offset;
            if let Some(from) = self.place_of(lpa) {
                self.invalidate(lpa);
                let to = self.logs.push(slot, lpa);
                self.plan.push(Step::Copy(Run { lpa, pages: 1, from, to }));
            }
            self.logs.skip_to(slot, offset + 1);
        }
        self.plan.push(Step::Close);
    }

    /// Notes a page of the initial state; returns its logical block if it is the first of that.
    pub fn announce(&mut self, lpa: Lpa) -> Option<u32> {
        let block = self.split(lpa).0;
        let is_first = self.in_data.first_in(self.lpas(block)).is_none();
        self.in_data.insert(lpa as usize);
        is_first.then_some(block)
    }

    pub fn is_complete(&self, block: u32) -> bool {
        self.in_data.first_absent_in(self.lpas(block)).is_none()
    }

    /// Gives a logical block's announced pages their data block.
    pub fn load(&mut self, block: u32) -> Result<(), NoSpace> {
        let home = match self.has_pblock_to_spare() {
            true => self.pool.take()?,
            false => self.fresh_block(block)?,
        };
        let next = self.copy_data(block, self.lpas(block), home, home);
        self.set_data_block(block, home, next.unwrap_or(0));
        Ok(())
    }
}
