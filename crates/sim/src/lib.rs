//! A whole simulated drive, and the ways to run one.
//!
//! A [`Simulation`] builds a drive, and runs a host against it in one driver loop. It is
//! stepped from outside. [`run`] is one of its callers: it replays a workload and sums up.

mod aged_drive;
mod array;
mod assembly;
mod caches;
mod caveats;
mod driver;
#[cfg(test)]
mod faults;
mod first_reads;
mod functional_rounds;
mod host_layer;
mod initial;
mod initial_zones;
mod memory;
mod memory_limits;
pub mod metrics;
mod observer;
mod options;
mod outcome;
mod partitioning;
mod periods;
mod plugins;
mod probes;
mod queues;
mod replay;
mod reservation;
mod run;
mod simulation;
mod single_queue;
mod sizing;
mod stack;
mod steady;
mod sustained;
mod tenants;

pub use aged_drive::{AgedDrive, ageing_key};
pub use flashlane_ftl::GcMode;
pub use initial::first_draw;
pub use memory::estimate_bytes;
pub use memory_limits::available_bytes;
pub use observer::{Observer, Phase, Progress};
pub use options::{Mode, RunOptions};
pub use outcome::Outcome;
pub use probes::{Recording, RequestRecord, Timeline, TimelineEntry};
pub use reservation::{can_reserve, is_followed};
pub use run::{run, tenant_names};
pub use simulation::Simulation;
pub use sizing::sized_for;
