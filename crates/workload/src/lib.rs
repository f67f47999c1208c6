//! Workloads: block traces read from files, and generated requests.
//!
//! A [`Workload`] is decoded once and replayed any number of times, from any thread.

mod error;
mod generator;
mod options;
mod request;
mod suggest;
pub mod units;
mod workload;

pub use error::Error;
pub use generator::{StandIn, stand_ins};
pub use options::Options;
pub use request::{Draw, MAX_REQUEST_BYTES, Op, Request};
pub use suggest::nearest;
pub use workload::{Replay, Workload};
