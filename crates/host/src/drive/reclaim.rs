//! The timer of read reclaim and refresh, which offers the FTL the blocks that have fallen due.

use flashlane_base::MAX_TIME_NS;

use super::Drive;
use crate::cache::Backend;

impl Drive {
    /// If blocks fall due before this time, opens that instant and offers them. None is offered after
    /// the last request, or a run would end only once the whole drive had been refreshed.
    #[inline(never)]
    pub(super) fn offers_blocks_before(&mut self, time_ns: u64) -> bool {
        let Backend { flash, ftl, .. } = &mut self.below;
        let due_ns = flash.next_due_ns().max(flash.now_ns());
        let is_in_use = self.expects_requests || self.interface.outstanding > 0;
        let offers = is_in_use && due_ns < time_ns && time_ns <= MAX_TIME_NS;
        if offers {
            flash.advance_to(due_ns, &mut **ftl);
            flash.offer_due_blocks(|block| ftl.offer_reclaim(block));
            ftl.start_reclaims(flash);
            self.take_news();
        }
        offers
    }
}
