//! Dynamic allocation: what the flash asks of an FTL that places a write only when it is dispatched.
//!
//! Only the papers' page mapping does so. Its GC holds a die as a whole, so the flash also draws
//! each step of GC from it, when the die can take one.

use flashlane_base::store::Prefetch;
use flashlane_base::{DieId, Lpn, Pba, PlaneId, Ppa};

use crate::transaction::Cause;

/// How badly a die needs GC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    None,
    /// The die moves a page whenever the host leaves it idle.
    Yielding,
    /// The die holds off the host.
    Urgent,
}

/// The next step of a die's GC. The FTL has already remapped the pages that a step moves.
#[derive(Debug, Clone, Copy)]
pub enum GcStep<'a> {
    /// These `pages` of a block are read one by one, and programmed to consecutive pages.
    Moves {
        from: Pba,
        pages: &'a [u16],
        to: Ppa,
    },
    Copyback {
        from: Ppa,
        to: Ppa,
    },
    /// The flash may ask for this step again before it runs, as queued reads of the blocks go first.
    Erase(&'a [Pba]),
}

/// A set of planes is named by its die's first plane and a mask. The defaults are for an FTL that
/// names the page of every program itself: they have no room, and never need GC.
#[allow(unused_variables)]
pub trait DynamicAllocation {
    fn has_room(&self, plane: PlaneId, lpn: Lpn) -> bool {
        false
    }

    /// Whether the next host pages of these planes can be programmed by one command.
    fn can_share(&self, first_plane: PlaneId, planes: u64) -> bool {
        false
    }

    /// Skips whatever pages it takes for these planes to share a command.
    fn align(&mut self, first_plane: PlaneId, planes: u64) {}

    /// Maps a logical page to the next free page of a plane that has room. Returns its block
    /// and its page, which unlike a `Ppa` fit in registers.
    fn place(&mut self, plane: PlaneId, lpn: Lpn) -> (u32, u32) {
        unreachable!("no plane has room")
    }

    /// Prefetches what placing this page will touch.
    fn prefetch_placing(&self, lpn: Lpn, distance: Prefetch) {}

    /// A plane whose urgency has changed, with the urgency of its die's most urgent plane.
    fn pop_urgency_change(&mut self) -> Option<(PlaneId, Urgency)> {
        None
    }

    /// If a plane needs GC, gives it a victim now, and none to the other planes of its die.
    fn begin_gc_of(&mut self, plane: PlaneId) -> bool {
        false
    }

    /// A step of at most so many moves, after choosing victims if the die has none. `None` means
    /// that the die needs no GC after all.
    fn next_gc_step(
        &mut self,
        die: DieId,
        most_moves: u32,
        may_copy_back: bool,
    ) -> Option<(GcStep<'_>, Cause)> {
        None
    }

    /// A die's [`GcStep::Erase`] has ended. An erase of the initial state causes no wear.
    fn erased(&mut self, die: DieId, wears: bool) {}

    /// The other blocks of a block's parity stripe, from which a page that fails is rebuilt.
    fn rest_of_stripe(&self, block: Pba) -> Vec<Pba> {
        Vec::new()
    }

    /// Whether its GC has found that `wear.erase_limit` leaves too few blocks to go on.
    fn is_worn_out(&self) -> bool {
        false
    }
}
