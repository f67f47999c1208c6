//! A drive that its caller steps: submit, advance to a time, take completions, fork.

use std::borrow::Cow;
use std::collections::VecDeque;

use flashlane_base::{Diagnostic, Error, NEVER, Ppa, Setting};
use flashlane_device::Device;
use flashlane_flash::Probes;
use flashlane_ftl::{BlockUse, GcMode};
use flashlane_host::{Completion, Device as _, Drive, Halt, HostInterface, Wake};
use flashlane_workload::{Request, Workload};
use serde_json::{Map, Value};

use crate::driver::{drive, stalled};
use crate::metrics::{Ageing, BlockSampler, Figures, Period};
use crate::observer::{Observer, Phase, ProgressOnly, report};
use crate::options::RunOptions;
use crate::periods::Mark;
use crate::plugins::{blamed, dead_end};
use crate::probes::RequestLog;
use crate::queues::Queues;
use crate::single_queue::{Batch, SingleQueue, Until};
use crate::stack::{Needs, Storage, prepared};

/// A drive with its host's queue. The methods that take long give an observer their progress and the
/// request log's rows.
#[derive(Clone)]
pub struct Simulation {
    pub(crate) device: Device,
    pub(crate) drive: Storage,
    pub(crate) queue: SingleQueue,
    /// Requests that have been submitted, and have not yet arrived or found a slot.
    submitted: VecDeque<Request>,
    pub(crate) ageing: Option<Ageing>,
    pub(crate) sampler: Option<BlockSampler>,
    is_checked: bool,
    pub(crate) period_start: Mark,
    /// When the last request completed, if the drive has since run only background transactions.
    pub(crate) drained_at: Option<Mark>,
}

impl Simulation {
    /// A drive in its initial state, at time 0. Without a workload, `reads` finds nothing to load.
    pub fn new(
        device: &Device,
        options: &RunOptions,
        workload: Option<&Workload>,
        observer: &mut dyn Observer,
    ) -> Result<Simulation, Error> {
        let has_hints = workload.is_some_and(Workload::has_hints);
        let hinted = if has_hints { device.for_hints()? } else { None };
        let device = hinted.as_ref().unwrap_or(device);
        let needs = Needs::of_run(device, options, workload)?;
        let (drive, ageing) = prepared(device, options, &needs, observer)?;
        Ok(Simulation { ageing, ..Simulation::on(drive, device, options) })
    }

    pub(crate) fn on(drive: Storage, device: &Device, options: &RunOptions) -> Simulation {
        let mut simulation = Simulation {
            device: device.clone(),
            period_start: Mark::at_start(drive.drives().len()),
            drive,
            queue: SingleQueue::new(device.host.slots()),
            submitted: VecDeque::new(),
            ageing: None,
            sampler: None,
            is_checked: options.check,
            drained_at: None,
        };
        simulation.drive.each_reporter(&mut |_, reporter| reporter.on_start());
        if options.look_inside {
            simulation.start_sampling();
        }
        simulation
    }

    /// An independent copy.
    pub fn fork(&self) -> Simulation {
        self.clone()
    }

    /// Queues a request, which arrives at its time or, if that is past, now. Requests enter in the
    /// order of submission. Returns the number that its [`Completion`] will have.
    pub fn submit(&mut self, request: Request) -> u64 {
        self.queue.completions.get_or_insert_default();
        self.submitted
            .push_back(Request { arrival_ns: request.arrival_ns.max(self.now_ns()), ..request });
        self.host().admitted() + self.submitted.len() as u64 - 1
    }

