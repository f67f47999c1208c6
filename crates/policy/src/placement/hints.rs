//! NVMe's Flexible Data Placement: the host names a stream, and a superblock is the reclaim unit.

use flashlane_base::Lpn;

use super::policy::{Needs, PlacementKind, PlacementPolicy, Streams, UnitWrite};

pub const KIND: PlacementKind = PlacementKind {
    name: "hints",
    help: "the stream that each write's hint names",
    streams: |setup| {
        let for_host = setup.handles + 1;
        Streams { all: for_host + if setup.isolates_persistently { for_host } else { 1 }, for_host }
    },
    build: |setup| {
        Ok(Box::new(Hints {
            host_streams: setup.handles as u8 + 1,
            isolates_persistently: setup.isolates_persistently,
        }))
    },
};

/// The host's streams come first, from 0 for writes without a hint. Those of moved data follow.
#[derive(Clone)]
struct Hints {
    host_streams: u8,
    isolates_persistently: bool,
}

impl PlacementPolicy for Hints {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn on_write(&mut self, write: UnitWrite) -> u8 {
        // The host interface has rejected any hint that is too high.
        write.hint
    }

    fn on_move(&mut self, _: Lpn, _: u64, stream: u8) -> u8 {
        self.host_streams + if self.isolates_persistently { stream % self.host_streams } else { 0 }
    }

    fn initial_streams(&self) -> Option<[u8; 2]> {
        Some([0, self.host_streams])
    }
}
