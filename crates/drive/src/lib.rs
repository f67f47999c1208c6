//! A simulated drive: host, FTL, scheduler and the event loop that joins them to the flash.
//!
//! A request flows one way: `host`, `buffer`, [`ftl`], `scheduler`, flash. `drive` steps them;
//! [`run`] replays a workload on a drive and sums up what happened.

pub mod allocation;
mod backend;
mod buffer;
pub mod device;
mod drive;
mod error;
mod events;
#[cfg(test)]
mod faults;
pub mod ftl;
pub mod gc;
mod host;
mod initial;
mod memory;
pub mod metrics;
mod random;
mod remarks;
mod replay;
mod run;
mod scheduler;
mod steady;
mod store;
mod watch;
mod work;

pub use error::RunError;
pub use host::RequestRecord;
pub use memory::{available_bytes, estimate_bytes};
pub use run::{Mode, Observer, Outcome, Phase, Progress, RunOptions, run};
pub use watch::{Timeline, TimelineEntry};
