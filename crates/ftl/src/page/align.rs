//! Whether the next pages of several planes fit one multi-plane program, and making them fit.
//!
//! Hu et al. (IEEE Transactions on Computers, 2013), section 4.1.2.

use flashlane_base::store::ones;
use flashlane_base::{PlaneId, reached};
use flashlane_nand::{CommandSet, Use};

use super::space::{Space, Stream, WritePoint};

const HOST: usize = Stream::Host as usize;

/// Where a multi-plane program goes; with no block, each plane stays in its open one.
pub struct Row {
    block: Option<u32>,
    page: u32,
}

impl Space {
    #[inline]
    pub fn common_row(
        &self,
        commands: &CommandSet,
        first_plane: PlaneId,
        planes: u64,
    ) -> Option<Row> {
        let planes = || ones(planes).map(|plane| first_plane + plane);
        let lead = planes().next()?;
        let start = self.planes[lead].open[HOST]?;
        let (mut one_block, mut one_page) = (true, true);
        for plane in planes() {
            let next = self.planes[plane].open[HOST]?;
            one_block &= next.block == start.block || !commands.multiplane_same_block;
            one_page &= next.page == start.page;
        }
        if one_block && one_page {
            return Some(Row { block: None, page: start.page });
        }
        if commands.multiplane_write != Use::Blind {
            return None;
        }
        let row_in = |block| self.row_in(block, planes());
        if one_block {
            return row_in(None);
        }
        let distance = |block: u32| block.wrapping_sub(start.block);
        let begun = self.planes[lead].parked.iter().chain([&start]);
        let begun = begun.filter_map(|point| row_in(Some(point.block)));
        let erased = self.erased_from(lead, start.block).find_map(|block| row_in(Some(block)));
        begun.chain(erased).min_by_key(|row| row.block.map(distance))
    }

    /// The first row of a block that is free in all these planes, if each can afford to get there.
    fn row_in(&self, block: Option<u32>, planes: impl Iterator<Item = PlaneId>) -> Option<Row> {
        let (mut highest, mut lowest_of_tight) = (0, u32::MAX);
        for plane in planes {
            let state = &self.planes[plane];
            let mut begun = state.open[HOST].iter().chain(&state.parked);
            let page = match (begun.find(|it| block.is_none_or(|block| it.block == block)), block) {
                (Some(point), _) => point.page,
                (None, Some(block))
                    if state.erased_blocks > state.floor_blocks && self.is_erased(plane, block) =>
                {
                    0
                }
                _ => return None,
            };
            highest = highest.max(page);
            if state.erased_blocks < state.floor_blocks {
                lowest_of_tight = lowest_of_tight.min(page);
            }
        }
        (lowest_of_tight >= highest).then_some(Row { block, page: highest })
    }

    pub fn align(&mut self, commands: &CommandSet, first_plane: PlaneId, planes: u64) {
        let Some(row) = self.common_row(commands, first_plane, planes) else { return };
        for plane in ones(planes).map(|plane| first_plane + plane) {
            if let Some(block) = row.block {
                self.switch_to(plane, block);
            }
            self.skip_to(plane, Stream::Host, row.page);
        }
    }

    /// Parks the host's open block, and goes on in a parked or an erased one.
    fn switch_to(&mut self, plane: PlaneId, block: u32) {
        let state = &mut self.planes[plane];
        state.parked.extend(state.open[HOST].take());
        match state.parked.iter().position(|it: &WritePoint| it.block == block) {
            Some(index) => state.open[HOST] = Some(state.parked.remove(index)),
            None => {
                reached("a blind multi-plane program opens another block");
                self.open_block(plane, Stream::Host, block);
            }
        }
    }
}
