//! A full or an aged drive at once, and the end of any initial state.

use std::ops::Range;

use flashlane_base::random::Rng;
use flashlane_flash::{Cause, Flash};

use super::collector::Victim;
use super::equilibrium::{Contents, Equilibrium, UniformWrites};
use super::layout::{InitialLayout, Scatter, Shuffled};
use super::sizes::gc_lead_units;
use super::state::SuperblockFtl;
use crate::stripes::Shape;
use crate::trial::{LEAST_TRIED_PAGES, ModelPlane};

impl SuperblockFtl {
    /// Prefills the whole rows of superblocks that the first units fill, as writing them would.
    pub(super) fn fill_rows(&mut self, units: u64, flash: &mut Flash) -> u64 {
        let Some([stream, _]) = self.placement.initial_streams() else { return 0 };
        let shape = self.region.space.shape;
        let (groups, round_units) = (u64::from(shape.groups), shape.round_units());
        let rows = units / (groups * shape.units);
        self.written_units = rows * groups * shape.units;
        self.map.set_initial(InitialLayout::InOrder(shape), self.written_units);
        for (row, group) in (0..rows).flat_map(|row| (0..groups).map(move |group| (row, group))) {
            let opened_at = row * groups * shape.units + group * round_units;
            let filled_at = opened_at + groups * (shape.units - round_units) + round_units;
            let contents = Contents { stream, valid_units: shape.units };
            let number = self.prefill(group as u32, contents, shape.units, opened_at, flash);
            self.region.space.close(number, filled_at);
        }
        self.written_units
    }

    /// Returns the WAF of the state, if both policies allow it to be drawn.
    pub(super) fn compute_aged_state(
        &mut self,
        units: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Option<f64> {
        let (shape, collector) = (self.region.space.shape, &mut self.collector);
        let reserved = collector.threshold.max((collector.least_goal_units / shape.units) as u32);
        let full = shape.superblocks().saturating_sub(reserved).max(1);
        let valid_share = units as f64 / (f64::from(full) * shape.units as f64);
        let choices = ModelPlane::new(full, shape.units as u32, valid_share)
            .equivalent_choices(&mut *collector.policy, units)?;
        if units >= LEAST_TRIED_PAGES {
            self.placement.find_initial_streams();
        }
        self.placement.initial_streams()?;
        self.claim_whole_cache(units);
        let claimed = self.collector.claimed;
        let map_rows = self.cached_map.as_ref().map_or(0, |cached| cached.rows());
        let state = UniformWrites {
            shape: Shape { rows: shape.rows - map_rows, ..shape },
            valid_units: units,
            threshold: self.collector.threshold + claimed,
            least_goal_units: self.collector.least_goal_units + u64::from(claimed) * shape.units,
            choices,
            stream_shares: &|victim_share| self.placement.uniform_shares(victim_share),
        }
        .equilibrium()?;
        self.map.set_initial(self.scattered(&state, rng), units);
        let Equilibrium { full, victims, open, victim_share } = state;

        // Each superblock that fills takes the host's share of its units from the clock.
        let host_units = |superblocks: u32| {
            (f64::from(superblocks) * shape.units as f64 * (1.0 - victim_share)) as u64
        };
        let closed = (full.len() + victims.len()) as u32;
        self.written_units = units + host_units(closed);
        for (age, &contents) in (0..).zip(full.iter().chain(victims.iter().map(|it| &it.0))) {
            let opened_at = self.written_units - host_units(age + 1);
            let number = self.prefill(age % shape.groups, contents, shape.units, opened_at, flash);
            self.region.space.close(number, u64::from(closed - age) * shape.units);
        }
        for (number, (_, freed_units)) in (full.len() as u32..).zip(victims) {
            self.region.space.mark_victim(number, Cause::Gc);
            let searched = self.unsearched(freed_units).start;
            self.collector.victims.push_back(Victim::new(
                number,
                searched,
                shape.units - freed_units,
            ));
        }
        for (number, (contents, written_units)) in (closed..).zip(open) {
            let group = number % shape.groups;
            self.prefill(group, contents, written_units, self.written_units, flash);
            let stream = &mut self.region.streams[usize::from(contents.stream)];
            (stream.open[group as usize], stream.write_points) = (Some(number), shape.groups);
            self.region.write_points += 1;
        }
        self.collector.credit_units = gc_lead_units(&shape);
        self.collector.last_gain_units = (shape.units as f64 * (1.0 - victim_share)) as u64;
        Some(f64::from(shape.dies) / f64::from(shape.data_dies) / (1.0 - victim_share))
    }

    /// What GC has yet to search of a victim, once it has given back so many units.
    fn unsearched(&self, freed_units: u64) -> Range<u64> {
        freed_units.next_multiple_of(self.region.space.shape.program_unit.into())
            ..self.region.space.shape.units
    }

    /// Random places for the valid units. Superblocks are numbered as the state lists them.
    fn scattered(&self, state: &Equilibrium, rng: &mut Rng) -> InitialLayout {
        let parts = state.victims.iter().chain(&state.open).map(|it| &it.0);
        let mut starts = vec![0];
        for contents in state.full.iter().chain(parts) {
            starts.push(starts[starts.len() - 1] + contents.valid_units);
        }
        let offsets = std::iter::once(0..self.region.space.shape.units)
            .chain(state.victims.iter().map(|it| self.unsearched(it.1)))
            .chain(state.open.iter().map(|it| 0..it.1));
        let scatters = offsets.map(|offsets| Scatter::new(offsets, rng)).collect();
        InitialLayout::Shuffled(Box::new(Shuffled::new(starts, scatters, rng)))
    }

    /// Opens a group's next superblock, and returns it with so many whole rounds written.
    fn prefill(
        &mut self,
        group: u32,
        Contents { stream, valid_units }: Contents,
        written_units: u64,
        opened_at: u64,
        flash: &mut Flash,
    ) -> u32 {
        let space = &mut self.region.space;
        let number =
            space.open(group, stream, opened_at).expect("the initial state fits the drive");
        let it = &mut space.superblocks[number as usize];
        (it.initial_units, it.taken_units) = (written_units, written_units);
        it.valid_units = valid_units as u32;
        space.free_units -= written_units;
        space.placed_units += written_units;
        let owner = |offset| self.map.initial_unit_at(number, offset);
        self.region.stripes.prefill(number, written_units, owner, flash);
        number
    }

    /// Pads each partly filled program unit, so that all initial data is on flash.
    pub(super) fn pad_streams(&mut self, flash: &mut Flash) {
        (0..self.region.streams.len()).for_each(|stream| self.pad_stream(stream as u8, flash));
    }

    pub(super) fn pad_stream(&mut self, stream: u8, flash: &mut Flash) {
        if let room @ 1.. = self.region.streams[usize::from(stream)].room {
            self.pad(stream.into(), room, flash);
        }
    }
}
