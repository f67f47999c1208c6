//! What the scheduler asks of an FTL that decides at dispatch.

use flashlane_nand::Page;

use crate::work::{Cause, Lpa};

/// How badly a die wants to collect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    None,
    /// It moves a page whenever the host leaves it idle.
    Yielding,
    /// It holds off the host.
    Urgent,
}

/// The next command of a die's collection.
#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    /// A read, then a program at [`Placer::place_moved`].
    Move {
        from: Page,
    },
    Copyback {
        from: Page,
        to: Page,
    },
    /// It may be asked for again before it runs: queued reads of these blocks go first.
    Erase(&'a [Page]),
}

/// Planes are named across the drive, and sets of planes by their die's first plane and a mask.
/// The defaults suit an FTL that only submits work with fixed pages.
#[allow(unused_variables)]
pub trait Placer {
    fn has_room(&self, plane: u32, lpa: Lpa) -> bool {
        false
    }

    /// Whether the next host pages of these planes can be programmed by one command.
    fn can_share(&self, first_plane: u32, planes: u64) -> bool {
        false
    }

    /// Skips whatever pages it takes for that to be so.
    fn align(&mut self, first_plane: u32, planes: u64) {}

    /// Maps a logical page to the next free page of a plane that has room.
    fn place(&mut self, plane: u32, lpa: Lpa) -> Page {
        unreachable!("no plane has room")
    }

    fn has_wishes(&self) -> bool {
        false
    }

    /// A die whose urgency has changed.
    fn pop_wish(&mut self) -> Option<(u32, Urgency)> {
        None
    }

    /// `None` withdraws the die's wish.
    fn next_step(&mut self, die: u32) -> Option<(Step<'_>, Cause)> {
        None
    }

    /// Where a page that was read for a move goes; `None` if it has been overwritten since.
    fn place_moved(&mut self, from: Page) -> Option<Page> {
        None
    }

    /// If the next step of a victim under way is sure to be a [`Step::Move`]: its source, with the page
    /// already placed, and its target.
    fn next_plain_move(&mut self, die: u32) -> Option<(Page, Page, Cause)> {
        None
    }

    /// A die's [`Step::Erase`] has ended.
    fn erased(&mut self, die: u32) {}
}
