//! Latencies: the mean and the extremes exactly, percentiles to three significant digits.

use flashlane_base::ratio;
use serde::Serialize;

/// An HDR histogram. Every request passes here, and the `hdrhistogram` crate takes three times the instructions.
#[derive(Debug, Clone)]
pub struct Latencies {
    /// Each doubling of the latency has 2^`bits` buckets.
    bits: u32,
    counts: Vec<u64>,
    count: u64,
    pub sum_ns: u128,
    min_ns: u64,
    max_ns: u64,
}

/// In microseconds; all `None` when there was no request.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct LatencyFigures {
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    pub p999: Option<f64>,
    pub p9999: Option<f64>,
    pub max: Option<f64>,
}

impl Default for Latencies {
    fn default() -> Latencies {
        Latencies::with_digits(3)
    }
}

impl Latencies {
    /// Each digit fewer takes about a tenth of the memory.
    pub fn with_digits(digits: u8) -> Latencies {
        let bits = 10_u32.pow(digits.into()).next_power_of_two().ilog2();
        Latencies { bits, counts: Vec::new(), count: 0, sum_ns: 0, min_ns: u64::MAX, max_ns: 0 }
    }

    #[inline(always)]
    pub fn record(&mut self, latency_ns: u64) {
        let shift = (latency_ns >> self.bits | 1).ilog2();
        let bucket = ((shift as usize) << self.bits) + (latency_ns >> shift) as usize;
        if bucket >= self.counts.len() {
            self.grow(bucket);
        }
        self.counts[bucket] += 1;
        self.count += 1;
        self.sum_ns += u128::from(latency_ns);
        self.min_ns = self.min_ns.min(latency_ns);
        self.max_ns = self.max_ns.max(latency_ns);
    }

    #[cold]
    fn grow(&mut self, bucket: usize) {
        self.counts.resize(bucket + 1, 0);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn merged(mut self, other: &Latencies) -> Latencies {
        self.counts.resize(self.counts.len().max(other.counts.len()), 0);
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        self.count += other.count;
        self.sum_ns += other.sum_ns;
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self
    }

    /// For each of some rising shares, the lowest latency that so many requests do not exceed.
    pub fn quantiles_us(&self, shares: &[f64]) -> Vec<f64> {
        let mut shares = shares.iter().peekable();
        let (mut found, mut seen) = (Vec::new(), 0);
        for (bucket, count) in (0_u64..).zip(&self.counts).filter(|&(_, &count)| count > 0) {
            seen += count;
            let shift = (bucket >> self.bits).saturating_sub(1);
            let middle_ns = ((bucket - (shift << self.bits)) << shift) + (1 << shift >> 1);
            while shares
                .next_if(|&&share| seen as f64 >= share * self.count() as f64 - 1e-6)
                .is_some()
            {
                found.push(middle_ns.clamp(self.min_ns, self.max_ns) as f64 / 1e3);
            }
        }
        found
    }

    pub fn figures(&self) -> LatencyFigures {
        let quantiles = self.quantiles_us(&[0.5, 0.99, 0.999, 0.9999]);
        let [p50, p99, p999, p9999] = [0, 1, 2, 3].map(|index| quantiles.get(index).copied());
        let mean = ratio(self.sum_ns as f64, self.count() as f64 * 1e3);
        LatencyFigures { mean, p50, p99, p999, p9999, max: mean.map(|_| self.max_ns as f64 / 1e3) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_have_three_digits_at_every_scale() {
        for scale_ns in [1, 37, 1000, 1 << 40] {
            let mut halves = [Latencies::default(), Latencies::default()];
            (1..=1000).for_each(|step| halves[step as usize % 2].record(step * scale_ns));
            let [even, odd] = halves;
            let found_us = even.merged(&odd).quantiles_us(&[0.001, 0.5, 0.99, 1.0]);
            for (found_us, step) in found_us.into_iter().zip([1.0, 500.0, 990.0, 1000.0]) {
                assert!((found_us * 1e3 / (step * scale_ns as f64) - 1.0).abs() < 5e-4);
            }
        }
    }
}
