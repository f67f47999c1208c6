//! Read reclaim and refresh: a block that is due becomes a victim once its die needs no GC.

use flashlane_base::{DieId, Pba, reached};
use flashlane_flash::Cause;
use flashlane_nand::Reclaim;

use super::state::PageFtl;

impl PageFtl {
    /// Each die keeps one block waiting.
    pub(super) fn note_due(&mut self, block: Pba) -> Reclaim {
        let (die, is_full) = (
            DieId(block.plane.0 / self.space.geometry.planes_per_die),
            self.space.invalid_pages(block).is_some(),
        );
        let plane = &mut self.space.planes[block.plane];
        if !is_full {
            let is_open =
                plane.open.iter().flatten().chain(&plane.parked).any(|it| it.block == block.block);
            return if is_open { Reclaim::Open } else { Reclaim::Settled };
        } else if *self.gc[die].due.get_or_insert(block) != block {
            return Reclaim::Busy;
        }
        plane.collecting = true;
        self.space.update_urgency(block.plane);
        Reclaim::Settled
    }

    pub(super) fn begin_reclaim(&mut self, die: DieId) -> Option<()> {
        let block = self.gc[die].due.take()?;
        if self.take_victim(block, Cause::Reclaim) {
            reached("page mapping reclaims a block");
            return Some(());
        }
        self.space.planes[block.plane].collecting = self.gc[die].owes_work(block.plane);
        self.space.update_urgency(block.plane);
        None
    }
}
