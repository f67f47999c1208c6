//! What `initial.state = "reads"` loads for tenants, and for a run that a time cuts short.
//!
//! How far a job gets in a given time is not known before the run. So it is followed for as long as
//! the fastest conceivable drive could keep up, which may load pages that the run never reaches.

use std::ops::Range;

use flashlane_base::store::{Bits, Density};
use flashlane_base::{Error, Lpn, NEVER};
use flashlane_device::Device;
use flashlane_host::AddressSpace;
use flashlane_workload::{Draw, Job, Op, Pacing, Request, Tenant, Workload};

use crate::options::{Mode, RunOptions};

/// Pages are handed over, and progress is reported, after this much work.
const BATCH: u64 = 2048;
/// An endless job that has read nothing in so many requests is taken never to read.
const REQUESTS_WITHOUT_A_READ: u64 = 1 << 14;
/// Loading a whole range in order costs about as much as finding and loading this part of it.
const CHEAPER_THAN_WHOLE: u64 = 8;

/// Takes pages that no earlier call had.
type Load<'a> = &'a mut dyn FnMut(&[Lpn]) -> Result<(), Error>;

/// How far one job may get.
struct Reach {
    /// Requests that are due at this time or later are never submitted.
    until_ns: u64,
    /// The most requests that can read flash by then.
    flash_reads: u64,
    /// The pages of a job that never runs out of requests.
    endless_in: Option<Range<Lpn>>,
}

pub struct FirstReads<'a> {
    device: &'a Device,
    options: &'a RunOptions,
    addresses: AddressSpace,
    /// Pages that are loaded, or that an earlier phase is sure to write.
    settled: Bits,
    found: Vec<Lpn>,
    load: Load<'a>,
}

impl<'a> FirstReads<'a> {
    pub fn new(device: &'a Device, options: &'a RunOptions, load: Load<'a>) -> Result<Self, Error> {
        let addresses = device.addresses();
        let settled = Bits::new(addresses.user_pages(), Density::Sparse)?;
        Ok(FirstReads { device, options, addresses, settled, found: Vec::new(), load })
    }

    pub fn of_workload(mut self, workload: &Workload, draw: Draw) -> Result<(), Error> {
        let limit_ns = self.options.duration_ns.unwrap_or(NEVER);
        let reach = self.reach(limit_ns, Pacing::Timed, None);
        let mut replay = workload.replay(draw).one_by_one();
        self.follow(|| replay.next().transpose(), reach).map(drop)
    }

    /// Jobs of one phase run in an order that is not known, so each is followed on its own.
    pub fn of_tenants(mut self, tenants: Vec<Tenant<'_>>) -> Result<(), Error> {
        let mut jobs: Vec<(Job<'_>, Range<Lpn>)> = Vec::new();
        for tenant in tenants {
            let pages = self.addresses.pages_of(&tenant.range);
            jobs.extend(tenant.jobs.into_iter().map(|job| (job, pages.clone())));
        }
        jobs.sort_by_key(|(job, _)| job.schedule.phase);
        let mut sure_writes: Vec<(Bits, Range<Lpn>)> = Vec::new();
        for phase in jobs.chunk_by_mut(|one, next| one.0.schedule.phase == next.0.schedule.phase) {
            for (written, pages) in sure_writes.drain(..) {
                written.for_each_in(pages.start.index()..pages.end.index(), |it| {
                    _ = self.settled.insert(it)
                });
            }
            for (job, pages) in phase {
                let schedule = job.schedule;
                let own_ns = schedule.ramp_ns.saturating_add(schedule.runtime_ns.unwrap_or(NEVER));
                let limit_ns = own_ns.min(self.options.duration_ns.unwrap_or(NEVER));
                let endless_in = schedule.is_endless.then(|| pages.clone());
                let (reach, mut now_ns) = (self.reach(limit_ns, schedule.pacing, endless_in), 0);
                let next = || {
                    let request = job.next_request(now_ns)?;
                    now_ns = request.map_or(now_ns, |it| it.arrival_ns.max(now_ns));
                    Ok(request)
                };
                let written = self.follow(next, reach)?;
                sure_writes.extend((own_ns == NEVER).then(|| (written, pages.clone())));
            }
        }
        Ok(())
    }

    fn reach(&self, limit_ns: u64, pacing: Pacing, endless_in: Option<Range<Lpn>>) -> Reach {
        let (slots, planes) = (self.device.host.queue_depth, self.device.geometry.planes());
        let depth = match pacing {
            Pacing::Saturated { queue_depth: Some(depth) } => depth.min(slots),
            _ => slots,
        };
        let ignores_times = pacing == Pacing::Timed && self.options.mode == Mode::Saturated;
        let Device { timing, geometry, .. } = self.device;
        let reads_ns = (0..geometry.pages_per_wordline).map(|page| timing.read.of_page_ns(page));
        let rounds = limit_ns / reads_ns.min().unwrap_or(1);
        let flash_reads =
            rounds.saturating_mul(depth.min(planes).into()).saturating_add(depth.into());
        Reach { until_ns: if ignores_times { NEVER } else { limit_ns }, flash_reads, endless_in }
    }

    /// Loads what a job reads before it writes it. Returns the pages that it touches.
    fn follow(
        &mut self,
        mut next: impl FnMut() -> Result<Option<Request>, Error>,
        reach: Reach,
    ) -> Result<Bits, Error> {
        let mut touched = Bits::new(self.addresses.user_pages(), Density::Sparse)?;
        let (mut requests, mut flash_reads, mut has_read, mut is_paced) = (0, 0, false, false);
        while flash_reads < reach.flash_reads
            && let Some(request) = next()?.filter(|it| it.arrival_ns < reach.until_ns)
        {
            let (is_read, mut is_first) = (request.op == Op::Read, false);
            // A trim may be as long as the drive, and a page that it leaves loaded does no harm.
            let lpns = self.addresses.lpns(self.addresses.split(&request));
            for lpn in lpns.take_while(|_| request.op.carries_data()) {
                let reads_first = touched.insert(lpn.index()) && is_read;
                is_first |= reads_first;
                if reads_first && self.settled.insert(lpn.index()) {
                    self.found.push(lpn);
                }
            }
            (requests, flash_reads) = (requests + 1, flash_reads + u64::from(is_first));
            (has_read, is_paced) = (has_read | is_read, is_paced | (request.arrival_ns > 0));
            if requests % BATCH == 0 || self.found.len() as u64 >= BATCH {
                self.hand_over()?;
            }
            let Some(pages) =
                reach.endless_in.clone().filter(|_| requests >= REQUESTS_WITHOUT_A_READ)
            else {
                continue;
            };
            let worth_following = (pages.end - pages.start) / CHEAPER_THAN_WHOLE;
            if !has_read {
                break;
            } else if requests > worth_following || !is_paced && reach.flash_reads > worth_following
            {
                self.load_all(pages)?;
                break;
            }
        }
        self.hand_over()?;
        Ok(touched)
    }

    fn load_all(&mut self, pages: Range<Lpn>) -> Result<(), Error> {
        for lpn in (pages.start.0..pages.end.0).map(Lpn) {
            if self.settled.insert(lpn.index()) {
                self.found.push(lpn);
            }
            if lpn.0 % BATCH == 0 {
                self.hand_over()?;
            }
        }
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), Error> {
        (self.load)(&self.found)?;
        self.found.clear();
        Ok(())
    }
}
