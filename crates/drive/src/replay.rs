//! Feeds a workload to a drive, in time or as fast as slots come free.

use flashlane_workload::{Draw, Op, Request, Workload};

use crate::drive::{Drive, MAX_TIME_NS};
use crate::error::Fault;
use crate::events::NEVER;
use crate::ftl::Ftl;
use crate::metrics::Period;
use crate::run::report;
use crate::store::Lead;
use crate::{Mode, Observer, Phase, RequestRecord, RunError};

/// The map entries of this many coming requests are fetched together, so that their waits overlap.
const LOOKAHEAD: usize = 16;
/// The observer hears from a run after about this many events and pages: some milliseconds.
const WORK_PER_REPORT: i64 = 1 << 16;

/// Sums since the first request.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Totals {
    pub requests: u64,
    pub latency_ns: u128,
    pub read_pages: u64,
    pub written_pages: u64,
    pub written_bytes: u64,
    pub programs: u64,
    /// Merges too.
    pub collections: u64,
}

pub(crate) struct Replayer<'a, F: ?Sized> {
    pub drive: Drive<F>,
    pub workload: &'a Workload,
    pub draw: Draw,
    pub mode: Mode,
    pub observer: &'a mut dyn Observer,
    /// What to tell the observer; without it, the requests admitted.
    pub progress: Option<(Phase, u64, Option<u64>)>,
    pub admitted: u64,
    /// The last request's arrival, and how long it waited for a slot.
    pub last_arrival_ns: u64,
    pub lag_ns: u64,
    earlier_periods: Totals,
    work_left: i64,
    records: Vec<RequestRecord>,
}

impl<'a, F: Ftl + ?Sized> Replayer<'a, F> {
    pub fn new(
        drive: Drive<F>,
        workload: &'a Workload,
        draw: Draw,
        mode: Mode,
        observer: &'a mut dyn Observer,
    ) -> Self {
        Replayer {
            drive,
            workload,
            draw,
            mode,
            observer,
            progress: None,
            admitted: 0,
            last_arrival_ns: 0,
            lag_ns: 0,
            earlier_periods: Totals::default(),
            work_left: WORK_PER_REPORT,
            records: Vec::new(),
        }
    }

    pub fn is_worn_out(&self) -> bool {
        self.drive.below.ftl.is_worn_out()
    }

