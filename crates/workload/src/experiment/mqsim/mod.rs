//! MQSim's `workload.xml`, read as its source (7ec40e3) reads it.

mod scenario;
mod tags;

pub use scenario::parse;
