//! One job, as it submits requests to its queue.

use std::collections::VecDeque;

use flashlane_base::{Error, NEVER};
use flashlane_workload::{Job, Op, Pacing, Request};

use crate::metrics::Offer;

pub struct SubmissionQueue<'a> {
    pub job: Job<'a>,
    /// Its tenant's index among those that are running, and the number that the drive is told.
    pub tenant: u16,
    tenant_number: u16,
    /// The requests that a saturated job keeps outstanding. `None` for a timed job.
    pub depth: Option<u32>,
    /// Whether the job was timed, and now submits as fast as it can.
    ignores_times: bool,
    /// The requests that wait to be fetched, with their times of submission. Only the first two of a
    /// timed job's backlog are here, so that the rest takes no memory.
    waiting: VecDeque<Request>,
    /// Taken from the job, and not yet due.
    upcoming: Option<Request>,
    /// Submitted, and not yet completed.
    outstanding: u32,
    /// Whether the queue has been full, and is not yet down to the depth at which the job refills it.
    is_draining: bool,
    pub start_ns: u64,
    stop_ns: u64,
    /// What completes before this is part of the ramp.
    pub counts_from_ns: u64,
    is_closed: bool,
    /// Whether its time is up, and its closing flush waits for the other requests.
    owes_flush: bool,
    submitted: Offer,
}

/// What came of asking a job for a request.
pub enum Submission {
    Made,
    /// Ask again at this time.
    Due(u64),
    /// Ask again when one of its requests has been fetched or has completed.
    Blocked,
    /// The job has submitted its last request. Reported once.
    Closed,
}

impl<'a> SubmissionQueue<'a> {
    /// With `saturates`, a timed job keeps all `slots` full instead.
    pub fn new(job: Job<'a>, tenant: u16, tenant_number: u16, slots: u32, saturates: bool) -> Self {
        let depth = match job.schedule.pacing {
            Pacing::Timed => saturates.then_some(slots),
            Pacing::Saturated { queue_depth } => Some(queue_depth.unwrap_or(slots)),
        };
        SubmissionQueue {
            ignores_times: saturates && job.schedule.pacing == Pacing::Timed,
            job,
            tenant,
            tenant_number,
            depth,
            waiting: VecDeque::new(),
            upcoming: None,
            outstanding: 0,
            is_draining: false,
            start_ns: 0,
            stop_ns: NEVER,
            counts_from_ns: 0,
            is_closed: false,
            owes_flush: false,
            submitted: Offer::default(),
        }
    }

    pub fn start(&mut self, now_ns: u64) {
        let schedule = self.job.schedule;
        self.start_ns = now_ns.max(schedule.delay_ns);
        let ramp_end_ns = self.start_ns.saturating_add(schedule.ramp_ns);
        self.stop_ns = ramp_end_ns.saturating_add(schedule.runtime_ns.unwrap_or(NEVER));
        self.counts_from_ns = ramp_end_ns.saturating_add((schedule.ramp_ns > 0).into());
    }

    /// The job submits nothing from now on.
    pub fn stop(&mut self, now_ns: u64) {
        (self.start_ns, self.stop_ns) = (self.start_ns.min(now_ns), now_ns);
        self.job.schedule.ends_with_others = false;
    }

    #[inline(always)]
    pub fn submit(&mut self, now_ns: u64) -> Result<Submission, Error> {
        let is_full = self.depth.map_or(self.waiting.len() >= 2, |it| self.outstanding >= it);
        let is_high = |depth| (is_full || self.is_draining) && self.outstanding > depth;
        self.is_draining = self.job.schedule.refill_depth.is_some_and(is_high);
        let waits = || self.outstanding > 0 && !self.is_asleep() && self.job.waits_for_all();
        if is_full || self.is_closed || self.is_draining || waits() {
            return Ok(if self.owes_flush { self.close(now_ns) } else { Submission::Blocked });
        }
        let next = match self.upcoming.take() {
            None => self.job.next_request(now_ns - self.start_ns)?,
            upcoming => upcoming,
        };
        if let Some(request) = next {
            let own_ns = if self.ignores_times { 0 } else { request.arrival_ns };
            let due_ns = self.start_ns.saturating_add(own_ns).min(self.stop_ns);
            if due_ns > now_ns {
                self.upcoming = next;
                return Ok(Submission::Due(due_ns));
            }
            let arrival_ns = if self.depth.is_some() { now_ns } else { due_ns };
            if arrival_ns < self.stop_ns {
                self.waiting.push_back(Request { arrival_ns, ..request });
                self.outstanding += 1;
                self.submitted =
                    Offer { requests: self.submitted.requests + 1, last_ns: arrival_ns };
                return Ok(Submission::Made);
            }
        }
        self.is_closed = true;
        self.owes_flush = next.is_some() && self.job.schedule.ends_with_flush;
        Ok(if self.owes_flush { self.close(now_ns) } else { Submission::Closed })
    }

    #[cold]
    fn close(&mut self, now_ns: u64) -> Submission {
        if self.outstanding > 0 {
            return Submission::Blocked;
        }
        self.waiting.push_back(Request::flush(now_ns));
        (self.outstanding, self.owes_flush) = (1, false);
        Submission::Made
    }

    /// What a timed job has offered before a time, its backlog included. It cannot go on afterwards.
    pub fn offer(&mut self, end_ns: u64) -> Result<Offer, Error> {
        if self.is_closed || self.waiting.is_empty() {
            return Ok(self.submitted);
        }
        let (start_ns, end_ns) = (self.start_ns, end_ns.min(self.stop_ns));
        let rest = std::iter::from_fn(|| self.job.next_request(end_ns - start_ns).transpose());
        let backlog = self.upcoming.take().map(Ok).into_iter().chain(rest);
        let due =
            |it: Request| Request { arrival_ns: start_ns.saturating_add(it.arrival_ns), ..it };
        self.submitted.and_untaken(backlog.map(|it| it.map(due)), end_ns)
    }

    /// Whether it has said when its next request is due, and waits for that time.
    #[inline]
    pub fn is_asleep(&self) -> bool {
        self.upcoming.is_some()
    }

    /// The op of the request that would be fetched next.
    #[inline]
    pub fn next_op(&self) -> Op {
        self.waiting[0].op
    }

    #[inline]
    pub fn fetch(&mut self) -> Request {
        let request = self.waiting.pop_front().expect("the arbiter chooses a queue with a request");
        Request { tenant: self.tenant_number, ..request }
    }

    #[inline]
    pub fn complete(&mut self) {
        self.outstanding -= 1;
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.is_closed && self.outstanding == 0 && !self.owes_flush
    }

    /// Its requests that have been fetched, and not yet completed.
    #[inline]
    pub fn in_drive(&self) -> u32 {
        self.outstanding - self.waiting.len() as u32
    }

    /// When the oldest request that the drive has not fetched was submitted.
    pub fn oldest_waiting_ns(&self) -> Option<u64> {
        self.waiting.front().map(|it| it.arrival_ns)
    }
}
