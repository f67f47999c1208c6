//! The state in which uniform writes keep a superblock drive, as a function of the drive alone.
//!
//! Paced GC holds the free space at its goal, since the host and the moves together take exactly what
//! a victim gives back. That fixes the space that holds data, and so the valid share of a victim.
//! From the youngest data to the oldest, that space is:
//!
//! - the written part of the open superblocks, of which each stream in use has one on every group;
//! - the full superblocks, whose valid shares decay with age as `aged_counts` says;
//! - the part of each victim that GC has yet to move.
//!
//! The rest is erased. Open superblocks and victims are in mid-course, and GC has its usual lead over
//! the host, so the first write causes as many moves as any later one.

use flashlane_policy::placement::StreamShare;

use super::sizes::{FLOOR, free_goal_units, gc_lead_units, most_victims, stale_units};
use crate::aged::{AgedCounts, aged_counts};
use crate::stripes::Shape;

const MOST_CORRECTIONS: u32 = 12;
/// The share by which a further correction may still change the WAF.
const SETTLED: f64 = 0.005;

/// All that decides the state.
pub struct UniformWrites<'a> {
    pub shape: Shape,
    pub valid_units: u64,
    /// In superblocks.
    pub threshold: u32,
    pub least_goal_units: u64,
    /// A victim is as good as the emptiest of so many random superblocks.
    pub choices: f64,
    /// Where the placement policy sends data, given the valid share of a victim.
    pub stream_shares: &'a dyn Fn(f64) -> Vec<StreamShare>,
}

pub struct Equilibrium {
    /// From the youngest.
    pub full: Vec<Contents>,
    /// Each with the units of its room that GC has already given back.
    pub victims: Vec<(Contents, u64)>,
    /// Each with the units that have been written to it, stream by stream.
    pub open: Vec<(Contents, u64)>,
    /// The mean valid share of what GC moves.
    pub victim_share: f64,
}

#[derive(Clone, Copy)]
pub struct Contents {
    pub stream: u8,
    pub valid_units: u64,
}

impl UniformWrites<'_> {
    /// `None` if the drive has too few superblocks to be in such a state.
    pub fn equilibrium(&self) -> Option<Equilibrium> {
        // The victims' share shapes only the superblocks that are not full. Unless those are many
        // of all, one correction of a rough guess is enough.
        let used_share = self.valid_units as f64
            / (f64::from(self.shape.superblocks()) * self.shape.units as f64);
        let mut share = self.given(used_share.powi(2))?.victim_share;
        for _ in 0..MOST_CORRECTIONS {
            let state = self.given(share)?;
            if (state.victim_share - share).abs() < SETTLED * (1.0 - share) {
                return Some(state);
            }
            share = (share + state.victim_share) / 2.0;
        }
        self.given(share)
    }

    fn given(&self, victim_share: f64) -> Option<Equilibrium> {
        let (shape, size) = (self.shape, self.shape.units);
        // The chance that a valid unit is overwritten while any one unit is placed.
        let decay = (1.0 - victim_share) / self.valid_units as f64;
        let mut streams = (self.stream_shares)(victim_share);
        streams.retain(|it| it.share * self.valid_units as f64 >= 1.0);
        let mut unplaced_units = self.valid_units;
        let mut take = |wanted: f64| {
            let units = unplaced_units.min(wanted.round() as u64);
            unplaced_units -= units;
            units
        };

        // Open superblocks are evenly out of step. One that fills slowly loses data meanwhile.
        let (count, rounds) = (streams.len() as u32 * shape.groups, size / shape.round_units());
        let open = Vec::from_iter((0..count).map(|index| {
            let StreamShare { stream, share } = streams[(index / shape.groups) as usize];
            let turn = index % shape.groups * streams.len() as u32 + index / shape.groups;
            let progress = (f64::from(turn) + 0.75) / f64::from(count);
            let written_units =
                ((progress * rounds as f64).round() as u64).min(rounds - 1) * shape.round_units();
            let decay = decay * f64::from(shape.groups) / share;
            let valid_units = take(-(-decay * written_units as f64).exp_m1() / decay);
            (Contents { stream, valid_units }, written_units)
        }));

        // What the goal leaves beside those is whole erased superblocks, and about half of each victim.
        let victims = most_victims(&shape).min(2 * (self.threshold - FLOOR - 1)).max(1);
        let open_units: u64 = open.iter().map(|it| size - it.1).sum();
        let stale = open.iter().map(|it| stale_units(it.1, it.0.valid_units, victim_share)).sum();
        let goal_units = free_goal_units(&shape, self.threshold, count)
            .max(self.least_goal_units.saturating_sub(stale));
        let free_units = goal_units + gc_lead_units(&shape);
        let other_units = free_units.saturating_sub(open_units);
        let erased = other_units.saturating_sub(u64::from(victims - 1) * size / 2) / size;
        let freed_units = (other_units - erased * size) / u64::from(victims);
        let unmoved_units = size - freed_units.next_multiple_of(shape.program_unit.into());
        let victim_units =
            Vec::from_iter((0..victims).map(|_| {
                take((victim_share * (size - freed_units) as f64).min(unmoved_units as f64))
            }));

        // The youngest full superblock is as old as the data in the open ones.
        let young_units: u64 = open.iter().map(|it| it.0.valid_units).sum();
        let youngest_units =
            ((1.0 - decay * young_units as f64) * size as f64).ceil().max(1.0) as u64;
        // A threshold that the drive cannot keep free gives way to the data.
        let others = u64::from(shape.superblocks().checked_sub(count + victims)?);
        let full =
            others.saturating_sub(erased).max(unplaced_units.div_ceil(youngest_units)).max(1);
        if full + u64::from(FLOOR) > others {
            return None;
        }
        let AgedCounts { valid_units, victim_share: chosen_share } =
            aged_counts(unplaced_units, full as u32, youngest_units, self.choices);
        // A victim goes on losing data while it waits for its turn, and while it is moved.
        let moving_units = f64::from(1 + victims) * size as f64 / 2.0;
        let victim_share =
            chosen_share * youngest_units as f64 / size as f64 * (-decay * moving_units).exp();

        let mut owed = vec![0.0; streams.len()];
        let mut contents = |valid_units| {
            owed.iter_mut().zip(&streams).for_each(|(owed, it)| *owed += it.share);
            let next = (0..owed.len()).max_by(|&one, &other| owed[one].total_cmp(&owed[other]))?;
            owed[next] -= 1.0;
            Some(Contents { stream: streams[next].stream, valid_units })
        };
        let full = valid_units.into_iter().map(&mut contents).collect::<Option<_>>()?;
        let victims = victim_units.into_iter().map(|it| Some((contents(it)?, freed_units)));
        Some(Equilibrium { full, victims: victims.collect::<Option<_>>()?, open, victim_share })
    }
}
