//! A layer above one or more drives, which its host uses as it would use a drive.
//!
//! A [`Stack`] does what every layer needs: it gives requests their slots, measures and logs them,
//! keeps its members on one clock, and under `--check` follows the data. A [`Layer`] only turns
//! each of the host's requests into *parts*, which are requests to members. A member is a
//! [`Storage`], so it may be a stack itself.
//!
//! - A member gets its parts in the order in which they were sent, and they take effect in it in
//!   that order. Those that find no slot wait in a queue.
//! - A host's request completes when it has no part in flight, and the layer does not hold it.
//! - A member's clock may lag behind the stack's, but catches up before the member is used.

mod below;
mod build;
mod clock;
mod critical_path;
mod extents;
mod front;
mod layer;
mod shadow;
mod storage;
#[cfg(test)]
mod tests;

pub(crate) use below::{Below, Part, Payload};
pub(crate) use build::{Needs, prepared};
pub(crate) use extents::extents;
pub(crate) use front::Stack;
pub(crate) use layer::{HostId, Layer, LayerCounters};
pub(crate) use shadow::{Pages, Token};
pub(crate) use storage::Storage;
