//! The probes that explain a run: the request log with its latency breakdown, and the timeline.

mod breakdown;
mod request_log;
mod timeline;

pub(crate) use breakdown::Breakdown;
pub(crate) use request_log::RequestLog;
pub use request_log::RequestRecord;
pub use timeline::{Timeline, TimelineEntry};
