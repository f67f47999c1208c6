//! The choice between a VBlock and a PBlock, and the collection of block sets.
//!
//! Free VBlocks never fall below a set's less one, which is what the fullest victim has to move.

use flashlane_base::reached;
use flashlane_flash::Cause;

use super::mapping::Mapping;
use super::plan::{Extent, Step};
use super::pool::NoSpace;
use super::sets::Sets;

/// Sets are collected passively when under one VBlock in this many is free.
const PASSIVE_ONE_IN: u64 = 5;

/// Active GC: the host's silence after which it begins, and the share of VBlocks that it frees.
#[derive(Debug, Clone, Copy, Default)]
pub struct IdleGc {
    pub after_ns: u64,
    pub free_share: f64,
}

impl Sets {
    /// A victim for passive GC, if under a fifth of the VBlocks are free, and under half of those that
    /// could be.
    fn passive_victim(&self) -> Option<u32> {
        let is_short = self.free * PASSIVE_ONE_IN < self.total && self.free < self.garbage;
        is_short.then(|| self.victim(self.width - 1)).flatten()
    }

    /// The sets keep the drive's share of spare, up to the fifth that collection wants free. If merges
    /// could fill them, a whole set would in the end be moved to gain each VBlock.
    fn is_crowded(&self) -> bool {
        let spare = self.spare_factor.min(1.0 / PASSIVE_ONE_IN as f64);
        (self.total - self.in_use) as f64 <= spare * self.total as f64
    }
}

impl Mapping {
    pub fn has_pblock_to_spare(&self) -> bool {
        self.pool.free() > self.sets.as_ref().map_or(0, |sets| sets.reserved_pblocks)
    }

    /// The target of a full merge.
    pub fn fresh_block(&mut self, block: u32) -> Result<Extent, NoSpace> {
        let Some(sets) = &self.sets else { return self.pool.take(block) };
        let is_crowded = sets.is_crowded() && self.has_pblock_to_spare();
        if !is_crowded
            && let Some(extent) =
                self.sets_with_free(1).and_then(|it| it.take_for_data(block, None))
        {
            return Ok(extent);
        }
        self.fallbacks.merges_to_pblocks += 1;
        self.pool.take(block)
    }

    pub fn vblock_for_log(&mut self) -> Option<Extent> {
        let sets = self.sets.as_ref()?;
        if sets.logs_need_set() {
            let sets = self.sets_with_free(sets.width)?;
            if !sets.has_erased_set() {
                reached("the free VBlocks are scattered over the open sets");
                let set = sets.open_victim(0)?;
                self.collect(set);
            }
        }
        self.sets.as_mut()?.take_for_log()
    }

    /// Collects passively, and then as far as it takes to spare `wanted` VBlocks.
    fn sets_with_free(&mut self, wanted: u32) -> Option<&mut Sets> {
        loop {
            let sets = self.sets.as_ref()?;
            let victim = match sets.free >= u64::from(sets.width - 1 + wanted) {
                true => sets.passive_victim(),
                false => Some(sets.victim(sets.width - 1).or_else(|| sets.open_victim(1))?),
            };
            match victim {
                Some(set) => self.collect(set),
                None => return self.sets.as_mut(),
            }
        }
    }

    /// Collects one set that is at most half valid, unless enough VBlocks are free.
    pub fn collect_while_idle(&mut self) {
        let sets =
            self.sets.as_ref().filter(|it| (it.free as f64) < it.idle.free_share * it.total as f64);
        if let Some(set) = sets.and_then(|sets| sets.victim(sets.width / 2)) {
            reached("a set is collected while the host is idle");
            self.pool.wears = true;
            self.collect(set);
        }
    }

    /// Moves a set's valid VBlocks, within its chips if it can so that copyback applies, and erases it.
    fn collect(&mut self, set: u32) {
        let Some(mut sets) = self.sets.take() else { return };
        sets.withdraw(set);
        self.plan.open(Cause::Gc);
        for index in 0..sets.width {
            let Some((from, block)) = sets.data_at(set, index) else { continue };
            sets.release(from);
            self.drop_data_block(block);
            if self.in_data.first_in(self.lpns(block)).is_some() {
                let to = sets.take_for_data(block, Some(set)).expect("a victim's VBlocks can move");
                self.plan.push(Step::Job(block, None));
                self.copy_data(block, self.lpns(block), from, to);
                self.set_data_block(block, to, self.pages_per_block);
            }
        }
        self.plan.push(Step::Close);
        // The blocks of a set are always erased together, so they wear out together.
        let mut survives = true;
        for block in sets.blocks(set) {
            self.plan.push(Step::Erase(block));
            survives &= self.pool.survives_erase(block);
        }
        if survives {
            sets.put(set);
        }
        self.sets = Some(sets);
    }
}
