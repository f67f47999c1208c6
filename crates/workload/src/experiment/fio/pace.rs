//! When a job's next request is due: `rate`, `rate_iops`, `rate_process` and `thinktime`.

use rand::Rng as _;
use rand_distr::Exp1;

use super::blocks::Blocks;
use super::spec::Spec;
use crate::generator::Random;

pub struct Pace {
    /// For each direction, the time that a request takes up, and that each of its bytes does.
    costs_ns: [(f64, f64); 3],
    due_ns: [f64; 3],
    is_poisson: bool,
    /// fio starts its rates afresh when the ramp ends.
    restart_ns: Option<u64>,
    think_ns: u64,
    /// The requests between two pauses, and those since the last.
    burst: u64,
    issued: u64,
    random: Random,
}

impl Pace {
    /// The pacing of `copies` of a job that share one queue.
    pub fn new(spec: &Spec, copies: u64, random: Random) -> Self {
        let costs_ns = [0, 1, 2].map(|direction| {
            let (blocks, iops) = (&spec.blocks[direction], spec.iops[direction]);
            let least_bytes = blocks.bounds().0 as f64;
            let bytes_per_s = spec.bytes_per_s[direction] as f64 + iops as f64 * least_bytes;
            let byte_ns = if bytes_per_s > 0.0 { 1e9 / bytes_per_s / copies as f64 } else { 0.0 };
            let counts_requests = spec.is_poisson || iops > 0 && matches!(blocks, Blocks::Split(_));
            if counts_requests { (byte_ns * least_bytes, 0.0) } else { (0.0, byte_ns) }
        });
        // fio counts completions, and keeps its queue full until it has seen enough of them.
        let is_ahead = !spec.thinks_by_issue && !spec.is_rate_limited();
        let burst = spec.think_blocks + if is_ahead { spec.iodepth - 1 } else { 0 };
        Self {
            costs_ns,
            due_ns: [0.0; 3],
            is_poisson: spec.is_poisson,
            restart_ns: (spec.ramp_ns > 0).then_some(spec.ramp_ns),
            think_ns: spec.think_ns,
            burst: burst * copies,
            issued: 0,
            random,
        }
    }

    /// The direction drawn if it is due, and otherwise the one that is due first.
    #[inline]
    pub fn choose(&self, drawn: usize, other: usize, now_ns: u64) -> usize {
        if self.due_ns[drawn] <= self.due_ns[other].max(now_ns as f64) { drawn } else { other }
    }

    /// The earliest time for this request, which is charged to its direction.
    #[inline]
    pub fn issue(&mut self, direction: usize, size_bytes: u64, now_ns: u64) -> u64 {
        if let Some(restart_ns) = self.restart_ns.take_if(|&mut it| it <= now_ns) {
            self.due_ns = self.due_ns.map(|due_ns| due_ns.max(restart_ns as f64));
        }
        let due_ns = self.due_ns[direction].round() as u64;
        let (mut request_ns, byte_ns) = self.costs_ns[direction];
        if self.is_poisson && request_ns > 0.0 {
            request_ns *= self.random.sample::<f64, _>(Exp1);
        }
        self.due_ns[direction] += request_ns + byte_ns * size_bytes as f64;
        due_ns
    }

    #[inline]
    pub fn is_about_to_think(&self) -> bool {
        self.think_ns > 0 && self.issued == self.burst
    }

    /// The earliest time that thinking allows for the next request.
    #[inline]
    pub fn think(&mut self, now_ns: u64) -> u64 {
        let thinks = self.is_about_to_think();
        self.issued = if thinks { 1 } else { self.issued + 1 };
        if thinks { now_ns.saturating_add(self.think_ns) } else { 0 }
    }
}
