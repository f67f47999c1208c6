//! Where each plane sits in the drive, and the numbers of its blocks and pages.

use flashlane_base::store::PerPlane;
use flashlane_base::{DieId, Pba, PlaneId, Ppa, Ppn};
use strength_reduce::StrengthReducedU64;

use crate::spec::Geometry;

/// Where a plane sits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Location {
    pub chip: u32,
    pub die: DieId,
    pub channel: u8,
    pub chip_in_channel: u8,
    pub die_in_chip: u8,
    pub plane_in_die: u8,
}

/// The location of every plane, worked out once.
#[derive(Debug, Clone)]
pub struct Layout {
    locations: PerPlane<Location>,
}

impl Layout {
    pub fn new(geometry: &Geometry) -> Layout {
        let location = |plane| {
            let die = plane / geometry.planes_per_die;
            let chip = die / geometry.dies_per_chip;
            Location {
                chip,
                die: DieId(die),
                channel: (chip / geometry.chips_per_channel) as u8,
                chip_in_channel: (chip % geometry.chips_per_channel) as u8,
                die_in_chip: (die % geometry.dies_per_chip) as u8,
                plane_in_die: (plane % geometry.planes_per_die) as u8,
            }
        };
        let locations = (0..geometry.planes()).map(location).collect();
        Layout { locations }
    }

    #[inline]
    pub fn of_plane(&self, plane: PlaneId) -> Location {
        self.locations[plane]
    }
}

impl Geometry {
    /// The number of the plane with these coordinates, each counted within its parent.
    #[inline]
    pub fn plane_at(&self, channel: u32, chip: u32, die: u32, plane: u32) -> PlaneId {
        let chip = channel * self.chips_per_channel + chip;
        self.first_plane(DieId(chip * self.dies_per_chip + die)) + plane
    }

    #[inline]
    pub fn first_plane(&self, die: DieId) -> PlaneId {
        PlaneId(die.0 * self.planes_per_die)
    }

    #[inline]
    pub fn planes_of(&self, die: DieId) -> impl Iterator<Item = PlaneId> + Clone + use<> {
        let first = self.first_plane(die);
        (0..self.planes_per_die).map(move |plane| first + plane)
    }

    pub fn all_planes(&self) -> impl Iterator<Item = PlaneId> + use<> {
        (0..self.planes()).map(PlaneId)
    }

    /// A block's place in a table that keeps each plane's blocks together.
    #[inline]
    pub fn block_index(&self, Pba { plane, block }: Pba) -> usize {
        plane.index() * self.blocks_per_plane as usize + block as usize
    }
}

/// Each page as one number. Blocks of equal number lie together, so a young drive, which has used
/// the first few blocks of every plane, touches only the start of a table of pages.
#[derive(Debug, Clone, Copy)]
pub struct PageNumbers {
    planes: StrengthReducedU64,
    pages_per_block: StrengthReducedU64,
}

impl PageNumbers {
    pub fn new(geometry: &Geometry) -> PageNumbers {
        PageNumbers {
            planes: StrengthReducedU64::new(geometry.planes().into()),
            pages_per_block: StrengthReducedU64::new(geometry.pages_per_block.into()),
        }
    }

    #[inline]
    pub fn of(&self, at: Ppa) -> Ppn {
        let row = u64::from(at.block) * self.planes.get() + u64::from(at.plane.0);
        Ppn(row * self.pages_per_block.get()) + at.page
    }

    #[inline(always)]
    pub fn ppa(&self, ppn: Ppn) -> Ppa {
        let (row, page) = StrengthReducedU64::div_rem(ppn.0, self.pages_per_block);
        let (block, plane) = StrengthReducedU64::div_rem(row, self.planes);
        Ppa { plane: PlaneId(plane as u32), block: block as u32, page: page as u32 }
    }
}
