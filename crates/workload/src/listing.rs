//! A workload as one list of requests, which is what statistics and converted traces are made of.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use flashlane_base::{Diagnostic, Setting};

use crate::request::BATCH_REQUESTS;
use crate::tenant::{Job, Pacing, Requests};
use crate::{Draw, Error, Progress, Request, Workload};

/// An endless job whose clock stands still for this many requests has no rate.
const MAX_REQUESTS_AT_ONCE: u64 = 1 << 12;

/// What a list says of each request, beyond its time, op, offset and size.
#[derive(Debug, Clone, Default)]
pub struct Extras {
    pub has_hints: bool,
    pub has_fua: bool,
    /// Whether a trim or a reset may have 4 GiB or more.
    pub has_long_sizes: bool,
    /// Empty if the workload has no tenants.
    pub tenant_names: Vec<String>,
    /// Whether some job keeps a queue full, which a list cannot say.
    pub is_saturated: bool,
}

impl Extras {
    /// Warns of what a table of the requests leaves out.
    pub fn warning(&self) -> Option<Diagnostic> {
        self.is_saturated.then(|| {
            let problem =
                "a trace has no queue depths, so requests are listed at their earliest times";
            Diagnostic::new("pacing-lost", problem).remedy("run the workload itself to keep them")
        })
    }
}

impl Workload {
    pub fn extras(&self, draw: Draw) -> Result<Extras, Error> {
        let tenants = self.tenants(draw)?;
        let mut jobs = tenants.iter().flat_map(|tenant| &tenant.jobs);
        Ok(Extras {
            has_hints: self.trace().map_or(self.has_tenants(), |trace| trace.has_hints),
            has_fua: self.has_fua(),
            has_long_sizes: self.trace().map_or(self.has_tenants(), |trace| trace.has_long_sizes),
            is_saturated: jobs.any(|job| job.schedule.pacing != Pacing::Timed),
            tenant_names: tenants.into_iter().map(|tenant| tenant.name).collect(),
        })
    }

    /// Passes each batch to `visit`, with the number of each request's tenant if there are tenants.
    /// Those are listed as a drive that takes no time would get them. `progress` counts requests.
    pub fn for_each_batch<E: From<Error>>(
        &self,
        draw: Draw,
        progress: Progress,
        mut visit: impl FnMut(&[Request], &[u16]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (total, mut done) = (Some(self.request_count_on(draw)).filter(|&count| count > 0), 0);
        let mut pass_on = |batch: &[Request], tenants: &[u16]| {
            visit(batch, tenants)?;
            done += batch.len() as u64;
            let goes_on = progress(done, total.filter(|&total| done <= total));
            if goes_on { Ok(()) } else { Err(E::from(Error::Interrupted)) }
        };
        if !self.has_tenants() {
            let mut replay = self.replay(draw);
            while let Some(batch) = replay.next_batch()? {
                pass_on(batch, &[])?;
            }
            return Ok(());
        }
        let mut merge = Merge::new(self, draw)?;
        let (mut batch, mut tenants) = (Vec::new(), Vec::new());
        while let Some((request, tenant)) = merge.next()? {
            batch.push(request);
            tenants.push(tenant);
            if batch.len() == BATCH_REQUESTS {
                pass_on(&batch, &tenants)?;
                batch.clear();
                tenants.clear();
            }
        }
        if batch.is_empty() { Ok(()) } else { pass_on(&batch, &tenants) }
    }
}

struct Lane<'a> {
    job: Job<'a>,
    tenant: u16,
    /// When the job starts, after its phase does. The time of `next` counts from then.
    start_ns: u64,
    next: Request,
    /// How many requests in a row have had the time of `next`.
    at_once: u64,
}

/// A job whose time is up.
struct Exhausted;

impl Requests for Exhausted {
    fn next(&mut self, _: u64) -> Result<Option<Request>, Error> {
        Ok(None)
    }
}

