//! The probes that explain a run: the request log with its latency breakdown, the timeline, the
//! power over time, and the recording for an animation.

mod breakdown;
mod power;
mod recording;
mod request_log;
mod timeline;

pub(crate) use breakdown::Breakdown;
pub(crate) use power::PowerMeter;
pub use power::PowerOverTime;
pub(crate) use recording::Recorder;
pub use recording::Recording;
pub(crate) use request_log::RequestLog;
pub use request_log::RequestRecord;
pub use timeline::{Timeline, TimelineEntry};
