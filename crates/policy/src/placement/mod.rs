//! Which stream each unit goes to. A policy is one file, which is named in the two lists below.

mod auto;
mod dac;
mod hints;
mod none;
mod policy;
mod separate;
mod sepbit;

pub use auto::AUTO;
pub use policy::{
    Needs, PlacementKind, PlacementPolicy, PlacementSetup, StreamShare, Streams, UnitWrite,
};

pub const PLACEMENT_KINDS: &[&PlacementKind] =
    &[&separate::KIND, &none::KIND, &dac::KIND, &sepbit::KIND, &hints::KIND];
