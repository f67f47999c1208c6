//! Throughput over time, for a run's report. A request counts when it completes, so that the curve
//! shows what the drive delivered and not what the host offered.

use serde::Serialize;

const MAX_STRETCHES: u64 = 256;
/// With fewer requests in the mean stretch, the curve would show only how they fall into stretches.
const LEAST_REQUESTS: u64 = 32;
const OPS: [&str; 2] = ["read", "write"];

#[derive(Clone, Copy, Default)]
struct Completed {
    requests: u64,
    bytes: u128,
}

#[derive(Default)]
pub struct ThroughputMeter {
    /// A stretch of time is two to this power nanoseconds long. It doubles as the run goes on.
    stretch_bits: u32,
    /// For each stretch, the reads and the writes that completed in it.
    stretches: Vec<[Completed; 2]>,
    requests: u64,
    end_ns: u64,
}

#[derive(Debug, Serialize)]
pub struct Delivery {
    pub start_s: f64,
    pub length_s: f64,
    pub op: &'static str,
    pub iops: f64,
    pub bytes_per_s: f64,
}

impl ThroughputMeter {
    /// `kind` is 0 for a read, and 1 for a write.
    pub fn add(&mut self, kind: usize, completion_ns: u64, size_bytes: u64) {
        while completion_ns >> self.stretch_bits >= MAX_STRETCHES {
            self.double_stretches();
        }
        let index = (completion_ns >> self.stretch_bits) as usize;
        self.stretches.resize(self.stretches.len().max(index + 1), Default::default());
        self.stretches[index][kind].add(Completed { requests: 1, bytes: size_bytes.into() });
        self.requests += 1;
        self.end_ns = self.end_ns.max(completion_ns);
    }

    /// Every stretch, also an idle one, for each kind of request that the run had.
    pub fn finish(mut self) -> Vec<Delivery> {
        while self.stretches.len() as u64 > (self.requests / LEAST_REQUESTS).max(2) {
            self.double_stretches();
        }
        // The run ends within the last stretch, which may be too short to give a rate by itself.
        if let [.., before, last] = &mut self.stretches[..] {
            before.iter_mut().zip(*last).for_each(|(sum, more)| sum.add(more));
            self.stretches.pop();
        }
        let (count, stretch_ns) = (self.stretches.len() as u64, 1_u64 << self.stretch_bits);
        let has =
            |kind: usize| self.end_ns > 0 && self.stretches.iter().any(|it| it[kind].requests > 0);
        let mut deliveries = Vec::new();
        for kind in (0..OPS.len()).filter(|&kind| has(kind)) {
            for (index, kinds) in (0..).zip(&self.stretches) {
                let start_ns = index * stretch_ns;
                let length_ns =
                    if index + 1 == count { self.end_ns - start_ns } else { stretch_ns };
                let length_s = length_ns as f64 / 1e9;
                deliveries.push(Delivery {
                    start_s: start_ns as f64 / 1e9,
                    length_s,
                    op: OPS[kind],
                    iops: kinds[kind].requests as f64 / length_s,
                    bytes_per_s: kinds[kind].bytes as f64 / length_s,
                });
            }
        }
        deliveries
    }

    fn double_stretches(&mut self) {
        self.stretch_bits += 1;
        let merged = |pair: &[[Completed; 2]]| {
            let mut sums = [Completed::default(); 2];
            for kinds in pair {
                sums.iter_mut().zip(*kinds).for_each(|(sum, more)| sum.add(more));
            }
            sums
        };
        self.stretches = self.stretches.chunks(2).map(merged).collect();
    }
}

impl Completed {
    fn add(&mut self, more: Completed) {
        self.requests += more.requests;
        self.bytes += more.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_shows_as_zero_and_every_byte_is_counted() {
        let mut meter = ThroughputMeter::default();
        // 1,000 writes of 4 KiB a second, with none from the 10th second to the 20th.
        let times_ms = (1..=10_000).chain(20_001..=30_000);
        times_ms.for_each(|ms| meter.add(1, ms * 1_000_000, 4096));
        let found = meter.finish();
        let bytes: f64 = found.iter().map(|it| it.bytes_per_s * it.length_s).sum();
        assert!((bytes / (20_000.0 * 4096.0) - 1.0).abs() < 1e-9);
        for it in found.iter().filter(|it| (it.start_s % 10.0 - 5.0).abs() < 4.0) {
            let expected = if (10.0..20.0).contains(&it.start_s) { 0.0 } else { 1000.0 };
            assert!(it.op == "write" && (it.iops - expected).abs() < 10.0, "{it:?}");
        }
    }
}
