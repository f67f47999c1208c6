//! How well the server keeps the drive's time. All lengths are in simulated time, like the latencies.

use flashlane_base::{Diagnostic, Setting, ratio};
use serde::Serialize;

use crate::clock::Clock;
use crate::connection::Exchange;

/// A reply is late if it is overdue by more than this, and by more than a tenth of its latency.
const TOLERATED_NS: u64 = 10_000;
const TOLERATED_PART: u64 = 10;
/// With a greater share of late replies, the host has not kept up.
const TOLERATED_SHARE: f64 = 0.05;

/// The result's `emulation`. The figures of time are `None` without a clock.
#[derive(Debug, Clone, Serialize)]
pub struct Emulation {
    pub clock: &'static str,
    pub slowdown: Option<f64>,
    pub late_share: Option<f64>,
    pub mean_lateness_us: Option<f64>,
    pub max_lateness_us: Option<f64>,
    /// The requests that were answered with an error.
    pub errors: u64,
}

#[derive(Default)]
pub struct Lateness {
    timed: u64,
    late: u64,
    sum_ns: u128,
    max_ns: u64,
    /// The flushes and FUA writes among the late ones.
    late_syncs: u64,
    errors: u64,
}

impl Lateness {
    /// Counts a reply that leaves at this time, or without a clock.
    pub fn count(&mut self, exchange: &Exchange, now_ns: Option<u64>) {
        self.errors += u64::from(exchange.error.is_some());
        let Some(now_ns) = now_ns.filter(|_| exchange.error.is_none()) else { return };
        let late_ns = now_ns - exchange.due_ns;
        let latency_ns = exchange.due_ns - exchange.arrival_ns;
        let is_late = late_ns > TOLERATED_NS.max(latency_ns / TOLERATED_PART);
        self.timed += 1;
        self.late += u64::from(is_late);
        self.late_syncs += u64::from(is_late && exchange.command.needs_sync());
        self.sum_ns += u128::from(late_ns);
        self.max_ns = self.max_ns.max(late_ns);
    }

    pub fn late_share(&self) -> Option<f64> {
        ratio(self.late as f64, self.timed as f64)
    }

    fn mean_us(&self) -> Option<f64> {
        ratio(self.sum_ns as f64 / 1e3, self.timed as f64)
    }

    pub fn figures(&self, clock: Clock) -> Emulation {
        let (clock, slowdown) = match clock {
            Clock::Real { slowdown } => ("real", Some(slowdown)),
            Clock::None => ("none", None),
        };
        Emulation {
            clock,
            slowdown,
            late_share: self.late_share(),
            mean_lateness_us: self.mean_us(),
            max_lateness_us: (self.timed > 0).then_some(self.max_ns as f64 / 1e3),
            errors: self.errors,
        }
    }

    /// Says so if the host has not kept up. `syncs_store` is whether flushes wait for a real disk.
    pub fn warning(&self, clock: Clock, syncs_store: bool) -> Option<Diagnostic> {
        let Clock::Real { slowdown } = clock else { return None };
        let (share, mean_us) =
            (self.late_share().filter(|&it| it > TOLERATED_SHARE)?, self.mean_us()?);
        let problem = format!(
            "the host could not keep up: {:.0}% of the replies were late, and the mean lateness was \
             {mean_us:.1} us. So the client saw a slower drive than this result describes",
            share * 100.0
        );
        // Enough to bring the mean well within the tolerance, if the host's delays stay as they are.
        let factor = (2e3 * mean_us / TOLERATED_NS as f64).clamp(2.0, 100.0);
        let warning = Diagnostic::new("host-fell-behind", problem)
            .suggest("Stretch time with {}", [Setting::to("slowdown", (slowdown * factor).ceil())]);
        Some(match syncs_store && 2 * self.late_syncs > self.late {
            true => warning.suggest(
                ", or leave out {}, since most of them waited for its disk",
                [Setting::named("store")],
            ),
            false => warning,
        })
    }
}
