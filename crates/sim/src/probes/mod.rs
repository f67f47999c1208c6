//! The probes that explain a run: the request log with its latency breakdown, the timeline, and
//! the power over time.

mod breakdown;
mod power;
mod request_log;
mod timeline;

pub(crate) use breakdown::Breakdown;
pub(crate) use power::PowerMeter;
pub use power::PowerOverTime;
pub(crate) use request_log::RequestLog;
pub use request_log::RequestRecord;
pub use timeline::{Timeline, TimelineEntry};