    /// Admits one round of the workload, whose first request arrives at `start_ns`, and calls `sample`
    /// after every `stride` requests. It stops early if the drive wears out.
    #[inline(never)]
    pub fn play(
        &mut self,
        round: u32,
        start_ns: u64,
        stride: u64,
        sample: &mut dyn FnMut(&mut Self),
    ) -> Result<(), RunError> {
        let workload = self.workload;
        let mut replay = workload.replay(Draw { round, ..self.draw });
        let mut until_sample = stride;
        while let Some(batch) = replay.next_batch()? {
            for (index, request) in batch.iter().enumerate() {
                if index % LOOKAHEAD == 0 {
                    self.prefetch(&batch[index..]);
                }
                if !self.admit(request, start_ns)? {
                    return Ok(());
                }
                until_sample -= 1;
                if until_sample == 0 {
                    until_sample = stride;
                    sample(self);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn prefetch(&self, coming: &[Request]) {
        let Drive { host, below, .. } = &self.drive;
        for (group, lead) in coming.chunks(LOOKAHEAD).skip(1).zip([Lead::Near, Lead::Far]) {
            group.iter().for_each(|it| below.ftl.prefetch(host.addresses.first_page(it), lead));
        }
    }

    #[inline(always)]
    fn admit(&mut self, request: &Request, start_ns: u64) -> Result<bool, RunError> {
        let timed = self.mode == Mode::Timed;
        let mut arrival_ns = if timed { start_ns.saturating_add(request.arrival_ns) } else { 0 };
        while !self.drive.can_admit(arrival_ns) {
            if !self.step(arrival_ns)? {
                return Ok(false);
            }
        }
        if !timed {
            arrival_ns = self.drive.now_ns();
        }
        (self.last_arrival_ns, self.lag_ns) = (arrival_ns, self.drive.now_ns() - arrival_ns);
        self.drive.admit(&Request { arrival_ns, ..*request })?;
        self.admitted += 1;
        self.count_work(1 + i64::from(request.size_bytes >> 12))?;
        Ok(true)
    }

    /// One step of a drive that has requests to serve; false once it has worn out.
    #[inline(always)]
    fn step(&mut self, arrival_ns: u64) -> Result<bool, RunError> {
        let stepped = self.drive.step(arrival_ns)?;
        self.count_work(1)?;
        match self.is_worn_out() {
            false if !stepped => Err(self.stalled(arrival_ns)),
            worn_out => Ok(!worn_out),
        }
    }

    #[cold]
    fn stalled(&self, arrival_ns: u64) -> RunError {
        let is_late = |time_ns| (MAX_TIME_NS..NEVER).contains(&time_ns);
        let outstanding = self.drive.host.outstanding();
        if outstanding == 0
            || is_late(arrival_ns)
            || is_late(self.drive.below.scheduler.events.next_ns())
        {
            let remedy = "check the trace's time unit, or use --speed or --mode saturated";
            return RunError::Input(format!("simulated time would pass 292 years: {remedy}"));
        }
        Fault::new(format!("the drive fell silent with {outstanding} requests unserved")).into()
    }

    #[inline(always)]
    fn count_work(&mut self, work: i64) -> Result<(), RunError> {
        self.work_left -= work;
        if self.work_left < 0 { self.report(false) } else { Ok(()) }
    }

    /// Hands the observer the finished requests and the progress; `last` passes over unfinished ones.
    #[cold]
    pub fn report(&mut self, last: bool) -> Result<(), RunError> {
        self.work_left = WORK_PER_REPORT;
        if let Some(log) = &mut self.drive.host.log {
            self.records.clear();
            log.drain_into(&mut self.records, last);
            if !self.records.is_empty() {
                self.observer.requests(&self.records).map_err(RunError::Failed)?;
            }
        }
        let admitted = (Phase::Simulating, self.admitted, Some(self.workload.request_count()));
        let (phase, done, total) = self.progress.unwrap_or(admitted);
        report(self.observer, phase, done, total)
    }

    /// Serves the requests that have entered, which ends the period; then lets collection finish.
    pub fn drain(&mut self) -> Result<Period, RunError> {
        while self.drive.host.outstanding() > 0 && !self.is_worn_out() && self.step(NEVER)? {}
        let end = self.drive.mark();
        self.drive.below.scheduler.host_is_idle = false;
        while !self.is_worn_out() && self.drive.step(NEVER)? {
            self.count_work(1)?;
        }
        if self.drive.below.scheduler.has_work() && !self.is_worn_out() {
            return Err(Fault::new("the drive fell silent with flash work undone").into());
        }
        self.end_period_at(end)
    }

    /// Ends the period now, with requests in flight.
    pub fn end_period(&mut self) -> Result<Period, RunError> {
        self.end_period_at(self.drive.mark())
    }

    fn end_period_at(&mut self, end: (u64, flashlane_nand::BusyTime)) -> Result<Period, RunError> {
        self.earlier_periods = self.totals();
        let period = self.drive.take_period(end);
        if period.programs() != period.scheduler.programs.iter().sum::<u64>() {
            return Err(Fault::new("the flash counted other programs than were sent to it").into());
        }
        Ok(period)
    }

    pub fn totals(&mut self) -> Totals {
        let (earlier, host) = (self.earlier_periods, &self.drive.host.counters);
        let ftl = self.drive.below.ftl.counters();
        Totals {
            requests: host.by_op.iter().fold(earlier.requests, |sum, it| sum + it.latency.count()),
            latency_ns: host
                .by_op
                .iter()
                .fold(earlier.latency_ns, |sum, it| sum + it.latency.sum_ns),
            read_pages: earlier.read_pages + host.of(Op::Read).pages,
            written_pages: earlier.written_pages + host.of(Op::Write).pages,
            written_bytes: earlier.written_bytes + host.of(Op::Write).bytes,
            programs: earlier.programs
                + self.drive.below.scheduler.counters.programs.iter().sum::<u64>(),
            collections: earlier.collections + ftl.collections + ftl.merges.total(),
        }
    }
}
