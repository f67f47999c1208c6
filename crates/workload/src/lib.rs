//! Workloads: block traces read from files, and generated requests.
//!
//! A [`Workload`] is decoded once and replayed any number of times, from any thread.

pub mod convert;
mod formats;
mod generator;
mod monitor;
mod options;
mod replay;
mod request;
mod source;
pub mod stats;
mod table;
mod text;
mod trace;
mod workload;

pub use flashlane_base::Error;
pub use formats::ParquetFile;
pub use generator::{StandIn, stand_ins};
pub use monitor::Progress;
pub use options::Options;
pub use replay::Replay;
pub use request::{Draw, MAX_REQUEST_BYTES, Op, Request};
pub use workload::{Opened, Workload};

fn bad_input(text: String) -> Error {
    flashlane_base::Diagnostic::new("bad-workload", text).into()
}
