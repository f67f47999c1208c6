//! Dynamic data clustering, after Chiang, Lee and Chang: a unit's level is its stream.

use flashlane_base::Lpn;

use super::policy::{Needs, PlacementKind, PlacementPolicy, StreamShare, Streams, UnitWrite};

pub const KIND: PlacementKind = PlacementKind {
    name: "dac",
    help: "six levels: an overwrite raises a unit by one, and a move lowers it by one",
    streams: |_| Streams { all: LEVELS.into(), for_host: LEVELS.into() },
    build: |_| Ok(Box::new(Dac)),
};

const LEVELS: u8 = 6;

#[derive(Clone)]
struct Dac;

impl PlacementPolicy for Dac {
    fn needs(&self) -> Needs {
        Needs { each_write: true, each_move: false }
    }

    fn on_write(&mut self, write: UnitWrite) -> u8 {
        write.old_stream.map_or(0, |level| (level + 1).min(LEVELS - 1))
    }

    fn on_move(&mut self, _: Lpn, _: u64, stream: u8) -> u8 {
        stream.saturating_sub(1)
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([0, 0])
    }

    /// A unit's level is a random walk: down if it outlives its superblock, and otherwise up.
    fn uniform_shares(&self, victim_share: f64) -> Vec<StreamShare> {
        let weight = |level: u8| {
            (1.0 - victim_share).powi(level.into()) * victim_share.powi((LEVELS - 1 - level).into())
        };
        let sum: f64 = (0..LEVELS).map(weight).sum();
        (0..LEVELS).map(|stream| StreamShare { stream, share: weight(stream) / sum }).collect()
    }
}
