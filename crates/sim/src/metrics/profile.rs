//! What a run's report shows of its requests, gathered as they finish, in bounded memory.

use flashlane_base::ratio;
use flashlane_host::{Latencies, LatencyFigures};
use flashlane_workload::Op;
use serde::Serialize;

use super::throughput::{Delivery, ThroughputMeter};
use crate::probes::RequestRecord;

const OPS: [Op; 3] = [Op::Read, Op::Write, Op::Flush];
const MAX_STRETCHES: u64 = 256;
const STRETCH_DIGITS: u8 = 2;
/// Latencies that agree in this many bits after their first, so within 0.1%, share a bucket.
const BUCKET_BITS: u32 = 10;
const SLOWEST_SHARE: f64 = 0.01;

/// The parts of a latency, in the order of the request log, with the controller apart from the queue,
/// and last the waits for power and the retries, apart from the columns that hold them.
type Parts<T> = [T; 9];

#[derive(Default)]
pub struct Profiler {
    /// A stretch of time is two to this power nanoseconds long. It doubles as the run goes on.
    stretch_bits: u32,
    /// For each stretch, the requests of each of the `OPS` that arrived in it.
    stretches: Vec<[Latencies; 3]>,
    /// The buckets of all requests, and of each of the `OPS`, by rising latency.
    buckets: [Vec<Bucket>; 4],
    throughput: ThroughputMeter,
}

#[derive(Clone, Copy, Default)]
struct Bucket {
    requests: u64,
    parts_ns: Parts<u128>,
}

#[derive(Debug, Serialize)]
pub struct Profile {
    /// Stretches without such requests are left out.
    pub over_time: Vec<Stretch>,
    pub stretch_s: f64,
    pub throughput: Vec<Delivery>,
    pub breakdowns: Vec<Breakdown>,
}

#[derive(Debug, Serialize)]
pub struct Stretch {
    pub start_s: f64,
    pub op: &'static str,
    pub requests: u64,
    #[serde(flatten)]
    pub latency_us: LatencyFigures,
}

#[derive(Debug, Serialize)]
pub struct Breakdown {
    /// `all`, `read`, `write` or `flush`.
    pub op: &'static str,
    pub mean_us: Parts<f64>,
    /// The mean of the slowest 1%.
    pub slowest_us: Parts<f64>,
}

impl Profiler {
    pub fn add(&mut self, record: &RequestRecord) {
        count(&mut self.buckets[0], record);
        let kind = match record.op {
            Op::Read => 0,
            Op::Write | Op::Append => 1,
            Op::Flush => 2,
            Op::Trim | Op::Reset | Op::Finish => return,
        };
        count(&mut self.buckets[kind + 1], record);
        if record.op != Op::Flush {
            self.throughput.add(kind, record.arrival_ns + record.latency_ns, record.size_bytes);
        }
        while record.arrival_ns >> self.stretch_bits >= MAX_STRETCHES {
            self.double_stretches();
        }
        let index = (record.arrival_ns >> self.stretch_bits) as usize;
        if index >= self.stretches.len() {
            let empty = || OPS.map(|_| Latencies::with_digits(STRETCH_DIGITS));
            self.stretches.resize_with(index + 1, empty);
        }
        self.stretches[index][kind].record(record.latency_ns);
    }

    pub fn finish(self) -> Profile {
        let stretch_s = 2_f64.powi(self.stretch_bits as i32) / 1e9;
        let mut over_time = Vec::new();
        for (index, kinds) in self.stretches.iter().enumerate() {
            for (op, latencies) in OPS.into_iter().zip(kinds) {
                over_time.extend((latencies.count() > 0).then(|| Stretch {
                    start_s: index as f64 * stretch_s,
                    op: op.name(),
                    requests: latencies.count(),
                    latency_us: latencies.figures(),
                }));
            }
        }
        let kinds = ["all"].into_iter().chain(OPS.map(Op::name)).zip(&self.buckets);
        let breakdowns = kinds.filter(|(_, buckets)| !buckets.is_empty()).map(|(op, buckets)| {
            let [mean_us, slowest_us] = [1.0, SLOWEST_SHARE].map(|it| slowest_mean_us(buckets, it));
            Breakdown { op, mean_us, slowest_us }
        });
        let throughput = self.throughput.finish();
        Profile { over_time, stretch_s, throughput, breakdowns: breakdowns.collect() }
    }

    fn double_stretches(&mut self) {
        self.stretch_bits += 1;
        let mut halves = std::mem::take(&mut self.stretches).into_iter();
        while let Some(earlier) = halves.next() {
            self.stretches.push(match halves.next() {
                Some(later) => std::array::from_fn(|op| earlier[op].clone().merged(&later[op])),
                None => earlier,
            });
        }
    }
}

