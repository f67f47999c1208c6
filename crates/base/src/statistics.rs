//! The arithmetic that turns counters into figures.

/// The quotient, or `None` if there is nothing to divide by.
pub fn ratio(amount: f64, per: f64) -> Option<f64> {
    (per > 0.0).then(|| amount / per)
}

/// The mean and the standard deviation of a whole population.
pub fn spread(values: impl Iterator<Item = u64>) -> (f64, f64) {
    weighted_spread(values.map(|value| (value, 1)))
}

/// The mean and the standard deviation, from each value and how often it occurs.
pub fn weighted_spread(values: impl Iterator<Item = (u64, u64)>) -> (f64, f64) {
    let (mut count, mut sum, mut squares) = (0_u128, 0_u128, 0_u128);
    for (value, times) in values.map(|(value, times)| (u128::from(value), u128::from(times))) {
        (count, sum, squares) =
            (count + times, sum + times * value, squares + times * value * value);
    }
    (sum as f64 / count as f64, ((count * squares - sum * sum) as f64).sqrt() / count as f64)
}
