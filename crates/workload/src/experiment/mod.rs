//! Files that describe tenants instead of listing requests: mixes, fio jobs and MQSim workloads.

mod document;
mod member;
pub mod mix;
mod placed;

pub use document::{Document, Kind};
pub use member::{Member, Source, lay_out};
pub use placed::Placed;
