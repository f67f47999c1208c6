//! No placement: written and moved data share one stream.

use flashlane_base::Lpn;

use super::policy::{Needs, PlacementKind, PlacementPolicy, Streams, UnitWrite};

pub const KIND: PlacementKind = PlacementKind {
    name: "none",
    help: "all data shares one stream",
    streams: |_| Streams { all: 1, for_host: 1 },
    build: |_| Ok(Box::new(Mixed)),
};

#[derive(Clone)]
struct Mixed;

impl PlacementPolicy for Mixed {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn on_write(&mut self, _: UnitWrite) -> u8 {
        0
    }

    fn on_move(&mut self, _: Lpn, _: u64, _: u8) -> u8 {
        0
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([0, 0])
    }
}
