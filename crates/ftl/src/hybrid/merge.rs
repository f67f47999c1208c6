//! Switch, partial and full merges.
//!
//! Unwritten and trimmed pages are not copied. Copies use copyback where the addresses allow, so
//! `blind` acts as `wise`.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Cause, HostWrite};
use smallvec::SmallVec;

use super::logs::Slot;
use super::mapping::Mapping;
use super::plan::{CleanupId, Extent, MergeKind, Run, Step};
use super::pool::NoSpace;

/// What the merge of a shared log does about a logical block that has a log of its own too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnLog {
    /// It is read like any other, and erased.
    Erase,
    /// It is filled up and becomes the data block, which saves an erase.
    Complete,
}

impl Mapping {
    /// Merges a logical block with its own log, if it has one, and with `carried`: new pages of it,
    /// rising.
    pub fn merge_block(&mut self, block: u32, carried: &[HostWrite]) -> Result<(), NoSpace> {
        let merge = self.plan.open(Cause::Merge);
        if !(carried.is_empty() && self.complete_own_log(block, merge)) {
            self.rebuild(block, carried)?;
        }
        self.plan.push(Step::Close);
        if let Some(slot) = self.logs.owned_by(block) {
            self.discard_log(slot, merge);
        }
        Ok(())
    }

    /// Merges whatever log is in a slot, which leaves the slot free.
    pub fn free_slot(&mut self, slot: Slot, own_log: OwnLog) -> Result<(), NoSpace> {
        if self.logs[slot].extent.is_none() {
            return Ok(());
        }
        if let Some(block) = self.logs[slot].owner {
            return self.merge_block(block, &[]);
        }
        let merge = self.plan.open(Cause::Merge);
        let mut emptied = SmallVec::<[Slot; 4]>::from_slice(&[slot]);
        for position in 0..self.logs[slot].used() {
            let Some(lpn) = self.logs.valid_at(slot, position) else { continue };
            let block = self.split(lpn).0;
            if !(own_log == OwnLog::Complete && self.complete_own_log(block, merge)) {
                self.rebuild(block, &[])?;
                emptied.extend(self.logs.owned_by(block));
            }
        }
        self.plan.push(Step::Close);
        emptied.into_iter().for_each(|slot| self.discard_log(slot, merge));
        Ok(())
    }

    /// A switch or a partial merge, if the block's own log holds the newest of all that it covers.
    fn complete_own_log(&mut self, block: u32, merge: CleanupId) -> bool {
        let Some(slot) = self.logs.owned_by(block) else { return false };
        let log = &self.logs[slot];
        let (Some(extent), true, used) = (log.extent, log.in_order, log.used()) else {
            return false;
        };
        let first = self.lpns(block).start;
        let covered = first..first + used as usize;
        let is_elsewhere =
            |lpn| self.logs.locate(Lpn(lpn as u64)).is_some_and(|(it, _)| it != extent);
        if self.in_data.first_in(covered.clone()).is_some() || covered.clone().any(is_elsewhere) {
            return false;
        }
        for lpn in covered {
            if self.logs.remove(Lpn(lpn as u64)).is_some() {
                self.in_data.insert(lpn);
            }
        }
        let kind = if self.logs.is_full(slot) { MergeKind::Switch } else { MergeKind::Partial };
        self.logs.close(slot, merge);
        self.move_into(extent, block, used, &[], kind);
        true
    }

    /// The full merge of one logical block.
    fn rebuild(&mut self, block: u32, carried: &[HostWrite]) -> Result<(), NoSpace> {
        let extent = self.fresh_block(block)?;
        carried.iter().for_each(|write| self.invalidate(write.lpn));
        self.move_into(extent, block, 0, carried, MergeKind::Full);
        Ok(())
    }

    /// Programs a logical block's newest pages, from offset `next` on, into its new data block, and
    /// gives up the old one.
    fn move_into(
        &mut self,
        extent: Extent,
        block: u32,
        mut next: u32,
        mut carried: &[HostWrite],
        kind: MergeKind,
    ) {
        self.plan.push(Step::Job(block, Some(kind)));
        let (old, lpns) = (self.data_block(block).map(|data| data.extent), self.lpns(block));
        loop {
            let start = lpns.start + next as usize;
            let new = carried.first().map_or(lpns.end, |write| write.lpn.index());
            let stop = self.logs.first_in(start..new).unwrap_or(new);
            next =
                old.and_then(|old| self.copy_data(block, start..stop, old, extent)).unwrap_or(next);
            if stop == lpns.end {
                break;
            }
            let (lpn, offset) = (Lpn(stop as u64), (stop - lpns.start) as u32);
            if let Some(from) = self.logs.remove(lpn) {
                self.counters.invalidated_pages += 1;
                self.plan.push(Step::Copy(Run { lpn, pages: 1, from, to: (extent, offset) }));
            } else {
                reached("a merge carries a host page");
                self.plan.push(Step::Carry(carried[0], self.plan.shape.page(extent, offset)));
                carried = &carried[1..];
            }
            self.in_data.insert(stop);
            next = offset + 1;
        }
        self.set_data_block(block, extent, next);
        if let Some(old) = old {
            self.discard(old);
        }
    }

    /// Copies those of `lpns` that are valid in the data block; returns the offset after the last.
    pub fn copy_data(
        &mut self,
        block: u32,
        mut lpns: Range<usize>,
        from: Extent,
        to: Extent,
    ) -> Option<u32> {
        let mut next = None;
        while let Some(first) = self.in_data.first_in(lpns.clone()) {
            lpns.start = self.in_data.first_absent_in(first..lpns.end).unwrap_or(lpns.end);
            let (lpn, pages) = (Lpn(first as u64), (lpns.start - first) as u32);
            let offset = (first - self.lpns(block).start) as u32;
            self.plan.push(Step::Copy(Run { lpn, pages, from: (from, offset), to: (to, offset) }));
            self.counters.invalidated_pages += u64::from(pages);
            next = Some(offset + pages);
        }
        next
    }

    fn discard_log(&mut self, slot: Slot, merge: CleanupId) {
        if let Some(extent) = self.logs.close(slot, merge) {
            self.discard(extent);
        }
    }

    /// A physical block is erased at once, a VBlock when its set is collected.
    fn discard(&mut self, extent: Extent) {
        if let Some(sets) = self.sets.as_mut().filter(|_| extent.is_virtual()) {
            return sets.release(extent);
        }
        let block = self.plan.shape.page(extent, 0).pba();
        self.plan.push(Step::Erase(block));
        if self.pool.survives_erase(block) {
            self.pool.put(block);
        }
    }
}
