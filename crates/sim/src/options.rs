//! How to run a drive.

use std::ops::Range;
use std::sync::Arc;

use flashlane_base::Setting;

use crate::aged_drive::AgedDrive;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Requests arrive at their times, and tenants keep their own modes.
    #[default]
    Timed,
    /// The next request enters as soon as a slot is free.
    Saturated,
}

#[derive(Debug, Clone)]
pub struct RunOptions {
    pub mode: Mode,
    pub seed: u64,
    /// Runs the shadow map and the command auditor.
    pub check: bool,
    /// Replays the workload until the drive settles, for at most `max_drive_writes`.
    pub steady_state: bool,
    pub max_drive_writes: f64,
    /// On the way to the steady state, plays most rounds without a clock.
    pub fast_forward: bool,
    /// Ends the run at this simulated time, if it has not ended by then.
    pub duration_ns: Option<u64>,
    /// Also runs each tenant without the others, for its slowdown.
    pub alone: bool,
    /// Where to find, or else to leave, the aged state. The result is the same without it.
    pub aged_drive: Option<Arc<AgedDrive>>,
    /// Hands every request to the observer.
    pub log_requests: bool,
    /// Samples the blocks now and then.
    pub look_inside: bool,
    /// Records the commands of this stretch of simulated time.
    pub timeline_ns: Option<Range<u64>>,
    /// Records the whole run, and stops it if it has more requests, pages and commands than this.
    pub recorded_events: Option<usize>,
}

impl RunOptions {
    /// The setting that asked for a steady state.
    pub(crate) fn steady_setting(&self) -> Setting {
        Setting::named(if self.fast_forward { "fast_forward" } else { "steady_state" })
    }
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            mode: Mode::Timed,
            seed: 1,
            check: false,
            steady_state: false,
            max_drive_writes: 20.0,
            fast_forward: false,
            duration_ns: None,
            alone: false,
            aged_drive: None,
            log_requests: false,
            look_inside: false,
            timeline_ns: None,
            recorded_events: None,
        }
    }
}
