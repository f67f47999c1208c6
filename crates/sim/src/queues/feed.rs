//! A host with a submission queue for each job, from which the drive fetches by arbitration.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use flashlane_base::{Diagnostic, Error, NEVER, Setting};
use flashlane_device::Device;
use flashlane_host::{AddressSpace, Arbiter, Completion, Room, Status, Wake};
use flashlane_workload::{Op, Tenant, Workload};

use super::owners::Owners;
use super::statistics::TenantStatistics;
use super::submission::{Submission, SubmissionQueue};
use crate::driver::Initiator;
use crate::memory::most_requests;
use crate::metrics::Offer;
use crate::options::{Mode, RunOptions};

/// Endless jobs that are served this often in one instant, besides what fills the buffer, will
/// never let the clock move.
const MAX_REQUESTS_AT_ONCE: u64 = 1 << 20;

pub struct Queues<'a> {
    pub names: Vec<String>,
    pub statistics: TenantStatistics,
    /// Nothing is fetched from this time on.
    pub closes_ns: u64,
    /// The numbers of requests that are to be left out of the log.
    pub completed_in_ramp: Vec<u64>,
    /// Whether arrivals outrun the drive is judged from this time on.
    round_start_ns: u64,
    queues: Vec<SubmissionQueue<'a>>,
    arbiter: Arbiter,
    /// With unequal weights, requests wait for the controller in their queues, where weights count.
    awaits_controller: bool,
    /// When each sleeping job next submits.
    alarms: BinaryHeap<Reverse<(u64, u32)>>,
    /// The jobs of this phase, and how many of them have not ended.
    in_phase: Vec<u32>,
    running: usize,
    /// The last instant at which an endless job's request completed, and how many did.
    at_once: (u64, u64),
    max_at_once: u64,
    addresses: AddressSpace,
}

impl<'a> Queues<'a> {
    /// In saturated mode, timed jobs ignore their times.
    pub fn new(
        tenants: Vec<Tenant<'a>>,
        device: &Device,
        workload: &Workload,
        options: &RunOptions,
    ) -> Result<Self, Error> {
        let (saturates, requests) =
            (options.mode == Mode::Saturated, most_requests(device, Some(workload), options));
        let (host, addresses) = (&device.host, device.addresses());
        let ranges: Vec<Range<u64>> = tenants.iter().map(|it| it.range.clone()).collect();
        let owners = (ranges.len() > 1).then(|| Owners::new(&ranges, &addresses, requests));
        let weights = tenants.iter().flat_map(|it| it.jobs.iter().map(|_| it.qos.weight));
        let arbiter = Arbiter::new(host, weights);
        let slots = host.slots();
        let (mut names, mut queues) = (Vec::new(), Vec::new());
        for (index, Tenant { name, number, jobs, .. }) in (0..).zip(tenants) {
            names.push(name);
            queues.extend(
                jobs.into_iter()
                    .map(|it| SubmissionQueue::new(it, index, number, slots, saturates)),
            );
        }
        let mut statistics =
            TenantStatistics::new(names.len(), owners.transpose()?, addresses.user_pages());
        for queue in &queues {
            statistics.counters[usize::from(queue.tenant)].depth += queue.depth.unwrap_or(0);
        }
        Ok(Queues {
            statistics,
            names,
            queues,
            awaits_controller: arbiter.is_uneven(),
            arbiter,
            alarms: BinaryHeap::new(),
            in_phase: Vec::new(),
            running: 0,
            at_once: (0, 0),
            max_at_once: MAX_REQUESTS_AT_ONCE + 4 * device.buffer_pages(),
            addresses,
            closes_ns: NEVER,
            completed_in_ramp: Vec::new(),
            round_start_ns: 0,
        })
    }

    /// Goes on with these fresh jobs in place of its own, which have ended. The counts are kept.
    pub fn next_round(&mut self, fresh: Queues<'a>, now_ns: u64) {
        (self.queues, self.arbiter, self.round_start_ns) = (fresh.queues, fresh.arbiter, now_ns);
        for counted in &mut self.statistics.counters {
            (counted.arrivals, counted.last_arrival) = Default::default();
        }
    }

    /// The phases that have a job, in order.
    pub fn phases(&self) -> Vec<u32> {
        let mut phases: Vec<_> = self.queues.iter().map(|it| it.job.schedule.phase).collect();
        phases.sort_unstable();
        phases.dedup();
        phases
    }

