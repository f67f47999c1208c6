//! The invariants of the superblock FTL, checked against each other.

use flashlane_base::{Fault, ensure};
use flashlane_nand::CellMode;

use super::ftl::valid_since_start;
use super::space::State;
use super::state::SuperblockFtl;

impl SuperblockFtl {
    pub(super) fn audit_tables(&self) -> Result<(), Fault> {
        let (space, size) = (&self.region.space, self.region.space.shape.units);
        let is_at_rest = self.held.is_empty()
            && self.region.stripes.is_idle()
            && self.collector.reading_units == 0;
        ensure(
            is_at_rest && space.returning_count <= self.durability.deferred_erases(),
            "no write or move is left waiting",
        )?;
        let (mut erased_count, mut untaken_units, mut invalid_units) = (0, 0, 0);
        for (number, it) in (0..).zip(&space.superblocks) {
            if matches!(it.state, State::Erased | State::Retired | State::Map) {
                erased_count += u32::from(it.state == State::Erased);
                continue;
            }
            let valid_units = self.map.count_at_home(number, 0..it.initial_units)
                + valid_since_start(&self.region, &self.map, number);
            ensure(
                valid_units == it.valid_units,
                "a superblock counts the units that the map has in it",
            )?;
            let rank = if it.state == State::Full { size - u64::from(valid_units) + 1 } else { 0 };
            ensure(
                rank == u64::from(space.rank(number)),
                "a full superblock's rank counts its invalid units",
            )?;
            untaken_units += if it.mode == CellMode::Dense { size - it.taken_units } else { 0 };
            invalid_units += rank.saturating_sub(1);
        }
        self.cached_map.iter().try_for_each(|cached| cached.audit())?;
        self.slc.iter().try_for_each(|cache| cache.audit(space))?;
        let dense_streams = &self.region.streams[..self.region.dense_streams as usize];
        let unfilled_units: u64 = dense_streams.iter().map(|stream| u64::from(stream.room)).sum();
        ensure(
            (erased_count, invalid_units) == (space.erased_count, space.invalid_units)
                && space.free_units
                    == u64::from(erased_count) * size + untaken_units + unfilled_units,
            "the counts of erased superblocks, and of free and invalid units, match the superblocks",
        )
    }
}
