//! A full or an aged drive at once, and the end of any initial state.

use std::ops::Range;

use flashlane_base::Permutation;
use flashlane_base::random::Rng;
use flashlane_flash::{Cause, Data, Untimed};

use super::equilibrium::{Contents, Equilibrium, UniformWrites};
use super::map::{InitialLayout, Scatter};
use super::sizes::gc_lead_units;
use super::state::{SuperblockFtl, Victim};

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
            let contents = Contents { stream, valid_units: shape.units };
            let number = self.lay_down(group as u32, contents, shape.units, opened_at, flash);
            self.space.close(number, filled_at);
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
        let (choices, shape) = (self.policy.equivalent_choices()?, self.space.shape);
        self.placement.initial_streams()?;
        let state = UniformWrites {
            shape,
            valid_units: units,
            threshold: self.threshold,
            choices,
            stream_shares: &|victim_share| self.placement.uniform_shares(victim_share),
        }
        .equilibrium()?;
        self.map.set_initial(self.scattered(&state, units, rng), units);
        let Equilibrium { full, victims, open, victim_share } = state;

        // Each superblock that fills takes the host's share of its units from the clock.
        let host_units = |superblocks: u32| {
            (f64::from(superblocks) * shape.units as f64 * (1.0 - victim_share)) as u64
        };
        let closed = (full.len() + victims.len()) as u32;
        self.now = units + host_units(closed);
        for (age, &contents) in (0..).zip(full.iter().chain(victims.iter().map(|it| &it.0))) {
            let opened_at = self.now - host_units(age + 1);
            let number = self.lay_down(age % shape.groups, contents, shape.units, opened_at, flash);
            self.space.close(number, u64::from(closed - age) * shape.units);
        }
        for (number, (_, freed_units)) in (full.len() as u32..).zip(victims) {
            self.space.mark_victim(number, Cause::Gc);
            self.victims.push_back(Victim {
                number,
                searched: self.unsearched(freed_units).start,
                reading_units: 0,
                budget_units: shape.units - freed_units,
                remainder: 0,
            });
        }
        for (number, (contents, written_units)) in (closed..).zip(open) {
            let group = number % shape.groups;
            self.lay_down(group, contents, written_units, self.now, flash);
            let stream = &mut self.streams[usize::from(contents.stream)];
            (stream.open[group as usize], stream.write_points) = (Some(number), shape.groups);
            self.write_points += 1;
        }
        self.credit_units = gc_lead_units(&shape);
        self.last_gain_units = (shape.units as f64 * (1.0 - victim_share)) as u64;
        Some(f64::from(shape.dies) / f64::from(shape.data_dies) / (1.0 - victim_share))
    }

    /// What GC has yet to search of a victim, once it has given back so many units.
    fn unsearched(&self, freed_units: u64) -> Range<u64> {
        freed_units.next_multiple_of(self.space.shape.program_unit.into())..self.space.shape.units
    }

    /// Random places for the valid units. Superblocks are numbered as the state lists them.
    fn scattered(&self, state: &Equilibrium, units: u64, rng: &mut Rng) -> InitialLayout {
        let parts = state.victims.iter().chain(&state.open).map(|it| &it.0);
        let mut starts = vec![0];
        for contents in state.full.iter().chain(parts) {
            starts.push(starts[starts.len() - 1] + contents.valid_units);
        }
        let offsets = std::iter::once(0..self.space.shape.units)
            .chain(state.victims.iter().map(|it| self.unsearched(it.1)))
            .chain(state.open.iter().map(|it| 0..it.1));
        let scatters = offsets.map(|offsets| Scatter::new(offsets, rng)).collect();
        InitialLayout::Drawn { units: Box::new(Permutation::new(units, rng)), starts, scatters }
    }

    /// Opens a group's next superblock, and returns it with so many whole rounds written.
    fn lay_down(
        &mut self,
        group: u32,
        Contents { stream, valid_units }: Contents,
        written_units: u64,
        opened_at: u64,
        flash: &mut Untimed<'_>,
    ) -> u32 {
        let space = &mut self.space;
        let number =
            space.open(group, stream, opened_at).expect("the initial state fits the drive");
        let it = &mut space.superblocks[number as usize];
        (it.initial_units, it.taken_units) = (written_units, written_units);
        it.valid_units = valid_units as u32;
        space.free_units -= written_units;
        space.placed_units += written_units;
        let owner = |offset| self.map.owner(number, offset, true);
        self.stripes.lay_down(number, written_units, owner, flash);
        number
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