    /// Starts a phase's jobs, and returns the time until one has begun and all ramps have ended.
    pub fn start_phase(&mut self, phase: u32, now_ns: u64) -> u64 {
        let (mut first_ns, mut ramps_end_ns) = (NEVER, now_ns);
        for (number, queue) in (0..).zip(&mut self.queues) {
            if queue.job.schedule.phase == phase {
                queue.start(now_ns);
                let counts_from_ns = queue.start_ns.saturating_add(queue.job.schedule.ramp_ns);
                self.statistics.job_counts_from(queue.tenant, counts_from_ns);
                self.alarms.push(Reverse((queue.start_ns, number)));
                self.in_phase.push(number);
                first_ns = first_ns.min(queue.start_ns);
                if queue.job.schedule.ramp_ns > 0 {
                    ramps_end_ns = ramps_end_ns.max(counts_from_ns);
                }
            }
        }
        self.running = self.in_phase.len();
        ramps_end_ns.max(first_ns) - now_ns
    }

    /// Whether some job of this phase has yet to end.
    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// Ends the phase, and with it any job that still runs.
    pub fn end_phase(&mut self, now_ns: u64) {
        for number in self.in_phase.drain(..) {
            let queue = &self.queues[number as usize];
            if !queue.has_ended() {
                self.statistics.job_ended(queue.tenant, now_ns);
            }
            if let (None, Some(arrival_ns)) = (queue.depth, queue.oldest_waiting_ns()) {
                let lag_ns =
                    &mut self.statistics.counters[usize::from(queue.tenant)].last_arrival.lag_ns;
                *lag_ns = (now_ns - arrival_ns).max(*lag_ns);
            }
        }
        self.statistics.end_phase();
    }

    /// What the timed jobs have offered by the end of the run, if there are any.
    pub fn offer(&mut self, end_ns: u64) -> Result<Option<Offer>, Error> {
        let mut sum = None;
        for queue in self.queues.iter_mut().filter(|it| it.depth.is_none()) {
            let Offer { requests, last_ns } = queue.offer(end_ns)?;
            if requests > 0 {
                let sum = sum.get_or_insert(Offer::default());
                (sum.requests, sum.last_ns) = (sum.requests + requests, sum.last_ns.max(last_ns));
            }
        }
        Ok(sum)
    }

    pub fn tenants_by_queue(&self) -> Vec<u16> {
        self.queues.iter().map(|queue| queue.tenant).collect()
    }

    /// Charges the programs so far to the tenants, and has the drive list those to come.
    pub fn charge_programs(&mut self, device: &mut impl flashlane_host::Device) {
        if self.statistics.owners.is_some() {
            self.statistics.programmed(device.programmed());
        }
    }

    /// Lets a job submit all that it can now.
    #[inline(always)]
    fn submit_from(&mut self, number: u32, now_ns: u64) -> Result<(), Error> {
        let queue = &mut self.queues[number as usize];
        loop {
            match queue.submit(now_ns)? {
                Submission::Made => self.arbiter.submitted(number),
                Submission::Due(due_ns) => {
                    self.alarms.push(Reverse((due_ns, number)));
                    return Ok(());
                }
                Submission::Closed if queue.has_ended() => return self.end_job(number, now_ns),
                Submission::Closed | Submission::Blocked => return Ok(()),
            }
        }
    }

