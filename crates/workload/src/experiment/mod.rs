//! Files that describe tenants instead of listing requests: mixes, fio jobs and MQSim workloads.

mod document;
pub mod fio;
mod flow;
mod member;
pub mod mix;
pub mod mqsim;
mod placed;

pub use document::{Document, Kind, Remarks};
pub use flow::Flow;
pub use member::{Extent, Member, SHARE_ALIGNMENT_BYTES, Source, lay_out};
pub use placed::Placed;
