//! The valid units that each block or superblock has after uniform writes, by mean-field theory.
//!
//! A unit is overwritten at a steady rate, so a superblock's valid share x decays exponentially until
//! it is chosen. If GC takes the emptiest of d random superblocks, the share G of superblocks that are
//! fuller than x then obeys dG / d(ln x) = -k (1 - G^d). Under greedy, ln x is simply uniform.

pub struct AgedCounts {
    /// The valid units of each superblock, from the fullest and youngest to the emptiest.
    pub valid_units: Vec<u64>,
    /// The mean valid share of a victim.
    pub victim_share: f64,
}

/// The valid share of each superblock, from the fullest, such that they hold at most `valid` units.
pub fn aged_shares(valid: u64, superblocks: u32, size: f64, choices: f64) -> Vec<f64> {
    let rank = |position: f64| position / f64::from(superblocks);
    let mut sum = 0.0;
    let decay = |index: u32| {
        let step = rank(1.0) / (1.0 - rank(f64::from(index) + 0.5).powf(choices));
        sum += step;
        sum - step / 2.0
    };
    let decays: Vec<f64> = (0..superblocks).map(decay).collect();
    let shares = |rate: f64| decays.iter().map(move |decay| (-rate * decay).exp());

    let (mut slow, mut fast) = (1e-12_f64, 1e12_f64);
    for _ in 0..60 {
        let rate = (slow * fast).sqrt();
        *if shares(rate).sum::<f64>() * size > valid as f64 { &mut slow } else { &mut fast } = rate;
    }
    shares(fast).collect()
}

/// Shares `valid` units out among superblocks of `size` units. They must fit.
pub fn aged_counts(valid: u64, superblocks: u32, size: u64, choices: f64) -> AgedCounts {
    let rank = |position: f64| position / f64::from(superblocks);
    let shares = aged_shares(valid, superblocks, size as f64, choices);
    let mut valid_units: Vec<u64> =
        shares.iter().map(|share| (share * size as f64) as u64).collect();
    // Rounding down has left some over.
    let mut left = valid - valid_units.iter().sum::<u64>();
    while left > 0 {
        for units in valid_units.iter_mut().filter(|units| **units < size).take(left as usize) {
            (*units, left) = (*units + 1, left - 1);
        }
    }
    let chance =
        |index: u32| rank(f64::from(index + 1)).powf(choices) - rank(index.into()).powf(choices);
    AgedCounts {
        valid_units,
        victim_share: (0..).zip(shares).map(|(index, share)| chance(index) * share).sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn victims_are_as_full_as_theory_says() {
        // WAF at a spare factor of 0.14: fifo, which greedy equals for large blocks; 2 and 8 choices
        // of blocks of 64 pages, which lie a little under the limit for large ones; and 1 / 0.14.
        for (choices, expected, allowed) in [
            (f64::INFINITY, 3.755, 0.002),
            (2.0, 4.964, 0.03),
            (8.0, 3.737, 0.06),
            (1.0, 7.143, 0.002),
        ] {
            let counts = aged_counts(860 * 4000, 4000, 1000, choices);
            assert_eq!(counts.valid_units.iter().sum::<u64>(), 860 * 4000);
            let found = 1.0 / (1.0 - counts.victim_share);
            assert!((found / expected - 1.0).abs() < allowed, "{choices}: {found}");
        }
    }
}
