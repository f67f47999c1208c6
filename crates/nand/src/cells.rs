//! The state of every block, and the rules about addresses.

use flashlane_base::{Pba, PlaneId, Ppa};

use crate::command::{Operation, Violation};
use crate::spec::{CommandSet, Geometry};

const BAD: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) struct Cells {
    geometry: Geometry,
    planes: u32,
    /// For each block, the lowest page that may still be programmed, or `BAD`.
    next_page: Vec<u32>,
}

/// Takes the address in parts. Given whole, it is copied with wide loads before it is known to be
/// needed, and those stall on the narrow stores that have just made it: a tenth of all GC's time.
#[cold]
#[inline(never)]
fn refusal(kind: fn(Ppa) -> Violation, plane: PlaneId, block: u32, page: u32) -> Violation {
    kind(Ppa { plane, block, page })
}

impl Cells {
    pub fn new(geometry: Geometry) -> Cells {
        let next_page = vec![0; geometry.blocks() as usize];
        Cells { geometry, planes: geometry.planes(), next_page }
    }

    #[inline]
    fn index(&self, at: Pba) -> usize {
        // Planes work on like-numbered blocks, whose entries then share cache lines.
        at.block as usize * self.planes as usize + at.plane.index()
    }

    /// Checks that a page exists and is not in a bad block; returns its block's next free page.
    #[inline]
    pub fn usable(&self, at: Ppa) -> Result<u32, Violation> {
        if at.plane.0 >= self.planes
            || at.block >= self.geometry.blocks_per_plane
            || at.page >= self.geometry.pages_per_block
        {
            return Err(refusal(Violation::OutsideDrive, at.plane, at.block, at.page));
        }
        match self.next_page[self.index(at.pba())] {
            BAD => Err(refusal(Violation::BadBlock, at.plane, at.block, at.page)),
            next_page => Ok(next_page),
        }
    }

    #[inline]
    pub fn programmable(&self, at: Ppa) -> Result<(), Violation> {
        if at.page < self.usable(at)? {
            Err(refusal(Violation::NotErased, at.plane, at.block, at.page))
        } else {
            Ok(())
        }
    }

    /// Programs a page that has been checked; returns how many pages that skips.
    #[inline]
    pub fn program(&mut self, at: Ppa) -> u32 {
        let index = self.index(at.pba());
        at.page - std::mem::replace(&mut self.next_page[index], at.page + 1)
    }

    pub fn erase(&mut self, at: Pba) {
        let index = self.index(at);
        self.next_page[index] = 0;
    }

    pub fn mark_bad(&mut self, at: Pba) {
        let index = self.index(at);
        self.next_page[index] = BAD;
    }

    pub fn is_bad(&self, at: Pba) -> bool {
        self.next_page[self.index(at)] == BAD
    }

    /// Checks that several pages may share one command.
    pub fn check_multiplane(
        &self,
        commands: &CommandSet,
        operation: Operation,
        pages: &[Ppa],
    ) -> Result<(), Violation> {
        let first = pages[0];
        if !commands.has_multiplane(operation) {
            return Err(Violation::SwitchedOff(first));
        }
        let planes_per_die = self.geometry.planes_per_die;
        // The flash of one-shot programs takes another block where a bad one was replaced.
        let fits_row = |at: Ppa| match operation {
            Operation::OneShot => at.page == first.page,
            _ => commands.same_row(first, at),
        };
        let mut named = 0_u64;
        for &at in pages {
            let plane = 1 << (at.plane.0 % planes_per_die);
            let same_die = at.plane.0 / planes_per_die == first.plane.0 / planes_per_die;
            if !same_die || named & plane != 0 || !fits_row(at) {
                return Err(Violation::MultiplaneMismatch(at));
            }
            named |= plane;
        }
        Ok(())
    }
}
