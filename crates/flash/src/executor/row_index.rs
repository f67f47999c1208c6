//! Finds the multi-plane partners of a read without a search of its die's queue, which may be long.

use flashlane_base::Ppa;
use flashlane_base::store::{Slab, SmallTable};
use flashlane_nand::CommandSet;

use super::records::Op;

/// Stands for no operation. Tables start as zeros, so ids are stored plus one.
const NONE: u32 = 0;

#[derive(Clone, Copy, Default)]
struct Chain {
    first: u32,
    last: u32,
}

/// The reads that queued behind another, by a hash of their plane and row, and oldest first.
#[derive(Clone)]
pub struct RowIndex {
    chains: SmallTable<Chain>,
    shift: u32,
    block_mask: u32,
}

impl RowIndex {
    pub fn new(queue_depth: u32, commands: &CommandSet) -> RowIndex {
        let slots = (queue_depth * 32).next_power_of_two().clamp(1 << 10, 1 << 18);
        let block_mask = if commands.multiplane_same_block { u32::MAX } else { 0 };
        RowIndex { chains: SmallTable::with_length(slots), shift: 64 - slots.ilog2(), block_mask }
    }

    /// The planes of one row have neighbouring slots, so that they share a cache line.
    #[inline]
    fn slot(&self, at: Ppa, plane_in_die: u32) -> u32 {
        let row = u64::from(at.block & self.block_mask) << 16 | u64::from(at.page);
        let hash =
            (row ^ u64::from(at.plane.0 - plane_in_die) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> self.shift) as u32 ^ plane_in_die
    }

    #[inline]
    pub fn insert(&mut self, id: u32, plane_in_die: u32, ops: &mut Slab<Op>) {
        let slot = self.slot(ops[id].work.at, plane_in_die);
        let chain = &mut self.chains[slot];
        match chain.first {
            NONE => chain.first = id + 1,
            _ => ops[chain.last - 1].next_in_row = id + 1,
        }
        chain.last = id + 1;
    }

    #[inline]
    pub fn remove(&mut self, id: u32, plane_in_die: u32, ops: &mut Slab<Op>) {
        let slot = self.slot(ops[id].work.at, plane_in_die);
        let (chain, after) = (&mut self.chains[slot], ops[id].next_in_row);
        if chain.first == id + 1 {
            chain.first = after;
            return;
        }
        let mut before = chain.first;
        while ops[before - 1].next_in_row != id + 1 {
            before = ops[before - 1].next_in_row;
        }
        ops[before - 1].next_in_row = after;
        if after == NONE {
            chain.last = before;
        }
    }

    /// The oldest read of this plane and row that `fits`, which must check both.
    #[inline]
    pub fn find(
        &self,
        at: Ppa,
        plane_in_die: u32,
        ops: &Slab<Op>,
        fits: impl Fn(&Op) -> bool,
    ) -> Option<u32> {
        let mut next = self.chains[self.slot(at, plane_in_die)].first;
        while next != NONE && !fits(&ops[next - 1]) {
            next = ops[next - 1].next_in_row;
        }
        next.checked_sub(1)
    }
}
