//! What a run measures: raw counters, and the figures that users see.

mod detail;
mod latency;
mod period;
mod profile;
mod summary;

pub use detail::Detail;
pub use latency::LatencyFigures;
pub(crate) use period::{HostCounters, Period};
pub use profile::{Profile, Profiler};
pub use summary::*;

/// `None` where there is nothing to divide by.
pub(crate) fn ratio(amount: f64, per: f64) -> Option<f64> {
    (per > 0.0).then(|| amount / per)
}

/// The mean and the standard deviation of a whole population.
fn spread(values: impl Iterator<Item = u64>) -> (f64, f64) {
    weighted_spread(values.map(|value| (value, 1)))
}

/// The same, from each value and how often it occurs.
fn weighted_spread(values: impl Iterator<Item = (u64, u64)>) -> (f64, f64) {
    let (mut count, mut sum, mut squares) = (0_u128, 0_u128, 0_u128);
    for (value, times) in values.map(|(value, times)| (u128::from(value), u128::from(times))) {
        (count, sum, squares) =
            (count + times, sum + times * value, squares + times * value * value);
    }
    (sum as f64 / count as f64, ((count * squares - sum * sum) as f64).sqrt() / count as f64)
}
