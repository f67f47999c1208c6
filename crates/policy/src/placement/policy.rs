//! What a placement policy is. Its clock is the count of units that the host has written.

use dyn_clone::DynClone;
use flashlane_base::store::Prefetch;
use flashlane_base::{Error, Lpn};

use crate::report::Reporter;

#[derive(Debug, Clone, Copy)]
pub struct UnitWrite {
    pub lpn: Lpn,
    pub now: u64,
    /// The host's placement hint, or 0 for none.
    pub hint: u8,
    /// The stream of the unit's old copy, if there is one.
    pub old_stream: Option<u8>,
}

#[derive(Debug, Clone, Copy)]
pub struct StreamShare {
    pub stream: u8,
    pub share: f64,
}

/// What a policy must be asked about. The FTL asks once for a run of units where it can.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// Without this, a write's stream follows from its hint alone.
    pub each_write: bool,
    /// Without this, a moved unit's stream follows from its old one alone.
    pub each_move: bool,
}

/// Chooses the stream of each unit, counted from 0. Each run makes its own instance, so a policy may
/// keep state.
#[allow(unused_variables)]
pub trait PlacementPolicy: DynClone + Send {
    fn needs(&self) -> Needs {
        Needs { each_write: true, each_move: true }
    }

    fn on_write(&mut self, write: UnitWrite) -> u8;

    /// GC moves a unit out of a superblock of `stream`.
    fn on_move(&mut self, lpn: Lpn, now: u64, stream: u8) -> u8;

    /// A superblock of `stream` has become a victim, this long after it was opened.
    fn on_collect(&mut self, stream: u8, lifespan: u64) {}

    /// Prefetches the policy's state for a unit that will soon be written.
    fn prefetch(&self, lpn: Lpn, distance: Prefetch) {}

    /// The streams that hold the host's and the moved data after uniform writes. A policy that says
    /// so is not told of the initial state's units: the first stream must be where it puts a first
    /// write, and it must take a unit that it has not heard of as written at the time of its LPN.
    fn initial_streams(&self) -> Option<[u8; 2]> {
        None
    }

    /// Precedes the drawing of a large aged drive. A policy that has not declared its initial streams
    /// may now work them out, which saves simulating the ageing.
    fn find_initial_streams(&mut self) {}

    /// How all that is placed is shared among the streams under uniform writes, when a unit outlives
    /// its superblock with the chance `victim_share`. Only a policy with initial streams is asked.
    fn uniform_shares(&self, victim_share: f64) -> Vec<StreamShare> {
        match self.initial_streams().unwrap_or_default() {
            [stream, moved] if stream == moved => vec![StreamShare { stream, share: 1.0 }],
            [written, moved] => vec![
                StreamShare { stream: written, share: 1.0 - victim_share },
                StreamShare { stream: moved, share: victim_share },
            ],
        }
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(PlacementPolicy);

/// A value of `gc.placement`.
#[derive(Debug)]
pub struct PlacementKind {
    pub name: &'static str,
    pub help: &'static str,
    pub streams: fn(&PlacementSetup) -> Streams,
    pub build: Build,
}

type Build = fn(&PlacementSetup) -> Result<Box<dyn PlacementPolicy>, Error>;

#[derive(Debug, Clone, Copy)]
pub struct Streams {
    pub all: u32,
    /// The streams that the host's writes can go to.
    pub for_host: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct PlacementSetup {
    pub logical_units: u64,
    /// The most units that the run is expected to touch.
    pub touched_units: u64,
    /// The highest hint, and whether GC keeps the data of different hints apart.
    pub handles: u32,
    pub isolates_persistently: bool,
}
