//! SepBIT, after Wang et al.: it infers when a unit will be overwritten from how long it has lived.
//!
//! Time counts the units that the host writes, and L is the mean lifespan of recent superblocks of
//! stream 0. A host write goes to stream 0 if its old copy lived for less than L, and otherwise to
//! stream 1. A move out of stream 0 goes to stream 2. Any other goes to 3, 4 or 5, as its last
//! write was under 4 L ago, under 16 L, or longer.

use flashlane_base::Lpn;
use flashlane_base::store::{LpnTable, Prefetch};

use super::policy::{PlacementKind, PlacementPolicy, StreamShare, Streams, UnitWrite};

pub const KIND: PlacementKind = PlacementKind {
    name: "sepbit",
    help: "six streams, by the inferred lifespan of each unit",
    streams: |_| Streams { all: 6, for_host: 2 },
    build: |setup| {
        let written_at = LpnTable::new(setup.logical_units, LATEST_TIME, setup.touched_units)?;
        Ok(Box::new(SepBit { written_at, lifespan: f64::INFINITY, window_sum: 0, window_count: 0 }))
    },
};

/// The superblocks of stream 0 over which their lifespan is averaged.
const WINDOW: u64 = 16;
const LATEST_TIME: u64 = (1 << 40) - 1;

#[derive(Clone)]
struct SepBit {
    /// One more than the time of each unit's last host write; 0 for initial data.
    written_at: LpnTable,
    /// L: the mean lifespan in the last whole window. It starts infinite.
    lifespan: f64,
    window_sum: u64,
    window_count: u64,
}

impl SepBit {
    fn age(&self, lpn: Lpn, now: u64) -> f64 {
        let written_at = self.written_at.get(lpn).checked_sub(1).unwrap_or(lpn.0);
        now.saturating_sub(written_at) as f64
    }
}

impl PlacementPolicy for SepBit {
    fn on_write(&mut self, UnitWrite { lpn, now, old_stream, .. }: UnitWrite) -> u8 {
        let is_short_lived = old_stream.is_some() && self.age(lpn, now) < self.lifespan;
        self.written_at.set(lpn, (now + 1).min(LATEST_TIME));
        u8::from(!is_short_lived)
    }

    fn on_move(&mut self, lpn: Lpn, now: u64, stream: u8) -> u8 {
        match self.age(lpn, now) {
            _ if stream == 0 => 2,
            age if age < 4.0 * self.lifespan => 3,
            age if age < 16.0 * self.lifespan => 4,
            _ => 5,
        }
    }

    fn on_collect(&mut self, stream: u8, lifespan: u64) {
        if stream == 0 {
            (self.window_sum, self.window_count) =
                (self.window_sum + lifespan, self.window_count + 1);
        }
        if self.window_count == WINDOW {
            self.lifespan = self.window_sum as f64 / WINDOW as f64;
            (self.window_sum, self.window_count) = (0, 0);
        }
    }

    fn prefetch(&self, lpn: Lpn, distance: Prefetch) {
        self.written_at.prefetch(lpn, distance);
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([1, 3])
    }

    /// Every superblock lives for about L, so a unit's nth move comes at the age of n L.
    fn uniform_shares(&self, victim_share: f64) -> Vec<StreamShare> {
        let (written, moves_from) = (1.0 - victim_share, |nth| victim_share.powi(nth));
        let short_lived = written * written;
        let shares = [
            short_lived,
            written - short_lived,
            short_lived * victim_share,
            moves_from(1) - moves_from(4) - short_lived * victim_share,
            moves_from(4) - moves_from(16),
            moves_from(16),
        ];
        (0..).zip(shares).map(|(stream, share)| StreamShare { stream, share }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::placement::PlacementSetup;

    #[test]
    fn ages_are_measured_against_the_mean_lifespan_of_sixteen_superblocks() {
        let setup = PlacementSetup {
            logical_units: 8,
            touched_units: 8,
            handles: 0,
            isolates_persistently: false,
        };
        let mut policy = (KIND.build)(&setup).unwrap();
        let write = |now, old_stream| UnitWrite { lpn: Lpn(1), now, hint: 0, old_stream };
        assert_eq!(
            [policy.on_write(write(0, None)), policy.on_write(write(9000, Some(1)))],
            [1, 0]
        );
        // Lifespans of 85 to 115 in steps of 2 make L = 100; other streams do not count.
        policy.on_collect(1, 1 << 30);
        (0..16).for_each(|step| policy.on_collect(0, 85 + 2 * step));
        assert_eq!(
            [policy.on_write(write(9099, Some(0))), policy.on_write(write(9199, Some(0)))],
            [0, 1]
        );
        let moves = [(399, 1), (400, 1), (1599, 3), (1600, 4), (1600, 0)];
        assert_eq!(
            moves.map(|(age, stream)| policy.on_move(Lpn(1), 9199 + age, stream)),
            [3, 4, 4, 5, 2]
        );
    }
}
