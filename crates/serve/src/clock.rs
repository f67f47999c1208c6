//! How simulated time follows the host's.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Clock {
    /// Each simulated second takes `slowdown` seconds.
    Real { slowdown: f64 },
    /// Nothing waits, and simulated time passes only while the drive has requests.
    None,
}

/// The real clock, which reads 0 at the first request.
#[derive(Debug, Clone, Copy)]
pub struct RealTime {
    start: Instant,
    slowdown: f64,
}

impl RealTime {
    pub fn starting_now(slowdown: f64) -> RealTime {
        RealTime { start: Instant::now(), slowdown }
    }

    /// The simulated time, rounded down.
    pub fn now_ns(&self) -> u64 {
        (self.start.elapsed().as_nanos() as f64 / self.slowdown) as u64
    }

    /// The host's time that is left until a simulated time.
    pub fn until(&self, time_ns: u64) -> Duration {
        Duration::from_nanos((time_ns as f64 * self.slowdown) as u64)
            .saturating_sub(self.start.elapsed())
    }
}