    #[cold]
    fn end_job(&mut self, number: u32, now_ns: u64) -> Result<(), Error> {
        let queue = &self.queues[number as usize];
        self.running -= 1;
        self.statistics.job_ended(queue.tenant, now_ns);
        if queue.job.schedule.ends_with_others {
            let is_tied = |number: u32| self.queues[number as usize].job.schedule.ends_with_others;
            let tied: Vec<_> = self.in_phase.iter().copied().filter(|&it| is_tied(it)).collect();
            self.alarms.retain(|&Reverse((_, other))| !is_tied(other));
            tied.iter().for_each(|&other| self.queues[other as usize].stop(now_ns));
            tied.into_iter().try_for_each(|other| self.submit_from(other, now_ns))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch(
        &mut self,
        number: u32,
        device: &mut impl flashlane_host::Device,
        now_ns: u64,
    ) -> Result<(), Error> {
        let queue = &mut self.queues[number as usize];
        let (request, tenant) = (queue.fetch(), queue.tenant);
        if queue.depth.is_none() {
            let counted = &mut self.statistics.counters[usize::from(tenant)];
            counted.arrivals += 1;
            let lag_ns = now_ns - request.arrival_ns;
            counted.last_arrival.note(
                request.arrival_ns - self.round_start_ns,
                lag_ns,
                queue.in_drive(),
            );
            if !queue.is_asleep() {
                self.submit_from(number, now_ns)?;
            }
        }
        if matches!(request.op, Op::Write | Op::Append) && self.statistics.owners.is_some() {
            // Earlier programs are charged before this write changes the page's owner.
            self.charge_programs(device);
            if let Some(owners) = &mut self.statistics.owners {
                owners.note_write(&request, tenant, &self.addresses);
            }
        }
        device.submit(&request, number);
        Ok(())
    }
}

impl Initiator for Queues<'_> {
    #[inline(always)]
    fn submit(&mut self, device: &mut impl flashlane_host::Device) -> Result<Option<Wake>, Error> {
        let now_ns = device.now_ns();
        if now_ns >= self.closes_ns {
            return Ok(None);
        }
        while let Some(&Reverse((due_ns, number))) = self.alarms.peek()
            && due_ns <= now_ns
        {
            self.alarms.pop();
            self.submit_from(number, now_ns)?;
        }
        while device.has_slot()
            && !device.has_completion()
            && let Some(number) = self.arbiter.fetch(|number| match self.awaits_controller {
                true => room_in_controller(device, self.queues[number as usize].next_op()),
                false => Room::Contended,
            })
        {
            self.fetch(number, device, now_ns)?;
        }
        let mut alarm_ns = self.alarms.peek().map_or(NEVER, |Reverse((due_ns, _))| *due_ns);
        if self.awaits_controller {
            let rooms_ns = Op::ALL.map(|op| device.fetches_from_ns(op)).into_iter();
            alarm_ns = rooms_ns.filter(|&room_ns| room_ns > now_ns).fold(alarm_ns, u64::min);
        }
        Ok(self.is_running().then_some(Wake::ByCompletion(alarm_ns)))
    }

    #[inline]
    fn complete(&mut self, completion: Completion) -> Result<(), Error> {
        let now_ns = completion.arrival_ns + completion.latency_ns;
        let queue = &mut self.queues[completion.queue as usize];
        let (tenant, counts) = (queue.tenant, now_ns >= queue.counts_from_ns);
        if let Status::Rejected(why) = completion.status {
            return Err(why.about(format!("tenant {}", self.names[usize::from(tenant)])).into());
        }
        self.completed_in_ramp.extend((!counts).then_some(completion.number));
        queue.complete();
        self.arbiter.completed(completion.queue);
        self.statistics.completed(tenant, &completion, counts);
        if queue.job.schedule.is_endless {
            let earlier = if self.at_once.0 == now_ns { self.at_once.1 } else { 0 };
            self.at_once = (now_ns, earlier + 1);
            if earlier > self.max_at_once {
                return Err(takes_no_time(&self.names[usize::from(tenant)], completion.op));
            }
        }
        if queue.has_ended() {
            self.end_job(completion.queue, now_ns)?;
        } else if !queue.is_asleep() {
            self.submit_from(completion.queue, now_ns)?;
        }
        Ok(())
    }
}

fn room_in_controller(device: &impl flashlane_host::Device, op: Op) -> Room {
    let is_full = |op| device.fetches_from_ns(op) > device.now_ns();
    if is_full(op) {
        Room::None
    } else if device.fetches_from_ns(op) < device.now_ns()
        && (is_full(Op::Read) || is_full(Op::Write))
    {
        Room::Spare
    } else {
        Room::Contended
    }
}

#[cold]
fn takes_no_time(tenant: &str, op: Op) -> Error {
    let problem = format!("its {}s take no simulated time, so no time can end it", op.name());
    let error = Diagnostic::new("takes-no-time", problem).about(format!("tenant {tenant}"));
    match op {
        Op::Read => error.suggest(
            "Give it data to read with {}, or set {}",
            [Setting::to("initial.state", "full"), Setting::named("controller.read_latency")],
        ),
        _ => error.suggest("Set {}", [Setting::named("controller.write_latency")]),
    }
    .into()
}
