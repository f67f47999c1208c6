//! Where every logical page is, as it will be once all planned transactions have run.
//!
//! A logical block has one data block, with each page at its own offset; newer copies are in logs.

use std::ops::Range;

use flashlane_base::store::{Bits, Table};
use flashlane_base::{Error, Lpn, PlaneId, Ppa, reached};
use flashlane_flash::{Cause, HostWrite};
use serde::Serialize;

use super::logs::{Logs, Slot};
use super::plan::{Extent, Plan, Run, Step};
use super::pool::{NoSpace, Pool};
use super::sets::Sets;
use super::sizes::logical_blocks;
use crate::ftl::FtlCounters;
use crate::kind::Setup;

/// Stands in a table entry for the first row of a physical block, which has none.
const NO_ROW: u16 = u16::MAX;

#[derive(Clone, Copy)]
pub struct DataBlock {
    pub extent: Extent,
    /// The lowest offset that can still be programmed.
    pub next: u32,
}

/// How often VBP-FAST could not get the kind of block that its paper asks for.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Fallbacks {
    pub merges_to_pblocks: u64,
    pub pages_to_random_logs: u64,
}

#[derive(Clone)]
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
    pub fallbacks: Fallbacks,
}

impl Mapping {
    /// A drive of physical blocks alone.
    pub fn new(setup: &Setup<'_>, logs: u32) -> Result<Mapping, Error> {
        Mapping::with_pool(
            setup,
            logs,
            Pool::new(setup, setup.spec.geometry.blocks_per_plane, logs)?,
        )
    }

    pub fn with_pool(setup: &Setup<'_>, logs: u32, pool: Pool) -> Result<Mapping, Error> {
        let pages_per_block = setup.spec.geometry.pages_per_block;
        let blocks = logical_blocks(setup.spec);
        let pages = blocks * u64::from(pages_per_block);
        Ok(Mapping {
            pages_per_block,
            data: Table::zeroed(blocks, setup.density())?,
            in_data: Bits::new(pages, setup.density())?,
            logs: Logs::new(logs, pages_per_block, pages)?,
            pool,
            sets: None,
            plan: Plan::new(&setup.spec.geometry),
            counters: FtlCounters::default(),
            fallbacks: Fallbacks::default(),
        })
    }

    pub fn logical_blocks(&self) -> u32 {
        self.data.len() as u32
    }

    /// A page's logical block, and its offset there.
    #[inline]
    pub fn split(&self, lpn: Lpn) -> (u32, u32) {
        let pages = u64::from(self.pages_per_block);
        ((lpn.0 / pages) as u32, (lpn.0 % pages) as u32)
    }

    #[inline]
    pub fn lpns(&self, block: u32) -> Range<usize> {
        let pages = self.pages_per_block as usize;
        block as usize * pages..(block as usize + 1) * pages
    }

