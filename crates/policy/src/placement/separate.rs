//! Data that GC moves has outlived its neighbours once, so it is kept apart from new data.

use flashlane_base::Lpn;

use super::policy::{Needs, PlacementKind, PlacementPolicy, Streams, UnitWrite};

pub const KIND: PlacementKind = PlacementKind {
    name: "separate",
    help: "one stream for the host's writes, and one for moved data",
    streams: |_| Streams { all: 2, for_host: 1 },
    build: |_| Ok(Box::new(Separate)),
};

#[derive(Clone)]
struct Separate;

impl PlacementPolicy for Separate {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn on_write(&mut self, _: UnitWrite) -> u8 {
        0
    }

    fn on_move(&mut self, _: Lpn, _: u64, _: u8) -> u8 {
        1
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([0, 1])
    }
}