fn count(buckets: &mut Vec<Bucket>, record: &RequestRecord) {
    let dropped_bits = (record.latency_ns | 1).ilog2().saturating_sub(BUCKET_BITS);
    let index =
        ((u64::from(dropped_bits) << BUCKET_BITS) + (record.latency_ns >> dropped_bits)) as usize;
    if index >= buckets.len() {
        buckets.resize(index + 1, Bucket::default());
    }
    let RequestRecord {
        queue_ns, link_ns, collection_ns, contention_ns, transfer_ns, cell_ns, ..
    } = *record;
    let RequestRecord { controller_ns, throttle_ns, retry_ns, .. } = *record;
    // Each retry repeats the first attempt's transfer and sensing, so the two shrink alike.
    let attempts_ns = u128::from(transfer_ns + cell_ns).max(1);
    let repeated_ns = (u128::from(transfer_ns) * u128::from(retry_ns) / attempts_ns) as u64;
    let parts_ns = [
        queue_ns - controller_ns,
        controller_ns,
        link_ns,
        collection_ns,
        contention_ns - throttle_ns,
        transfer_ns - repeated_ns,
        cell_ns - (retry_ns - repeated_ns),
        throttle_ns,
        retry_ns,
    ];
    let bucket = &mut buckets[index];
    bucket.requests += 1;
    bucket.parts_ns.iter_mut().zip(parts_ns).for_each(|(sum, ns)| *sum += u128::from(ns));
}

/// The mean parts of the slowest share of requests, rounded up to whole requests. The bucket at the
/// edge counts in proportion.
fn slowest_mean_us(buckets: &[Bucket], share: f64) -> Parts<f64> {
    let total: u64 = buckets.iter().map(|bucket| bucket.requests).sum();
    let wanted = (total as f64 * share - 1e-6).ceil() as u64;
    let (mut left, mut means_us) = (wanted, Parts::<f64>::default());
    for bucket in buckets.iter().rev() {
        let taken = left.min(bucket.requests);
        left -= taken;
        let weight =
            ratio(taken as f64, bucket.requests as f64 * wanted as f64 * 1e3).unwrap_or(0.0);
        means_us.iter_mut().zip(bucket.parts_ns).for_each(|(mean, ns)| *mean += ns as f64 * weight);
    }
    means_us
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a second apart, each with 50 us in the cell; every hundredth waits 1 ms for collection.
    fn profile(requests: u64) -> Profile {
        let mut profiler = Profiler::default();
        for number in 0..requests {
            let collection_ns = if number % 100 == 99 { 1_000_000 } else { 0 };
            profiler.add(&RequestRecord {
                tenant: 0,
                arrival_ns: number * 1_000_000_000,
                op: Op::Read,
                fua: false,
                hint: 0,
                offset_bytes: 0,
                size_bytes: 512,
                latency_ns: 50_000 + collection_ns,
                queue_ns: 0,
                controller_ns: 0,
                link_ns: 0,
                collection_ns,
                contention_ns: 0,
                transfer_ns: 0,
                cell_ns: 50_000,
                retry_ns: 0,
                throttle_ns: 0,
            });
        }
        profiler.finish()
    }

    #[test]
    fn the_slowest_hundredth_has_its_own_parts() {
        let breakdowns = profile(700).breakdowns;
        assert_eq!(breakdowns.iter().map(|it| it.op).collect::<Vec<_>>(), ["all", "read"]);
        let rounded = |parts: Parts<f64>| parts.map(|us| (us * 1e3).round() / 1e3);
        assert_eq!(rounded(breakdowns[0].mean_us), [0.0, 0.0, 0.0, 10.0, 0.0, 0.0, 50.0, 0.0, 0.0]);
        assert_eq!(
            rounded(breakdowns[0].slowest_us),
            [0.0, 0.0, 0.0, 1000.0, 0.0, 0.0, 50.0, 0.0, 0.0]
        );
    }

    #[test]
    fn a_long_run_keeps_every_request_in_few_stretches() {
        let Profile { over_time, stretch_s, .. } = profile(50_000);
        assert!((128..=256).contains(&over_time.len()));
        assert_eq!(over_time.iter().map(|it| it.requests).sum::<u64>(), 50_000);
        for stretch in &over_time[..over_time.len() - 1] {
            assert!((stretch.requests as f64 - stretch_s).abs() < 1.0);
            assert_eq!(stretch.latency_us.max, Some(1050.0));
        }
    }
}
