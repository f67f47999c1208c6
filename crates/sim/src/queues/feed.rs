//! The loop that passes requests from the submission queues to a drive.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use flashlane_base::{Diagnostic, Error, NEVER, Setting};
use flashlane_device::Device;
use flashlane_flash::FlashPort;
use flashlane_ftl::Mounted;
use flashlane_host::{Arbiter, Completion, Room};
use flashlane_workload::{Op, Tenant};

use super::ledger::Ledger;
use super::owners::Owners;
use super::submission::{Submission, SubmissionQueue};
use crate::drive::{Drive, Halt};
use crate::metrics::Offer;
use crate::probes::RequestLog;

/// Endless jobs that are served this often in one instant, besides what fills the buffer, will
/// never let the clock move.
const MAX_REQUESTS_AT_ONCE: u64 = 1 << 20;

pub struct Queues<'a> {
    pub names: Vec<String>,
    pub ledger: Ledger,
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
    completions: Vec<Completion>,
}

impl<'a> Queues<'a> {
    /// With `saturates`, timed jobs ignore their times. The run serves at most so many `requests`.
    pub fn new(
        tenants: Vec<Tenant<'a>>,
        device: &Device,
        saturates: bool,
        requests: u64,
    ) -> Result<Self, Error> {
        let (host, addresses) = (&device.host, device.addresses());
        let ranges: Vec<Range<u64>> = tenants.iter().map(|it| it.range.clone()).collect();
        let owners = (ranges.len() > 1).then(|| Owners::new(&ranges, &addresses, requests));
        let weights = tenants.iter().flat_map(|it| it.jobs.iter().map(|_| it.qos.weight));
        let arbiter = Arbiter::new(host, weights);
        let slots = host.slots();
        let (mut names, mut queues) = (Vec::new(), Vec::new());
        for (number, Tenant { name, jobs, .. }) in (0..).zip(tenants) {
            names.push(name);
            queues.extend(
                jobs.into_iter().map(|it| SubmissionQueue::new(it, number, slots, saturates)),
            );
        }
        let mut ledger = Ledger::new(names.len(), owners.transpose()?, addresses.user_pages());
        for queue in &queues {
            ledger.accounts[usize::from(queue.tenant)].depth += queue.depth.unwrap_or(0);
        }
        Ok(Queues {
            ledger,
            names,
            queues,
            awaits_controller: arbiter.is_uneven(),
            arbiter,
            alarms: BinaryHeap::new(),
            in_phase: Vec::new(),
            running: 0,
            at_once: (0, 0),
            max_at_once: MAX_REQUESTS_AT_ONCE + 4 * device.buffer_pages(),
            completions: Vec::new(),
        })
    }

