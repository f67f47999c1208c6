//! The state of every block, and the rules about addresses.

use crate::{CommandSet, Geometry, Operation, Page, Use, Violation};

const BAD: u32 = u32::MAX;

pub(crate) struct Cells {
    geometry: Geometry,
    planes: u32,
    /// For each block, the lowest page that may still be programmed, or `BAD`.
    next_page: Vec<u32>,
}

impl Cells {
    pub fn new(geometry: Geometry) -> Cells {
        let next_page = vec![0; geometry.blocks() as usize];
        Cells { geometry, planes: geometry.planes(), next_page }
    }

    #[inline]
    fn index(&self, at: Page) -> usize {
        // Planes work on like-numbered blocks, whose entries then share cache lines.
        at.block as usize * self.planes as usize + at.plane as usize
    }

    /// Checks that a page exists and is not in a bad block; returns its block's next free page.
    #[inline]
    pub fn usable(&self, at: Page) -> Result<u32, Violation> {
        if at.plane >= self.planes
            || at.block >= self.geometry.blocks_per_plane
            || at.page >= self.geometry.pages_per_block
        {
            return Err(Violation::OutsideDrive(at));
        }
        match self.next_page[self.index(at)] {
            BAD => Err(Violation::BadBlock(at)),
            next_page => Ok(next_page),
        }
    }

    #[inline]
    pub fn programmable(&self, at: Page) -> Result<(), Violation> {
        if at.page < self.usable(at)? { Err(Violation::NotErased(at)) } else { Ok(()) }
    }

    /// Programs a page that has been checked; returns how many pages that skips.
    #[inline]
    pub fn program(&mut self, at: Page) -> u32 {
        let index = self.index(at);
        at.page - std::mem::replace(&mut self.next_page[index], at.page + 1)
    }

    pub fn erase(&mut self, at: Page) {
        let index = self.index(at);
        self.next_page[index] = 0;
    }

    pub fn mark_bad(&mut self, at: Page) {
        let index = self.index(at);
        self.next_page[index] = BAD;
    }

    pub fn is_bad(&self, at: Page) -> bool {
        self.next_page[self.index(at)] == BAD
    }

    /// Checks that several pages may share one command.
    pub fn check_multiplane(
        &self,
        commands: &CommandSet,
        operation: Operation,
        pages: &[Page],
    ) -> Result<(), Violation> {
        let first = pages[0];
        if !commands.has_multiplane(operation) {
            return Err(Violation::SwitchedOff(first));
        }
        let planes_per_die = self.geometry.planes_per_die;
        let mut named = 0_u64;
        for &at in pages {
            let plane = 1 << (at.plane % planes_per_die);
            let same_die = at.plane / planes_per_die == first.plane / planes_per_die;
            if !same_die || named & plane != 0 || !commands.same_row(first, at) {
                return Err(Violation::MultiplaneMismatch(at));
            }
            named |= plane;
        }
        Ok(())
    }
}

impl CommandSet {
    #[inline]
    pub fn has_multiplane(&self, operation: Operation) -> bool {
        match operation {
            Operation::Read => self.multiplane_read,
            Operation::Program | Operation::Copyback => self.multiplane_write != Use::Off,
            Operation::Erase => self.multiplane_erase,
        }
    }

    /// Whether two pages, on different planes of a die, fit the multi-plane rule.
    #[inline]
    pub fn same_row(&self, one: Page, other: Page) -> bool {
        one.page == other.page && (one.block == other.block || !self.multiplane_same_block)
    }
}

impl Page {
    /// Whether this page can be copied to another without leaving its die.
    #[inline]
    pub fn can_copy_back_to(self, to: Page) -> bool {
        self.plane == to.plane && self.page % 2 == to.page % 2
    }
}
