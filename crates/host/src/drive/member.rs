//! What a layer needs of a drive that shares its clock with others.

use flashlane_base::{Lpn, NEVER};

use super::Drive;
use crate::device::Device;
use crate::lookahead::Lookahead;

impl Drive {
    /// A layer knows the coming requests, but not the order in which their parts will reach this drive.
    #[inline]
    pub fn prefetch_page(&self, lpn: Lpn) {
        self.cache.lines.prefetch(lpn);
        Lookahead::prefetch_one(lpn, &*self.below.ftl);
    }

    /// Ends the open instant, in which nothing more will be submitted. No request completes before
    /// the time that it returns, unless one is submitted.
    #[inline(always)]
    pub fn end_instant(&mut self) -> u64 {
        match self.below.commands.first_completion_ns {
            // The flash has run ahead of it, so nothing can come first.
            known_ns if known_ns <= self.below.flash.now_ns() => known_ns,
            _ => self.dispatch_for_next_event(),
        }
    }

    #[inline(never)]
    fn dispatch_for_next_event(&mut self) -> u64 {
        self.below.flash.dispatch(0, &mut *self.below.ftl);
        match self.next_event_ns() {
            _ if self.below.flash.is_worn_out() => self.now_ns(),
            // A block that falls due sets off work that no event stands for yet.
            next_ns if self.unasked_after_ns == 0 && next_ns != NEVER => {
                next_ns.min(self.below.flash.next_due_ns().saturating_add(1))
            }
            next_ns => next_ns,
        }
    }
}