    /// Precedes the first write with a hint. Under `gc.placement = "auto"` the drive is then set up
    /// again to obey hints, which is possible only before it has run.
    pub fn expect_hints(
        &mut self,
        options: &RunOptions,
        workload: Option<&Workload>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let Some(device) = self.device.for_hints()? else { return Ok(()) };
        if self.now_ns() > 0 || self.host().admitted() > 0 {
            let problem = "this drive has already run without streams for hints";
            let settings = ["hints", "separate"].map(|it| Setting::to("gc.placement", it));
            return Err(Diagnostic::new("late-hint", problem)
                .suggest("make it with {}, or with {} to ignore them", settings)
                .into());
        }
        let hinted = Simulation::new(&device, options, workload, observer)?;
        let submitted = std::mem::replace(self, hinted).submitted;
        submitted.into_iter().for_each(|it| _ = self.submit(it));
        Ok(())
    }

    /// Runs to a time. That instant stays open: what is submitted next still arrives in it.
    pub fn advance(&mut self, until_ns: u64, observer: &mut dyn Observer) -> Result<(), Error> {
        if self.device.plugins().next().is_none() || until_ns <= self.now_ns() {
            return self.feed_submitted(Until::Stopped, until_ns, observer);
        }
        // A caller would wait for ever on a drive that a plug-in has stopped. Silence shows that
        // only if it outlasts a dispatch.
        self.feed_submitted(Until::Stopped, until_ns - 1, observer)?;
        let was_silent = self.is_silent();
        self.feed_submitted(Until::Stopped, until_ns, observer)?;
        let is_stuck = was_silent && self.is_silent() && !self.is_worn_out();
        is_stuck.then(|| dead_end(&self.device)).flatten().map_or(Ok(()), Err)
    }

    /// Runs until a request has completed, or at most to a time. With none left to serve, no time passes.
    pub fn advance_to_completion(
        &mut self,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        loop {
            self.feed_submitted(Until::Stopped, self.now_ns(), observer)?;
            let is_at_rest = self.drive.outstanding() == 0 && self.submitted.is_empty();
            let is_over = self.now_ns() >= until_ns || self.is_worn_out();
            if self.has_completions() || is_at_rest || is_over {
                return Ok(());
            }
            let wake_ns = self.next_entry_ns().min(until_ns);
            self.keep_on(observer, |Simulation { drive, .. }| {
                let halt = drive.advance(Wake::ByCompletion(wake_ns), 0);
                drive.synchronize();
                match halt {
                    Halt::Silent => Err(stalled(drive, wake_ns)),
                    halt => Ok(halt),
                }
            })?;
        }
    }

    /// No request completes before this time, and advancing to it makes progress. `NEVER` if nothing is
    /// queued or running.
    pub fn next_event_ns(&self) -> u64 {
        match self.has_completions() {
            _ if self.is_worn_out() => NEVER,
            true => self.now_ns(),
            false => self.next_entry_ns().min(self.drive.next_event_ns().max(self.now_ns() + 1)),
        }
    }

    fn has_completions(&self) -> bool {
        self.queue.completions.as_ref().is_some_and(|it| !it.is_empty())
    }

    /// When the first submitted request enters the drive; `NEVER` while it has to wait for a slot.
    fn next_entry_ns(&self) -> u64 {
        let first = self.submitted.front().filter(|_| self.queue.has_room(&self.drive));
        first.map_or(NEVER, |it| it.arrival_ns.max(self.now_ns()))
    }

    /// Whether the FTL is moving data or erasing to make room.
    pub fn is_collecting(&self) -> bool {
        self.drive.is_collecting()
    }

    pub fn set_gc(&mut self, mode: GcMode) -> Result<(), Error> {
        if self.drive.set_gc(mode) || mode == GcMode::Auto {
            return Ok(());
        }
        let kind = self.device.ftl_kind.name;
        let problem = format!("the FTL `{kind}` has no GC that can be started or deferred");
        let kinds = ["superblock", "page"].map(|it| Setting::to("ftl.kind", it));
        Err(Diagnostic::new("no-gc-control", problem).suggest("use {} or {}", kinds).into())
    }

    /// Whether requests are outstanding and no event is pending.
    fn is_silent(&self) -> bool {
        self.drive.outstanding() > 0 && self.drive.next_event_ns() == NEVER
    }

