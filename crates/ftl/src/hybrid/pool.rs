//! The erased physical blocks, handed out round the planes, and the wear of all blocks.

use std::collections::VecDeque;

use flashlane_base::store::{Bits, Density, Table};
use flashlane_base::{Error, Fault, Pba, PlaneId, reached};
use flashlane_nand::Geometry;
use flashlane_policy::allocation::Chips;

use super::homes::Homes;
use super::plan::Extent;
use crate::kind::Setup;

/// No erased block is left. On a drive that passed its check, only wear can bring that about.
pub struct NoSpace;

impl From<NoSpace> for Fault {
    fn from(_: NoSpace) -> Fault {
        Fault::new("no-room", "the initial state ran out of erased blocks")
    }
}

#[derive(Clone)]
pub struct Pool {
    geometry: Geometry,
    /// The planes in the order of their turns, each with its blocks in the order of erasing.
    turns: Vec<(PlaneId, VecDeque<u32>)>,
    turn_of_plane: Vec<usize>,
    /// The turns whose planes have a block.
    stocked: Bits,
    cursor: usize,
    homes: Option<Homes>,
    /// Under partitioning: the chip of each turn, and a cursor for each home, by its lowest chip.
    chips: Vec<Chips>,
    cursors: Vec<usize>,
    free: u64,
    /// `wear.erase_limit` if it is set, and the erases planned for each block.
    wear: Option<(u32, Table<u32>)>,
    /// Erases for the initial state cause no wear.
    pub wears: bool,
    pub has_retired: bool,
}

impl Pool {
    /// Starts with the good blocks whose numbers are below `blocks`.
    pub fn new(setup: &Setup<'_>, blocks: u32, logs: u32) -> Result<Pool, Error> {
        let geometry = setup.spec.geometry;
        let layout = flashlane_nand::Layout::new(&geometry);
        let mut planes: Vec<_> = geometry.all_planes().collect();
        planes.sort_by_key(|&plane| {
            let location = layout.of_plane(plane);
            (
                location.plane_in_die,
                location.die_in_chip,
                location.chip_in_channel,
                location.channel,
            )
        });
        let limit = setup.spec.wear.erase_limit;
        let wear = |limit| Table::zeroed(geometry.blocks(), Density::Sparse).map(|it| (limit, it));
        let chip_of = |&plane| {
            let location = layout.of_plane(plane);
            Chips::one(location.channel.into(), location.chip_in_channel.into())
        };
        let mut pool = Pool {
            geometry,
            turns: Vec::new(),
            turn_of_plane: vec![0; planes.len()],
            stocked: Bits::new(planes.len() as u64, Density::Sparse)?,
            cursor: 0,
            homes: Homes::new(setup, logs)?,
            chips: planes.iter().map(chip_of).collect(),
            cursors: vec![0; geometry.chips() as usize],
            free: 0,
            wear: limit.map(wear).transpose()?,
            wears: false,
            has_retired: false,
        };
        let all_good = setup.spec.geometry.bad_blocks() == 0;
        for (turn, plane) in planes.into_iter().enumerate() {
            let is_good = |&block: &u32| !setup.array.is_bad(Pba { plane, block });
            let good: VecDeque<_> = match all_good {
                true => (0..blocks).collect(),
                false => (0..blocks).filter(is_good).collect(),
            };
            if !good.is_empty() {
                pool.stocked.insert(turn);
            }
            pool.free += good.len() as u64;
            pool.turn_of_plane[plane.index()] = turn;
            pool.turns.push((plane, good));
        }
        Ok(pool)
    }

    pub fn free(&self) -> u64 {
        self.free
    }

    pub fn erased(&self) -> impl Iterator<Item = Pba> {
        self.turns
            .iter()
            .flat_map(|&(plane, ref blocks)| blocks.iter().map(move |&block| Pba { plane, block }))
    }

    /// A block for the pages of a logical block, or for a log that begins with them.
    pub fn take(&mut self, for_block: u32) -> Result<Extent, NoSpace> {
        let turn = match &self.homes {
            Some(homes) => self.next_turn_on(homes.of(for_block)),
            None => {
                let onward = self.stocked.first_in(self.cursor..self.turns.len());
                onward.or_else(|| self.stocked.first_in(0..self.cursor))
            }
        };
        let turn = turn.ok_or(NoSpace)?;
        let (plane, blocks) = &mut self.turns[turn];
        let block = blocks.pop_front().ok_or(NoSpace)?;
        if blocks.is_empty() {
            self.stocked.remove(turn);
        }
        (self.cursor, self.free) = (turn + 1, self.free - 1);
        Ok(Extent { plane: *plane, block, row: None })
    }

    fn next_turn_on(&mut self, home: Chips) -> Option<usize> {
        let lowest =
            home.ways.trailing_zeros() * self.geometry.channels + home.channels.trailing_zeros();
        let cursor = &mut self.cursors[lowest as usize];
        let mut turns = (*cursor..self.turns.len()).chain(0..*cursor);
        let turn = turns.find(|&it| home.contains(self.chips[it]) && self.stocked.contains(it))?;
        *cursor = turn + 1;
        Some(turn)
    }

    pub fn put(&mut self, at: Pba) {
        let turn = self.turn_of_plane[at.plane.index()];
        self.turns[turn].1.push_back(at.block);
        self.stocked.insert(turn);
        self.free += 1;
    }

    /// Counts an erase; returns whether the block is still good after it.
    pub fn survives_erase(&mut self, at: Pba) -> bool {
        let Some((limit, erases)) = self.wear.as_mut().filter(|_| self.wears) else { return true };
        let erases = &mut erases[self.geometry.block_index(at)];
        *erases += 1;
        self.has_retired |= erases == limit;
        if erases == limit {
            reached("a block of a hybrid FTL retires");
        }
        erases < limit
    }
}
