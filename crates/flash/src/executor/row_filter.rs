//! A quick way to tell that a read has no multi-plane partner waiting.

use flashlane_base::{DieId, Ppa};
use flashlane_nand::CommandSet;

/// Counts the reads that queued behind another, by a hash of their die and row, so that a die's
/// queue is searched for multi-plane partners only when there may be one.
#[derive(Clone)]
pub struct RowFilter {
    counts: Vec<u32>,
    shift: u32,
    block_mask: u32,
}

impl RowFilter {
    pub fn new(queue_depth: u32, commands: &CommandSet) -> RowFilter {
        let slots = (queue_depth * 32).next_power_of_two().clamp(1 << 10, 1 << 17);
        let block_mask = if commands.multiplane_same_block { u32::MAX } else { 0 };
        RowFilter { counts: vec![0; slots as usize], shift: 64 - slots.ilog2(), block_mask }
    }

    #[inline]
    pub fn count(&mut self, die: DieId, at: Ppa) -> &mut u32 {
        let row = u64::from(at.block & self.block_mask) << 16 | u64::from(at.page);
        let hash = (row ^ u64::from(die.0) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &mut self.counts[(hash >> self.shift) as usize]
    }
}