    /// Serves every request, and then lets GC finish. A drive that wears out stops where it is.
    pub fn drain(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        self.serve_all(observer)?;
        self.settle(NEVER, observer)?;
        if self.is_worn_out() {
            return Ok(());
        }
        if self.device.allocation.strategy.plugin().is_some()
            && self.drive.drives().iter().any(|it| it.flash().has_waiting_writes())
        {
            dead_end(&self.device).map_or(Ok(()), Err)?;
        }
        self.drive.audit()?;
        if self.is_checked {
            self.drive.drives().iter().try_for_each(|it| it.ftl().audit())?;
            self.drive.logs().into_iter().try_for_each(|it| it.ftl().audit())?;
        }
        Ok(())
    }

    /// Serves every request, which ends the period's time.
    pub fn serve_all(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        self.feed_submitted(Until::Entered, NEVER, observer)?;
        self.serve(NEVER, observer)?;
        if self.drained_at.is_none() {
            self.drained_at = Some(self.mark());
        }
        Ok(())
    }

    /// Runs until no request is outstanding, or at most to a time.
    pub(crate) fn serve(
        &mut self,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.expect_requests(until_ns != NEVER);
        let served = self.feed(&mut &[][..], None, Until::Completed, until_ns, observer);
        self.expect_requests(true);
        served
    }

    /// A stack's drives always expect more, as its layer may have parts to send.
    fn expect_requests(&mut self, are_expected: bool) {
        self.drive.as_drive().into_iter().for_each(|drive| drive.expects_requests = are_expected);
    }

    /// Runs until the flash has no transaction left, or at most to a time.
    pub(crate) fn settle(
        &mut self,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.keep_on(observer, |simulation| Ok(simulation.drive.settle(until_ns)))
    }

    /// The submitted requests that have ended since the last call, in order of ending.
    pub fn take_completions(&mut self) -> Vec<Completion> {
        let mut done = self.queue.completions.as_mut().map(std::mem::take).unwrap_or_default();
        // A stack may hear late from some of its drives.
        done.sort_by_key(|it| it.arrival_ns + it.latency_ns);
        done
    }

    /// What has been measured since the last call.
    pub fn take_figures(&mut self) -> Result<Figures, Error> {
        Ok(Figures::new(&self.take_period()?, &self.device))
    }

    /// Plays requests without copying them, taking each that enters off the front. They arrive
    /// `start_ns` after their times, or with `None` as slots come free. The clock stops at `until_ns`.
    pub(crate) fn feed(
        &mut self,
        requests: &mut &[Request],
        start_ns: Option<u64>,
        until: Until,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.drained_at.take_if(|_| !requests.is_empty());
        // A period ends with its last completion, so the flash must not run ahead of that.
        let horizon_ns = if until == Until::Completed { 0 } else { until_ns };
        self.keep_on(observer, |simulation| {
            let mut batch = Batch { queue: &mut simulation.queue, requests, start_ns, until };
            let halt = match simulation.drive.as_drive().and_then(Drive::unbuffered) {
                Some(mut unbuffered) => drive(&mut unbuffered, &mut batch, until_ns, horizon_ns),
                None => simulation.drive.run(&mut batch, until_ns, horizon_ns),
            };
            *requests = &requests[requests.len() - batch.requests.len()..];
            halt
        })
    }

    fn feed_submitted(
        &mut self,
        until: Until,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let mut submitted = std::mem::take(&mut self.submitted);
        let mut left = &*submitted.make_contiguous();
        let fed = self.feed(&mut left, Some(0), until, until_ns, observer);
        let left = left.len();
        submitted.drain(..submitted.len() - left);
        self.submitted = submitted;
        fed
    }