    /// Those that have a job, in order.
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
                self.ledger.job_counts_from(queue.tenant, counts_from_ns);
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
                self.ledger.job_ended(queue.tenant, now_ns);
            }
            if let (None, Some(arrival_ns)) = (queue.depth, queue.oldest_waiting_ns()) {
                let lag_ns =
                    &mut self.ledger.accounts[usize::from(queue.tenant)].last_arrival.lag_ns;
                *lag_ns = (now_ns - arrival_ns).max(*lag_ns);
            }
        }
        self.ledger.end_phase();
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

    /// Runs until the phase's jobs have ended, or at most to a time. Nothing is fetched at that time.
    #[inline(never)]
    pub fn feed<F: Mounted + ?Sized>(
        &mut self,
        drive: &mut Drive<F>,
        until_ns: u64,
    ) -> Result<Halt, Error> {
        self.charge_programs(drive);
        loop {
            let now_ns = drive.below.flash.now_ns();
            self.take_completions(drive, now_ns)?;
            if now_ns >= until_ns {
                return Ok(Halt::Done);
            }
            while let Some(&Reverse((due_ns, number))) = self.alarms.peek()
                && due_ns <= now_ns
            {
                self.alarms.pop();
                self.submit(number, now_ns)?;
            }
            while drive.host.has_slot()
                && let Some(number) = self.arbiter.fetch(|it| match self.awaits_controller {
                    true => {
                        drive.host.room_in_controller(self.queues[it as usize].next_op(), now_ns)
                    }
                    false => Room::Contended,
                })
            {
                let pauses = self.fetch(number, drive, now_ns)?;
                self.take_completions(drive, now_ns)?;
                if pauses {
                    return Ok(Halt::Paused);
                }
            }
            if self.running == 0 {
                return Ok(Halt::Done);
            }
            let mut alarm_ns = self.alarms.peek().map_or(NEVER, |it| it.0.0);
            if self.awaits_controller {
                let rooms_ns = Op::ALL.map(|op| drive.host.fetches_from_ns(op)).into_iter();
                alarm_ns = rooms_ns.filter(|&it| it > now_ns).fold(alarm_ns, u64::min);
            }
            if let Some(halt) = drive.next_instant(alarm_ns.min(until_ns))? {
                let now_ns = drive.below.flash.now_ns();
                return self.take_completions(drive, now_ns).map(|()| halt);
            }
        }
    }

    /// Puts the programs so far down to the tenants, and has the FTL list those to come.
    pub fn charge_programs<F: Mounted + ?Sized>(&mut self, drive: &mut Drive<F>) {
        if self.ledger.owners.is_some() {
            self.ledger.programmed(drive.below.ftl.counters().programmed.get_or_insert_default());
        }
    }

    /// Lets a job submit all that it can now.
    #[inline(always)]
    fn submit(&mut self, number: u32, now_ns: u64) -> Result<(), Error> {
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
        self.ledger.job_ended(queue.tenant, now_ns);
        if queue.job.schedule.ends_with_others {
            let is_tied = |number: u32| self.queues[number as usize].job.schedule.ends_with_others;
            let tied: Vec<_> = self.in_phase.iter().copied().filter(|&it| is_tied(it)).collect();
            self.alarms.retain(|&Reverse((_, other))| !is_tied(other));
            tied.iter().for_each(|&other| self.queues[other as usize].stop(now_ns));
            tied.into_iter().try_for_each(|other| self.submit(other, now_ns))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch<F: Mounted + ?Sized>(
        &mut self,
        number: u32,
        drive: &mut Drive<F>,
        now_ns: u64,
    ) -> Result<bool, Error> {
        let queue = &mut self.queues[number as usize];
        let (request, tenant) = (queue.fetch(), queue.tenant);
        if queue.depth.is_none() {
            let account = &mut self.ledger.accounts[usize::from(tenant)];
            account.arrivals += 1;
            let lag_ns = now_ns - request.arrival_ns;
            account.last_arrival.note(request.arrival_ns, lag_ns, queue.in_drive());
            if !queue.is_asleep() {
                self.submit(number, now_ns)?;
            }
        }
        if matches!(request.op, Op::Write | Op::Append) && self.ledger.owners.is_some() {
            // Before the page changes hands.
            self.charge_programs(drive);
            if let Some(owners) = &mut self.ledger.owners {
                owners.note_write(&request, tenant, drive.host.addresses());
            }
        }
        if let Some(log) = drive.below.flash.probes().find::<RequestLog>() {
            log.next_tenant = tenant;
        }
        let blame =
            |why: Diagnostic| why.about(format!("tenant {}", self.names[usize::from(tenant)]));
        drive.admit(&request, number).map_err(|error| error.reworded(blame))
    }

    #[inline(always)]
    fn take_completions<F: Mounted + ?Sized>(
        &mut self,
        drive: &mut Drive<F>,
        now_ns: u64,
    ) -> Result<(), Error> {
        let Some(fresh) = drive.host.completions.as_mut().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let mut completions = std::mem::replace(fresh, std::mem::take(&mut self.completions));
        for completion in completions.drain(..) {
            if !self.complete(&completion, now_ns)?
                && let Some(log) = drive.below.flash.probes().find::<RequestLog>()
            {
                log.leave_out(completion.number);
            }
        }
        self.completions = completions;
        Ok(())
    }

    /// Returns whether the request counts.
    #[inline]
    fn complete(&mut self, completion: &Completion, now_ns: u64) -> Result<bool, Error> {
        let queue = &mut self.queues[completion.queue as usize];
        let (tenant, counts) = (queue.tenant, now_ns >= queue.counts_from_ns);
        queue.complete();
        self.arbiter.completed(completion.queue);
        self.ledger.completed(tenant, completion, counts);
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
            self.submit(completion.queue, now_ns)?;
        }
        Ok(counts)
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
