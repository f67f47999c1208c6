//! A full or an aged drive at once, and the end of any initial state.

use flashlane_base::Permutation;
use flashlane_base::random::Rng;
use flashlane_flash::{Cause, Data, Untimed};

use super::map::InitialLayout;
use super::state::SuperblockFtl;
use crate::aged::{AgedCounts, aged_counts};

impl SuperblockFtl {
    /// Lays down the whole rows of superblocks that the first units fill, as writing them would.
    pub(super) fn fill_rows(&mut self, units: u64, flash: &mut Untimed<'_>) -> u64 {
        let Some([stream, _]) = self.placement.initial_streams() else { return 0 };
        let shape = self.space.shape;
        let (groups, round_units) = (u64::from(shape.groups), shape.round_units());
        let rows = units / (groups * shape.units);
        self.now = rows * groups * shape.units;
        self.map.set_initial(InitialLayout::InOrder, self.now);
        for (row, group) in (0..rows).flat_map(|row| (0..groups).map(move |group| (row, group))) {
            let opened_at = row * groups * shape.units + group * round_units;
            let filled_at = opened_at + groups * (shape.units - round_units) + round_units;
            self.lay_down(group as u32, stream, shape.units, [opened_at, filled_at], flash);
        }
        self.now
    }

    /// Returns the WAF of the state, if both policies allow it to be drawn.
    pub(super) fn draw_state(
        &mut self,
        units: u64,
        rng: &mut Rng,
        flash: &mut Untimed<'_>,
    ) -> Option<f64> {
        let (choices, [written, moved]) =
            (self.policy.equivalent_choices()?, self.placement.initial_streams()?);
        let shape = self.space.shape;
        // The streams will open these first, which leaves as many erased as a running drive has.
        let to_open = shape.groups * (1 + u32::from(written != moved));
        let holding_data = units.div_ceil(shape.units) as u32;
        let full =
            shape.superblocks().saturating_sub(self.threshold - 1 + to_open).max(holding_data);
        let AgedCounts { valid_units, victim_share } =
            aged_counts(units, full, shape.units, choices);
        let ends =
            valid_units.iter().scan(0, |end, valid| Some(*end + valid).inspect(|&it| *end = it));
        let starts = std::iter::once(0).chain(ends).collect();
        let (shuffle, places) = (Permutation::new(units, rng), Permutation::new(shape.units, rng));
        self.map
            .set_initial(InitialLayout::Drawn { units: Box::new(shuffle), starts, places }, units);

        // Each superblock that fills takes the host's share of its units from the clock.
        let host_units = |superblocks: u32| {
            (f64::from(superblocks) * shape.units as f64 * (1.0 - victim_share)) as u64
        };
        self.now = units + host_units(full);
        for (age, valid) in (0..).zip(valid_units) {
            let is_written = host_units(age + 1) / shape.units > host_units(age) / shape.units;
            let times = [self.now - host_units(age + 1), u64::from(full - age) * shape.units];
            self.lay_down(
                age % shape.groups,
                if is_written { written } else { moved },
                valid,
                times,
                flash,
            );
        }
        self.owes_gc = true;
        Some(f64::from(shape.dies) / f64::from(shape.data_dies) / (1.0 - victim_share))
    }

    /// Makes a group's next superblock full. `times` are when it opened and when it filled.
    fn lay_down(
        &mut self,
        group: u32,
        stream: u8,
        valid_units: u64,
        times: [u64; 2],
        flash: &mut Untimed<'_>,
    ) {
        let (space, size) = (&mut self.space, self.stripes.blocks.shape.units);
        let number = space.open(group, stream, times[0]).expect("the initial state fits the drive");
        let it = &mut space.superblocks[number as usize];
        (it.is_initial, it.valid_units, it.taken_units) = (true, valid_units as u32, size);
        (space.free_units, space.placed_units) =
            (space.free_units - size, space.placed_units + size);
        space.close(number, times[1]);
        self.stripes.lay_down(number, |offset| self.map.owner(number, offset, true), flash);
    }

    /// Pads each partly filled program unit, so that all initial data is on flash.
    pub(super) fn pad_streams(&mut self, flash: &mut Untimed<'_>) {
        for stream in (0..self.streams.len()).map(|it| it as u8) {
            while self.streams[usize::from(stream)].filling.is_some() {
                self.place(stream, Data::NONE, None, Cause::Padding, flash);
            }
        }
    }
}
