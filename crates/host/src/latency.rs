//! Latencies: the mean and the extremes exactly, percentiles to three significant digits.

use flashlane_base::ratio;
use hdrhistogram::Histogram;
use serde::Serialize;

#[derive(Debug, Clone)]
pub struct Latencies {
    histogram: Histogram<u64>,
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
        let histogram = Histogram::new(digits).expect("up to five digits are in range");
        Latencies { histogram, sum_ns: 0, min_ns: u64::MAX, max_ns: 0 }
    }

    #[inline(always)]
    pub fn record(&mut self, latency_ns: u64) {
        // It grows to fit any time that the clock can reach.
        _ = self.histogram.record(latency_ns);
        self.sum_ns += u128::from(latency_ns);
        self.min_ns = self.min_ns.min(latency_ns);
        self.max_ns = self.max_ns.max(latency_ns);
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn merged(mut self, other: &Latencies) -> Latencies {
        _ = self.histogram.add(&other.histogram);
        self.sum_ns += other.sum_ns;
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self
    }

    /// For each of some rising shares, the lowest latency that so many requests do not exceed.
    pub fn quantiles_us(&self, shares: &[f64]) -> Vec<f64> {
        let mut shares = shares.iter().peekable();
        let (mut found, mut seen) = (Vec::new(), 0);
        for bucket in self.histogram.iter_recorded() {
            seen += bucket.count_at_value();
            let middle_ns = self.histogram.median_equivalent(bucket.value_iterated_to());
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
        let quantiles = self.quantiles_us(&[0.5, 0.99, 0.999]);
        let [p50, p99, p999] = [0, 1, 2].map(|index| quantiles.get(index).copied());
        let mean = ratio(self.sum_ns as f64, self.count() as f64 * 1e3);
        LatencyFigures { mean, p50, p99, p999, max: mean.map(|_| self.max_ns as f64 / 1e3) }
    }
}
