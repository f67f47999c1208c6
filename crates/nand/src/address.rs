//! Physical addresses.
//!
//! Chips, dies and planes are each numbered across the whole drive, from the outside in: the planes
//! of a die are consecutive, as are the dies of a chip and the chips of a channel.

use std::fmt;

use strength_reduce::StrengthReducedU32;

use crate::{Geometry, Units};

/// A physical page. Where a block is meant, `page` is 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Page {
    pub plane: u32,
    pub block: u32,
    pub page: u32,
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "plane {}, block {}, page {}", self.plane, self.block, self.page)
    }
}

/// Where a plane sits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Site {
    pub chip: u32,
    pub die: u32,
    pub channel: u8,
    pub chip_in_channel: u8,
    pub die_in_chip: u8,
    pub plane_in_die: u8,
}

/// The site of every plane, worked out once.
#[derive(Debug, Clone)]
pub struct Layout {
    sites: Units<Site>,
    planes_per_die: u32,
}

impl Layout {
    pub fn new(geometry: &Geometry) -> Layout {
        let site = |plane| {
            let die = plane / geometry.planes_per_die;
            let chip = die / geometry.dies_per_chip;
            Site {
                chip,
                die,
                channel: (chip / geometry.chips_per_channel) as u8,
                chip_in_channel: (chip % geometry.chips_per_channel) as u8,
                die_in_chip: (die % geometry.dies_per_chip) as u8,
                plane_in_die: (plane % geometry.planes_per_die) as u8,
            }
        };
        let sites = (0..geometry.planes()).map(site).collect();
        Layout { sites, planes_per_die: geometry.planes_per_die }
    }

    #[inline]
    pub fn of_plane(&self, plane: u32) -> Site {
        self.sites[plane]
    }

    /// The site of a die's first plane.
    #[inline]
    pub fn of_die(&self, die: u32) -> Site {
        self.of_plane(die * self.planes_per_die)
    }
}

impl Geometry {
    /// The number of the plane with these coordinates, each counted within its parent.
    #[inline]
    pub fn plane_at(&self, channel: u32, chip: u32, die: u32, plane: u32) -> u32 {
        let chip = channel * self.chips_per_channel + chip;
        (chip * self.dies_per_chip + die) * self.planes_per_die + plane
    }

    /// A block's place in a table that keeps each plane's blocks together.
    #[inline]
    pub fn block_index(&self, plane: u32, block: u32) -> usize {
        plane as usize * self.blocks_per_plane as usize + block as usize
    }
}

/// Each page as one number. Blocks of equal number lie together, so a young drive, which has used
/// the first few blocks of every plane, touches only the start of a table of pages.
#[derive(Debug, Clone, Copy)]
pub struct PageNumbers {
    planes: StrengthReducedU32,
    pages_per_block: StrengthReducedU32,
}

impl PageNumbers {
    pub fn new(geometry: &Geometry) -> PageNumbers {
        PageNumbers {
            planes: StrengthReducedU32::new(geometry.planes()),
            pages_per_block: StrengthReducedU32::new(geometry.pages_per_block),
        }
    }

    #[inline]
    pub fn of(&self, at: Page) -> u32 {
        (at.block * self.planes.get() + at.plane) * self.pages_per_block.get() + at.page
    }

    #[inline]
    pub fn page(&self, number: u32) -> Page {
        let (row, page) = StrengthReducedU32::div_rem(number, self.pages_per_block);
        let (block, plane) = StrengthReducedU32::div_rem(row, self.planes);
        Page { plane, block, page }
    }
}