/// The jobs of one phase after another, by time, and in turn where times are equal.
struct Merge<'a> {
    lanes: Vec<Lane<'a>>,
    names: Vec<String>,
    earliest: BinaryHeap<Reverse<(u64, u64, usize)>>,
    started: usize,
    phase_start_ns: u64,
    now_ns: u64,
}

impl<'a> Merge<'a> {
    fn new(workload: &'a Workload, draw: Draw) -> Result<Self, Error> {
        let (mut lanes, mut names) = (Vec::new(), Vec::new());
        for (tenant, own) in (0..).zip(workload.tenants(draw)?) {
            names.push(own.name);
            lanes.extend(own.jobs.into_iter().map(|job| Lane {
                job,
                tenant,
                start_ns: 0,
                next: Request::default(),
                at_once: 0,
            }));
        }
        lanes.sort_by_key(|lane| lane.job.schedule.phase);
        Ok(Self {
            lanes,
            names,
            earliest: BinaryHeap::new(),
            started: 0,
            phase_start_ns: 0,
            now_ns: 0,
        })
    }

    fn next(&mut self) -> Result<Option<(Request, u16)>, Error> {
        while self.earliest.is_empty()
            && let Some(phase) = self.lanes.get(self.started).map(|lane| lane.job.schedule.phase)
        {
            self.phase_start_ns = self.now_ns;
            while self.lanes.get(self.started).is_some_and(|it| it.job.schedule.phase == phase) {
                let lane = &mut self.lanes[self.started];
                lane.start_ns = lane.job.schedule.delay_ns.saturating_sub(self.now_ns);
                self.refill(self.started)?;
                self.started += 1;
            }
        }
        let Some(Reverse((due_ns, _, index))) = self.earliest.pop() else { return Ok(None) };
        let Lane { next, tenant, .. } = self.lanes[index];
        self.now_ns = self.phase_start_ns.saturating_add(due_ns);
        self.refill(index)?;
        Ok(Some((Request { arrival_ns: self.now_ns, ..next }, tenant)))
    }

    fn refill(&mut self, index: usize) -> Result<(), Error> {
        let lane = &mut self.lanes[index];
        let (schedule, now_ns) = (lane.job.schedule, lane.next.arrival_ns);
        let Some(request) = lane.job.next_request(now_ns)? else {
            self.end(index);
            return Ok(());
        };
        let arrival_ns = request.arrival_ns.max(now_ns);
        lane.at_once = if arrival_ns == now_ns { lane.at_once + 1 } else { 0 };
        if schedule.needs_duration() || schedule.is_endless && lane.at_once > MAX_REQUESTS_AT_ONCE {
            let name = &self.names[usize::from(lane.tenant)];
            let problem =
                format!("tenant {name} runs for a time, so only a run can count its requests");
            let error = Diagnostic::new("endless-workload", problem);
            return Err(error
                .suggest("take the first of each job with {}", [Setting::to("limit", 100_000)])
                .into());
        }
        if schedule.runtime_ns.is_none_or(|runtime_ns| arrival_ns < schedule.ramp_ns + runtime_ns) {
            lane.next = Request { arrival_ns, ..request };
            self.earliest.push(Reverse((lane.start_ns + arrival_ns, lane.at_once, index)));
        } else if std::mem::take(&mut lane.job.schedule.ends_with_flush) {
            lane.next = Request::flush(now_ns);
            lane.job.requests = Box::new(Exhausted);
            self.earliest.push(Reverse((lane.start_ns + now_ns, lane.at_once, index)));
        } else {
            self.end(index);
        }
        Ok(())
    }

    fn end(&mut self, index: usize) {
        let ends_with_others = |index: usize| self.lanes[index].job.schedule.ends_with_others;
        if ends_with_others(index) {
            self.earliest.retain(|&Reverse((.., other))| !ends_with_others(other));
        }
    }
}
