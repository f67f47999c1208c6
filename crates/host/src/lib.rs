//! The drive's front end: arbitration, queue slots, the controller's time, the host link, the order of operations
//! on each logical page, and the write buffer.
//!
//! Requests go in, and pages come out to the FTL, each with a ticket that the FTL answers once. No
//! page is read or trimmed below while a write or trim of it is unanswered there.

mod arbiter;
mod backend;
mod buffer;
mod controller;
mod counters;
mod latency;
mod link;
mod long_trims;
mod pages;
mod requests;
mod settings;
mod split;
mod state;
mod untimed;
mod waiter;
mod zone_requests;
mod zone_turns;
mod zones;

pub use arbiter::{Arbiter, Room};
pub use backend::Backend;
pub use buffer::{Buffer, BufferCounters, BufferFigures};
pub use controller::ControllerSettings;
pub use counters::{HostCounters, OpCounters};
pub use latency::{Latencies, LatencyFigures};
pub use settings::{
    Arbitration, BufferFlush, BufferPolicy, BufferSettings, HostSettings, WriteAck,
};
pub use split::{AddressSpace, PageRun};
pub use state::{Completion, Host};
pub use untimed::UntimedBackend;
