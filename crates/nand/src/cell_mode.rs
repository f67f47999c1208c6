//! The mode of a block's cells, and how an address tells it.
//!
//! A block in SLC mode has only the first page of each wordline. That page is addressed by its number
//! plus the pages of a block. So a transaction carries its mode at no cost, and pages of different
//! modes never share a command.

use flashlane_base::Ppa;

use crate::spec::Geometry;

/// A block keeps its mode from its first program until its erase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CellMode {
    /// Each wordline holds all its pages.
    #[default]
    Dense,
    /// Each wordline holds one page.
    Slc,
}

impl Geometry {
    /// The mode in which a read or a program of this address runs.
    #[inline(always)]
    pub fn cell_mode(&self, at: Ppa) -> CellMode {
        if at.page < self.pages_per_block { CellMode::Dense } else { CellMode::Slc }
    }

    /// The address of a block's first page in a mode.
    pub fn first_page(&self, mode: CellMode) -> u32 {
        if mode == CellMode::Slc { self.pages_per_block } else { 0 }
    }

    /// An address without its mode: the page's place in its block.
    #[inline(always)]
    pub fn without_mode(&self, at: Ppa) -> Ppa {
        Ppa { page: at.page - self.first_page(self.cell_mode(at)), ..at }
    }

    /// The pages that one wordline holds in a mode.
    #[inline(always)]
    pub fn wordline_pages(&self, mode: CellMode) -> u32 {
        if mode == CellMode::Slc { 1 } else { self.pages_per_wordline }
    }
}