    /// Runs the jobs of a phase until they have ended, or at most to a time, at which nothing is fetched.
    pub(crate) fn feed_queues(
        &mut self,
        queues: &mut Queues<'_>,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        (queues.closes_ns, self.drained_at) = (until_ns, None);
        self.probes()
            .find::<RequestLog>()
            .into_iter()
            .for_each(|log| log.tenants = queues.tenants_by_queue());
        self.keep_on(observer, |simulation| {
            queues.charge_programs(&mut simulation.drive);
            let halt = simulation.drive.run(queues, until_ns, until_ns);
            queues.charge_programs(&mut simulation.drive);
            let in_ramp = queues.completed_in_ramp.drain(..);
            simulation
                .probes()
                .find::<RequestLog>()
                .into_iter()
                .zip([in_ramp])
                .for_each(|(log, numbers)| numbers.for_each(|number| log.leave_out(number)));
            halt
        })
    }

    /// Ends the run now. The requests in flight are in no figure; only a checked copy serves them.
    pub(crate) fn cut_short(&mut self, observer: &mut dyn Observer) -> Result<Period, Error> {
        if self.is_checked || self.is_silent() && dead_end(&self.device).is_some() {
            self.fork().drain(&mut ProgressOnly(observer))?;
        }
        Ok(self.take_period()?)
    }

    /// Calls `run` until it finishes, and reports progress at each of the drive's pauses.
    fn keep_on(
        &mut self,
        observer: &mut dyn Observer,
        mut run: impl FnMut(&mut Simulation) -> Result<Halt, Error>,
    ) -> Result<(), Error> {
        while !self.is_worn_out() {
            let halt = run(self);
            // What a checker has found may well be why the drive stalled.
            self.drive.verdict()?;
            if halt.map_err(|error| blamed(error, &self.device))? != Halt::Paused {
                break;
            }
            self.sample_blocks(false);
            self.report(false, observer)?;
        }
        Ok(())
    }

    /// Hands the observer the finished requests and the progress; `last` passes over unfinished ones.
    pub(crate) fn report(&mut self, last: bool, observer: &mut dyn Observer) -> Result<(), Error> {
        if let Some(log) = self.probes().find::<RequestLog>() {
            let records = log.take_finished(last);
            if !records.is_empty() {
                observer.requests(&records)?;
            }
        }
        report(observer, Phase::Simulating, self.host().admitted(), None)
    }

    pub(crate) fn policy_statistics(&mut self) -> Map<String, Value> {
        let mut statistics = Map::new();
        self.drive.each_reporter(&mut |drive, reporter| {
            let (name, figures) = reporter.statistics();
            let entry = statistics.entry(name).or_insert(Value::Null);
            match drive {
                Some(drive) => {
                    if let Some(bytes) = figures["memory_bytes"].as_u64() {
                        let others = entry["memory_bytes"].as_u64().unwrap_or(0);
                        entry["memory_bytes"] = (others + bytes).into();
                    }
                    entry[format!("drive{drive}")] = figures;
                }
                None => *entry = figures,
            }
        });
        statistics
    }

    /// The page of the flash that holds a byte of the host's, if the FTL has been given it.
    pub fn locate(&self, offset_bytes: u64) -> Option<Ppa> {
        let request = Request { offset_bytes, ..Request::default() };
        self.drive
            .locate(self.host().addresses().first_page(&request), self.device.geometry.planes())
    }

    pub fn blocks(&self) -> Vec<BlockUse> {
        self.drive.blocks(self.device.geometry.planes())
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn now_ns(&self) -> u64 {
        self.drive.now_ns()
    }

    pub fn is_worn_out(&self) -> bool {
        self.drive.is_worn_out()
    }

    /// The erases of each block in its whole life.
    pub fn wear(&self) -> Cow<'_, [u32]> {
        self.drive.wear()
    }

    pub(crate) fn host(&self) -> &HostInterface {
        self.drive.host()
    }

    pub(crate) fn probes(&mut self) -> &mut Probes {
        self.drive.probes()
    }
}