    /// Cuts a flush into stretches of rising pages of one logical block.
    pub fn by_block<'a>(
        &self,
        writes: &'a [HostWrite],
    ) -> impl Iterator<Item = &'a [HostWrite]> + use<'a> {
        let pages = u64::from(self.pages_per_block);
        writes.chunk_by(move |one, next| {
            one.lpn < next.lpn && one.lpn.0 / pages == next.lpn.0 / pages
        })
    }

    #[inline]
    pub fn data_block(&self, block: u32) -> Option<DataBlock> {
        let [plane, number, rest] = self.data[block as usize];
        let row = Some((rest >> 16) as u16).filter(|&row| row != NO_ROW);
        let extent = Extent { plane: PlaneId(plane), block: number.checked_sub(1)?, row };
        Some(DataBlock { extent, next: rest & 0xffff })
    }

    /// The rest of a VBlock cannot be written later: the next one's rows follow it.
    pub fn set_data_block(&mut self, block: u32, extent: Extent, next: u32) {
        let next = if extent.is_virtual() { self.pages_per_block } else { next };
        let row = u32::from(extent.row.unwrap_or(NO_ROW));
        self.data[block as usize] = [extent.plane.0, extent.block + 1, row << 16 | next];
    }

    pub fn drop_data_block(&mut self, block: u32) {
        self.data[block as usize] = [0; 3];
    }

    #[inline]
    pub fn prefetch(&self, lpn: Lpn) {
        self.in_data.prefetch(lpn.index());
        self.data.prefetch(self.split(lpn).0 as usize);
    }

    #[inline]
    fn place_of(&self, lpn: Lpn) -> Option<(Extent, u32)> {
        if !self.in_data.contains(lpn.index()) {
            return self.logs.locate(lpn);
        }
        let (block, offset) = self.split(lpn);
        Some((self.data_block(block)?.extent, offset))
    }

    #[inline]
    pub fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        self.place_of(lpn).map(|(extent, index)| self.plan.shape.page(extent, index))
    }

    pub fn invalidate(&mut self, lpn: Lpn) {
        if self.in_data.contains(lpn.index()) {
            self.in_data.remove(lpn.index());
        } else if self.logs.remove(lpn).is_none() {
            return;
        }
        self.counters.invalidated_pages += 1;
    }

    pub fn invalidate_range(&mut self, lpns: Range<usize>) {
        for in_logs in [false, true] {
            let first_in = |map: &Mapping, lpns| {
                if in_logs { map.logs.first_in(lpns) } else { map.in_data.first_in(lpns) }
            };
            let mut next = lpns.start;
            while let Some(lpn) = first_in(self, next..lpns.end) {
                self.invalidate(Lpn(lpn as u64));
                next = lpn + 1;
            }
        }
    }

    /// Puts a first write in its data block, if the rising order of pages allows.
    pub fn write_in_place(&mut self, write: HostWrite) -> Result<bool, NoSpace> {
        let (block, offset) = self.split(write.lpn);
        let data = self.data_block(block);
        if data.is_some_and(|data| offset < data.next) || self.logs.contains(write.lpn) {
            return Ok(false);
        }
        let extent = match data {
            Some(data) => data.extent,
            None if self.has_pblock_to_spare() => self.pool.take(block)?,
            None => return Err(NoSpace),
        };
        self.set_data_block(block, extent, offset + 1);
        self.in_data.insert(write.lpn.index());
        self.plan.push(Step::Write {
            write,
            to: self.plan.shape.page(extent, offset),
            after: None,
        });
        Ok(true)
    }

    /// Opens a free slot's log for one logical block.
    pub fn open_own_log(&mut self, slot: Slot, block: u32) -> Result<(), NoSpace> {
        self.logs.open(slot, self.pool.take(block)?, Some(block));
        Ok(())
    }

    /// Opens a free slot's log for all logical blocks, of which `block` is the first to write there.
    pub fn open_shared_log(&mut self, slot: Slot, block: u32) -> Result<(), NoSpace> {
        let extent = self.vblock_for_log().map_or_else(|| self.pool.take(block), Ok)?;
        self.logs.open(slot, extent, None);
        Ok(())
    }

    /// Writes to a log that has room. One that has an owner is merged as soon as it is full.
    pub fn append(&mut self, slot: Slot, write: HostWrite) -> Result<(), NoSpace> {
        self.invalidate(write.lpn);
        let (extent, position) = self.logs.push(slot, write.lpn);
        let (to, after) = (self.plan.shape.page(extent, position), self.logs[slot].freed_by);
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
        reached("a gap in a log is padded");
        self.plan.open(Cause::Padding);
        self.plan.push(Step::Job(block, None));
        for offset in gap {
            let lpn = Lpn(self.lpns(block).start as u64) + offset;
            if let Some(from) = self.place_of(lpn) {
                self.invalidate(lpn);
                let to = self.logs.push(slot, lpn);
                self.plan.push(Step::Copy(Run { lpn, pages: 1, from, to }));
            }
            self.logs.skip_to(slot, offset + 1);
        }
        self.plan.push(Step::Close);
    }

    /// Notes a page of the initial state; returns its logical block if it is the first of that.
    pub fn announce(&mut self, lpn: Lpn) -> Option<u32> {
        let block = self.split(lpn).0;
        let is_first = self.in_data.first_in(self.lpns(block)).is_none();
        self.in_data.insert(lpn.index());
        is_first.then_some(block)
    }

    pub fn is_complete(&self, block: u32) -> bool {
        self.in_data.first_absent_in(self.lpns(block)).is_none()
    }

    /// Gives a logical block's announced pages their data block.
    pub fn load(&mut self, block: u32) -> Result<(), NoSpace> {
        let extent = match self.has_pblock_to_spare() {
            true => self.pool.take(block)?,
            false => self.fresh_block(block)?,
        };
        let next = self.copy_data(block, self.lpns(block), extent, extent);
        self.set_data_block(block, extent, next.unwrap_or(0));
        Ok(())
    }
}
