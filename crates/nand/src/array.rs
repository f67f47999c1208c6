//! The health of every block: which are bad from the factory, and how worn each is.

use std::collections::BTreeSet;

use flashlane_base::Pba;

use crate::spec::Geometry;

#[derive(Clone)]
pub struct Array {
    geometry: Geometry,
    /// The bad blocks, and the erase counts. Both go by [`Geometry::block_index`].
    bad: BTreeSet<usize>,
    wear: Vec<u32>,
}

impl Array {
    pub fn new(geometry: Geometry) -> Array {
        Array { geometry, bad: BTreeSet::new(), wear: vec![0; geometry.blocks() as usize] }
    }

    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    pub fn mark_bad(&mut self, block: Pba) {
        self.bad.insert(self.geometry.block_index(block));
    }

    /// The [`Geometry::block_index`] of each bad block.
    pub fn bad_blocks(&self) -> impl Iterator<Item = usize> {
        self.bad.iter().copied()
    }

    pub fn is_bad(&self, block: Pba) -> bool {
        self.bad.contains(&self.geometry.block_index(block))
    }

    /// The erases of each block in its whole life, by [`Geometry::block_index`].
    pub fn wear(&self) -> &[u32] {
        &self.wear
    }

    pub fn wear_down(&mut self, block: Pba) {
        self.wear[self.geometry.block_index(block)] += 1;
    }
}
