//! The requests of a synthetic flow, drawn by MQSim's rules.

use flashlane_base::units::SECTOR_BYTES;
use rand::{Rng as _, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use crate::generator::Random;
use crate::tenant::{Job, Pacing, Requests, Schedule};
use crate::{Draw, Error, MAX_REQUEST_BYTES, Op, Request};

/// Its `Debug` text is hashed into fingerprints.
#[derive(Debug, Clone, PartialEq)]
pub struct Flow {
    pub read_share: f64,
    pub addresses: Addresses,
    /// 1 for addresses that are not aligned.
    pub align_sectors: u64,
    pub mean_sectors: u64,
    /// MQSim calls this the variance.
    pub deviation_sectors: u64,
    pub load: Load,
    pub end: End,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Addresses {
    Uniform,
    Streaming,
    /// This share of the range, at its start, gets all but this share of the requests.
    HotCold(f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Load {
    QueueDepth(u32),
    Poisson { mean_gap_ns: f64 },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    AtNs(u64),
    AfterRequests(u64),
}

impl Flow {
    pub fn request_count(&self) -> Option<u64> {
        match self.end {
            End::AtNs(_) => None,
            End::AfterRequests(count) => Some(count),
        }
    }

    /// For a drive that is the flow's working set. `limit` is the most requests that it makes.
    pub fn job(&self, draw: Draw, limit: Option<u64>) -> Job<'_> {
        let pacing = match self.load {
            Load::QueueDepth(depth) => Pacing::Saturated { queue_depth: Some(depth) },
            Load::Poisson { .. } => Pacing::Timed,
        };
        let request_count = self.request_count().into_iter().chain(limit).min();
        let runtime_ns = if let End::AtNs(ns) = self.end { Some(ns) } else { None };
        let mut random = Random::seed_from_u64(
            self.seed.rotate_left(32) ^ draw.seed ^ u64::from(draw.round) << 48,
        );
        let sectors = (draw.capacity_bytes / SECTOR_BYTES).max(1);
        let next_sector = random.random_range(0..sectors) / self.align_sectors * self.align_sectors;
        let left = request_count.unwrap_or(u64::MAX);
        Job {
            schedule: Schedule {
                runtime_ns,
                is_endless: request_count.is_none(),
                ..Schedule::once(pacing)
            },
            request_count,
            requests: Box::new(Stream {
                flow: self,
                sectors,
                next_sector,
                clock_ns: 0.0,
                left,
                random,
            }),
        }
    }
}

struct Stream<'a> {
    flow: &'a Flow,
    sectors: u64,
    next_sector: u64,
    clock_ns: f64,
    left: u64,
    random: Random,
}

impl Requests for Stream<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Request>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        let (flow, random, sectors) = (self.flow, &mut self.random, self.sectors);
        if let Load::Poisson { mean_gap_ns } = flow.load {
            self.clock_ns += mean_gap_ns * random.sample::<f64, _>(Exp1);
        }
        let op = if random.random::<f64>() < flow.read_share { Op::Read } else { Op::Write };
        let mut size = flow.mean_sectors;
        if flow.deviation_sectors > 0 {
            let drawn = size as f64
                + flow.deviation_sectors as f64 * random.sample::<f64, _>(StandardNormal);
            size = (drawn.ceil() as u64).clamp(1, u64::from(MAX_REQUEST_BYTES) / SECTOR_BYTES);
        }
        let start = match flow.addresses {
            Addresses::Uniform => random.random_range(0..sectors),
            Addresses::Streaming => self.next_sector,
            Addresses::HotCold(share) => {
                let hot = ((sectors as f64 * share) as u64).clamp(1, sectors);
                let is_cold = random.random::<f64>() < share && hot < sectors;
                random.random_range(if is_cold { hot..sectors } else { 0..hot })
            }
        };
        let start = if start + size > sectors { 0 } else { start - start % flow.align_sectors };
        self.next_sector = (start + size).next_multiple_of(flow.align_sectors);
        let (offset_bytes, size_bytes) = (start * SECTOR_BYTES, size * SECTOR_BYTES);
        Ok(Some(Request {
            arrival_ns: self.clock_ns as u64,
            offset_bytes,
            size_bytes,
            op,
            ..Request::default()
        }))
    }
}
