//! The erased physical blocks, dealt round the planes, and the wear of all blocks.

use std::collections::VecDeque;

use flashlane_nand::{Geometry, Page};

use super::NoSpace;
use super::plan::Home;
use crate::RunError;
use crate::ftl::Setup;
use crate::store::{Bits, Table, Touch};

pub struct Pool {
    geometry: Geometry,
    /// The planes in the order of dealing, each with its blocks in the order of erasing.
    turns: Vec<(u32, VecDeque<u32>)>,
    turn_of_plane: Vec<usize>,
    /// The turns whose planes have a block.
    stocked: Bits,
    cursor: usize,
    free: u64,
    /// With `wear.erase_limit`: that, and the erases planned for each block.
    wear: Option<(u32, Table<u32>)>,
    /// Erases for the initial state cause no wear.
    pub wears: bool,
    pub has_retired: bool,
}

impl Pool {
    /// Starts with the good blocks whose numbers are below `blocks`.
    pub fn new(setup: &Setup<'_>, blocks: u32) -> Result<Pool, RunError> {
        let geometry = setup.device.geometry;
        let mut planes: Vec<_> = (0..geometry.planes()).collect();
        planes.sort_by_key(|&plane| {
            let site = setup.array.layout().of_plane(plane);
            (site.plane_in_die, site.die_in_chip, site.chip_in_channel, site.channel)
        });
        let limit = setup.device.wear.erase_limit;
        let wear = |limit| Table::zeroed(geometry.blocks(), Touch::Sparse).map(|it| (limit, it));
        let mut pool = Pool {
            geometry,
            turns: Vec::new(),
            turn_of_plane: vec![0; planes.len()],
            stocked: Bits::new(planes.len() as u64, Touch::Sparse)?,
            cursor: 0,
            free: 0,
            wear: limit.map(wear).transpose()?,
            wears: false,
            has_retired: false,
        };
        let all_good = setup.device.bad_blocks() == 0;
        for (turn, plane) in planes.into_iter().enumerate() {
            let is_good = |&block: &u32| !setup.array.is_bad(Page { plane, block, page: 0 });
            let good: VecDeque<_> = match all_good {
                true => (0..blocks).collect(),
                false => (0..blocks).filter(is_good).collect(),
            };
            if !good.is_empty() {
                pool.stocked.insert(turn);
            }
            pool.free += good.len() as u64;
            pool.turn_of_plane[plane as usize] = turn;
            pool.turns.push((plane, good));
        }
        Ok(pool)
    }

    pub fn free(&self) -> u64 {
        self.free
    }

    pub fn take(&mut self) -> Result<Home, NoSpace> {
        let onward = self.stocked.first_in(self.cursor..self.turns.len());
        let turn = onward.or_else(|| self.stocked.first_in(0..self.cursor)).ok_or(NoSpace)?;
        let (plane, blocks) = &mut self.turns[turn];
        let block = blocks.pop_front().ok_or(NoSpace)?;
        if blocks.is_empty() {
            self.stocked.remove(turn);
        }
        (self.cursor, self.free) = (turn + 1, self.free - 1);
        Ok(Home { plane: *plane, block, row: None })
    }

    pub fn put(&mut self, at: Page) {
        let turn = self.turn_of_plane[at.plane as usize];
        self.turns[turn].1.push_back(at.block);
        self.stocked.insert(turn);
        self.free += 1;
    }

    /// Counts an erase; returns whether the block is still good after it.
    pub fn survives_erase(&mut self, at: Page) -> bool {
        let Some((limit, erases)) = self.wear.as_mut().filter(|_| self.wears) else { return true };
        let erases = &mut erases[self.geometry.block_index(at.plane, at.block)];
        *erases += 1;
        self.has_retired |= erases == limit;
        erases < limit
    }
}
