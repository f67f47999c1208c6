//! A whole drive: its host interface and its cache, over an FTL and the flash.
//!
//! A request becomes one command, which waits for the controller and the link, takes effect in the
//! cache, and goes on to the FTL in extents of logical pages. It completes when its last part ends.

mod arbiter;
mod cache;
mod command;
mod controller;
mod counters;
mod device;
mod drive;
mod functional;
mod interface;
mod latency;
mod link;
mod lookahead;
mod settings;
mod split;
#[cfg(test)]
mod test_rig;
mod zone_turns;
mod zones;

pub use arbiter::{Arbiter, Room};
pub use cache::{Buffer, BufferCounters, BufferFigures, Cache, ReadCache, Syncs};
pub use controller::ControllerSettings;
pub use counters::{HostCounters, OpCounters};
pub use device::{Completion, Device, Halt, Status, Wake};
pub use drive::Drive;
pub use functional::FunctionalDrive;
pub use interface::HostInterface;
pub use latency::{Latencies, LatencyFigures};
pub use lookahead::PREFETCH_GROUP;
pub use settings::{Arbitration, BufferFlush, BufferSettings, HostSettings, WriteAck};
pub use split::{AddressSpace, PageRun};
