//! What `initial.state = "reads"` loads: each page that a job reads before it writes or trims it.
//!
//! How far a job gets in a given time is not known before the run. So it is followed for as long as
//! the fastest conceivable drive could keep up, which may load pages that the run never reaches.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use flashlane_base::store::{Bits, Density, Stretches};
use flashlane_base::{Diagnostic, Error, Lpn, NEVER};
use flashlane_device::Device;
use flashlane_host::AddressSpace;
use flashlane_workload::{Draw, Job, Op, Pacing, Request, Tenant, Workload};

use crate::options::{Mode, RunOptions};

/// Pages are handed over, and progress is reported, after this many requests and pages.
const BATCH: u64 = 1 << 15;
/// An endless job that has read nothing in so many requests is taken never to read.
const REQUESTS_WITHOUT_A_READ: u64 = 1 << 14;
/// Loading a whole range in order costs about as much as finding and loading this part of it.
const CHEAPER_THAN_WHOLE: u64 = 8;

/// Calls `load` with each batch of pages, and the number of requests searched so far. A second
/// thread searches meanwhile.
pub fn load_first_reads(
    workload: &Workload,
    draw: Draw,
    device: &Device,
    options: &RunOptions,
    mut load: impl FnMut(&[Lpn], u64) -> Result<(), Error>,
) -> Result<(), Error> {
    let (sender, batches) = mpsc::sync_channel(16);
    let search = Search {
        device,
        mode: options.mode,
        duration_ns: options.duration_ns.unwrap_or(NEVER),
        addresses: device.addresses(),
        settled: None,
        found: Vec::new(),
        found_count: 0,
        requests: 0,
        unsent_work: 0,
        sender,
    };
    let find = move || match workload.has_tenants() {
        true => search.in_tenants(workload.tenants(draw)?),
        false => search.in_workload(workload, draw),
    };
    thread::scope(|scope| {
        let finder = thread::Builder::new().spawn_scoped(scope, find).map_err(|error| {
            let problem = format!("the system refused a thread: {error}");
            Error::failed(Diagnostic::new("no-thread", problem))
        })?;
        for (lpns, requests) in batches {
            load(&lpns, requests)?;
        }
        finder.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// What one job has done so far, and how far it may get.
struct History {
    touched: Bits,
    /// Trims that are too long to note page by page.
    trimmed: Stretches,
    /// Requests that are due at this time or later are never submitted.
    until_ns: u64,
    /// How many more requests can read flash by then.
    flash_reads_left: u64,
}

impl History {
    fn reaches(&self, request: &Request) -> bool {
        self.flash_reads_left > 0 && request.arrival_ns < self.until_ns
    }
}

struct Search<'a> {
    device: &'a Device,
    mode: Mode,
    duration_ns: u64,
    addresses: AddressSpace,
    /// With several jobs: the pages that are loaded, or that an earlier phase is sure to write.
    settled: Option<Bits>,
    /// The first `found_count` are to be loaded, and the rest is scratch.
    found: Vec<Lpn>,
    found_count: usize,
    requests: u64,
    unsent_work: u64,
    sender: SyncSender<(Vec<Lpn>, u64)>,
}

impl Search<'_> {
    fn in_workload(mut self, workload: &Workload, draw: Draw) -> Result<(), Error> {
        let addresses = self.addresses;
        let is_small = addresses.user_pages() < 1 << 27;
        let density = if is_small { Density::Dense } else { Density::Sparse };
        let mut history = self.new_history(self.duration_ns, Pacing::Timed, density)?;
        let replay = workload.replay(draw);
        let mut replay = if history.until_ns == NEVER { replay.without_times() } else { replay };
        while let Some(batch) = replay.next_batch()? {
            for request in batch {
                history.touched.prefetch(addresses.first_page(request).index());
            }
            for request in batch {
                if !history.reaches(request) {
                    return self.hand_over();
                }
                self.note(request, &mut history)?;
            }
        }
        self.hand_over()
    }

    /// Jobs of one phase run in an order that is not known, so each is followed on its own.
    fn in_tenants(mut self, tenants: Vec<Tenant<'_>>) -> Result<(), Error> {
        self.settled = Some(Bits::new(self.addresses.user_pages(), Density::Sparse)?);
        let mut jobs: Vec<(Job<'_>, Range<Lpn>)> = Vec::new();
        for tenant in tenants {
            let pages = self.addresses.pages_of(&tenant.range);
            jobs.extend(tenant.jobs.into_iter().map(|job| (job, pages.clone())));
        }
        jobs.sort_by_key(|(job, _)| job.schedule.phase);
        let mut sure_writes: Vec<(Bits, Range<Lpn>)> = Vec::new();
        for phase in jobs.chunk_by_mut(|one, next| one.0.schedule.phase == next.0.schedule.phase) {
            if let Some(settled) = &mut self.settled {
                for (written, pages) in sure_writes.drain(..) {
                    let pages = pages.start.index()..pages.end.index();
                    written.for_each_in(pages, |page| _ = settled.insert(page));
                }
            }
            for (job, pages) in phase {
                let schedule = job.schedule;
                let own_ns = schedule.ramp_ns.saturating_add(schedule.runtime_ns.unwrap_or(NEVER));
                let limit_ns = own_ns.min(self.duration_ns);
                let mut history = self.new_history(limit_ns, schedule.pacing, Density::Sparse)?;
                self.follow(job, pages, &mut history)?;
                self.hand_over()?;
                sure_writes.extend((own_ns == NEVER).then(|| (history.touched, pages.clone())));
            }
        }
        Ok(())
    }

    fn new_history(
        &self,
        limit_ns: u64,
        pacing: Pacing,
        density: Density,
    ) -> Result<History, Error> {
        let Device { host, timing, geometry, .. } = self.device;
        let depth = match pacing {
            Pacing::Saturated { queue_depth: Some(depth) } => depth.min(host.queue_depth),
            _ => host.queue_depth,
        };
        let ignores_times = pacing == Pacing::Timed && self.mode == Mode::Saturated;
        let reads_ns = (0..geometry.pages_per_wordline).map(|page| timing.read.of_page_ns(page));
        let rounds = limit_ns / reads_ns.min().unwrap_or(1);
        let at_once = depth.min(geometry.planes() * self.device.array.drives);
        Ok(History {
            touched: Bits::new(self.addresses.user_pages(), density)?,
            trimmed: Stretches::default(),
            until_ns: if ignores_times { NEVER } else { limit_ns },
            flash_reads_left: rounds.saturating_mul(at_once.into()).saturating_add(depth.into()),
        })
    }

    /// Searches one job, which stays within `pages`.
    fn follow(
        &mut self,
        job: &mut Job<'_>,
        pages: &Range<Lpn>,
        history: &mut History,
    ) -> Result<(), Error> {
        let worth_following = (pages.end - pages.start) / CHEAPER_THAN_WHOLE;
        let may_read_much = history.flash_reads_left > worth_following;
        let (mut requests, mut has_read, mut now_ns) = (0, false, 0);
        while let Some(request) = job.next_request(now_ns)?.filter(|next| history.reaches(next)) {
            self.note(&request, history)?;
            requests += 1;
            has_read |= request.op == Op::Read || self.device.array.level == 5;
            now_ns = now_ns.max(request.arrival_ns);
            if job.schedule.is_endless && requests >= REQUESTS_WITHOUT_A_READ {
                let is_paced = now_ns > 0;
                if !has_read {
                    break;
                } else if requests > worth_following || !is_paced && may_read_much {
                    return self.take_all(pages);
                }
            }
        }
        Ok(())
    }

    /// Adds a request to its job's history, and keeps the pages that it is the first to read.
    #[inline(always)]
    fn note(&mut self, request: &Request, history: &mut History) -> Result<(), Error> {
        self.requests += 1;
        self.unsent_work += 1;
        if let Some(ranges) = self.addresses.long_trim(request) {
            ranges.into_iter().for_each(|lpns| _ = history.trimmed.insert(lpns));
        } else if !request.op.is_zone_op() {
            // Under RAID 5, a write reads the old data first.
            let is_read = request.op == Op::Read || self.device.array.level == 5;
            let run = self.addresses.split(request);
            let mut count = self.found_count;
            if self.found.len() < count + run.pages as usize {
                self.found.resize(count + run.pages as usize, Lpn(0));
            }
            // Every page is written down and only some are counted, as a branch would be mispredicted.
            for lpn in self.addresses.lpns(run) {
                self.found[count] = lpn;
                let is_new = history.touched.insert(lpn.index()) & !history.trimmed.contains(lpn);
                count += usize::from(is_new & is_read);
            }
            history.flash_reads_left -= u64::from(count > self.found_count);
            self.found_count = count;
            self.unsent_work += u64::from(run.pages);
        }
        if self.unsent_work > BATCH { self.hand_over() } else { Ok(()) }
    }

    fn take_all(&mut self, pages: &Range<Lpn>) -> Result<(), Error> {
        self.hand_over()?;
        for first in (pages.start.0..pages.end.0).step_by(BATCH as usize) {
            self.send((first..pages.end.0.min(first + BATCH)).map(Lpn).collect())?;
        }
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), Error> {
        let lpns = self.found[..self.found_count].to_vec();
        (self.found_count, self.unsent_work) = (0, 0);
        self.send(lpns)
    }

    fn send(&mut self, mut lpns: Vec<Lpn>) -> Result<(), Error> {
        if let Some(settled) = &mut self.settled {
            lpns.retain(|lpn| settled.insert(lpn.index()));
        }
        // Loading stops early only for an error of its own, which is the one reported.
        self.sender.send((lpns, self.requests)).map_err(|_| Error::Interrupted)
    }
}
