//! The invariants of the superblock FTL, checked against each other.

use flashlane_base::{Fault, ensure};

use super::space::State;
use super::state::SuperblockFtl;

impl SuperblockFtl {
    pub(super) fn audit_tables(&self) -> Result<(), Fault> {
        let (space, size) = (&self.space, self.space.shape.units);
        let is_at_rest = self.held.is_empty() && self.stripes.is_idle() && self.reading_units == 0;
        ensure(is_at_rest && space.returning_count == 0, "no write or move is left waiting")?;
        let (mut erased_count, mut untaken_units, mut invalid_units) = (0, 0, 0);
        for (number, it) in (0..).zip(&space.superblocks) {
            if matches!(it.state, State::Erased | State::Retired) {
                erased_count += u32::from(it.state == State::Erased);
                continue;
            }
            let is_valid = |&offset: &u64| {
                let owner = self.map.owner(number, offset, offset < it.initial_units);
                owner.is_some_and(|lpn| {
                    self.map.get(lpn) == Some(self.stripes.blocks.ppn(number, offset))
                })
            };
            let valid_units = (0..it.taken_units).filter(is_valid).count() as u64;
            ensure(
                valid_units == u64::from(it.valid_units),
                "a superblock counts the units that the map has in it",
            )?;
            let rank = if it.state == State::Full { size - valid_units + 1 } else { 0 };
            ensure(
                rank == u64::from(space.rank(number)),
                "a full superblock's rank counts its invalid units",
            )?;
            untaken_units += size - it.taken_units;
            invalid_units += rank.saturating_sub(1);
        }
        let unfilled_units =
            space.free_units.checked_sub(u64::from(erased_count) * size + untaken_units);
        let partly_filled = self.streams.iter().filter(|it| it.filling.is_some()).count() as u64;
        ensure(
            (erased_count, invalid_units) == (space.erased_count, space.invalid_units)
                && unfilled_units.is_some_and(|it| {
                    it <= partly_filled * u64::from(space.shape.program_unit - 1)
                }),
            "the counts of erased superblocks, and of free and invalid units, match the superblocks",
        )
    }
}
