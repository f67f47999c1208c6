//! What a host may ask of a drive's GC.

use flashlane_ftl::GcMode;

use super::Drive;

impl Drive {
    /// Whether the FTL is moving data or erasing to make room.
    pub fn is_collecting(&self) -> bool {
        self.below.ftl.is_collecting()
    }

    /// Takes effect at the host's time, or at the flash's if that is ahead. Returns false, with nothing
    /// changed, if the FTL has no GC that can be started or deferred.
    pub fn set_gc(&mut self, mode: GcMode) -> bool {
        let now_ns = self.interface.now_ns;
        while self.below.flash.now_ns() < now_ns && !self.below.flash.is_worn_out() {
            self.step_out_of_line(now_ns);
        }
        let is_obeyed = self.below.ftl.set_gc(mode, &mut self.below.flash);
        self.take_news();
        is_obeyed
    }
}
