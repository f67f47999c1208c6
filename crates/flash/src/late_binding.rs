//! Late binding: what a port asks of an FTL that chooses a write's plane only at dispatch.
//!
//! Only the papers' page mapping does so. Its GC is late-bound too: each step is decided when its die
//! can take it, so that it sees every overwrite until then.

use flashlane_base::store::Prefetch;
use flashlane_base::{DieId, Lpn, Pba, PlaneId, Ppa};

use crate::work::Cause;

/// How badly a die needs GC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    None,
    /// It moves a page whenever the host leaves it idle.
    Yielding,
    /// It holds off the host.
    Urgent,
}

/// The next command of a die's GC.
#[derive(Debug, Clone, Copy)]
pub enum GcStep<'a> {
    /// A read, then a program at [`LateBinding::place_moved`].
    Move {
        from: Ppa,
    },
    Copyback {
        from: Ppa,
        to: Ppa,
    },
    /// It may be asked for again before it runs: queued reads of these blocks go first.
    Erase(&'a [Pba]),
}

/// A set of planes is named by its die's first plane and a mask. The defaults have no room and never
/// need GC, so that nothing else is asked of them.
#[allow(unused_variables)]
pub trait LateBinding {
    fn has_room(&self, plane: PlaneId, lpn: Lpn) -> bool {
        false
    }

    /// Whether the next host pages of these planes can be programmed by one command.
    fn can_share(&self, first_plane: PlaneId, planes: u64) -> bool {
        false
    }

    /// Skips whatever pages it takes for that to be so.
    fn align(&mut self, first_plane: PlaneId, planes: u64) {}

    /// Maps a logical page to the next free page of a plane that has room.
    fn place(&mut self, plane: PlaneId, lpn: Lpn) -> Ppa {
        unreachable!("no plane has room")
    }

    /// A hint that this page is about to be placed: once from far, then from near.
    fn prefetch_placing(&self, lpn: Lpn, distance: Prefetch) {}

    fn has_urgency_changes(&self) -> bool {
        false
    }

    /// A plane whose urgency has changed.
    fn pop_urgency_change(&mut self) -> Option<PlaneId> {
        None
    }

    /// That of the die's most urgent plane.
    fn urgency(&self, die: DieId) -> Urgency {
        Urgency::None
    }

    /// If a plane needs GC, gives it a victim now, and none to the other planes of its die.
    fn begin_gc_of(&mut self, plane: PlaneId) -> bool {
        false
    }

    /// Chooses victims first, if the die has none. `None` means that it needs no GC after all.
    fn next_gc_step(&mut self, die: DieId, may_copy_back: bool) -> Option<(GcStep<'_>, Cause)> {
        None
    }

    /// Where a page that was read for a move goes; `None` if it has been overwritten since.
    fn place_moved(&mut self, from: Ppa) -> Option<Ppa> {
        None
    }

    /// Makes the next moves of a die's victim at once, as far as they go to one block. Returns the
    /// last page that they take, and how many they are.
    fn move_run(&mut self, die: DieId) -> Option<(Ppa, u32)> {
        None
    }

    /// A die's [`GcStep::Erase`] has ended. An erase of the initial state causes no wear.
    fn erased(&mut self, die: DieId, wears: bool) {}
}

/// For an FTL that names the page of every program itself.
pub struct NoLateBinding;

impl LateBinding for NoLateBinding {}
