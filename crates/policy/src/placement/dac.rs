//! Dynamic data clustering, after Chiang, Lee and Chang: a unit's level is its stream.

use flashlane_base::Lpn;

use super::policy::{HostWrite, PlacementKind, PlacementPolicy, Streams};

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
    fn on_write(&mut self, write: HostWrite) -> u8 {
        write.old_stream.map_or(0, |level| (level + 1).min(LEVELS - 1))
    }

    fn on_move(&mut self, _: Lpn, _: u64, stream: u8) -> u8 {
        stream.saturating_sub(1)
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([0, 0])
    }
}
