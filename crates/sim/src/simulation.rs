//! A drive that its caller steps: submit, advance to a time, take completions, fork.

use std::any::Any;
use std::collections::VecDeque;

use flashlane_base::{Diagnostic, Error, NEVER, Ppa, Setting};
use flashlane_device::Device;
use flashlane_flash::{Executor, FlashPort, Probes};
use flashlane_ftl::{BlockUse, Dftl, Ftl, PageFtl, Setup, StreamUse};
use flashlane_host::{Backend, Completion, Host, UntimedBackend};
use flashlane_nand::{Array, BusyTime};
use flashlane_policy::allocation::Confinement;
use flashlane_policy::report::Reporter;
use flashlane_workload::{Op, Request, Workload};
use serde_json::{Map, Value};

use crate::aged_drive::{AgedState, ageing_key};
use crate::assembly::assemble_parts;
use crate::drive::{Drive, Halt};
use crate::initial::{first_draw, new_array, prepare};
use crate::initial_zones::{full_zones, preload_zones};
use crate::memory::{most_requests, refuse_if_too_large};
use crate::metrics::{Ageing, Counts, Figures, Inside, LastArrival, Period, Stocktaker};
use crate::observer::{Observer, Phase, ProgressOnly, report};
use crate::options::RunOptions;
use crate::plugins::{allocator_for, blamed, dead_end};
use crate::probes::{RequestLog, Timeline};
use crate::queues::Queues;
use crate::terms::{confinement_of, unbuffered_pages};
use crate::untimed_rounds::{Played, Stretch, UntimedRounds};

/// The same event loop, compiled for each way of mounting an FTL.
#[derive(Clone)]
pub(crate) enum Engine {
    Page(Drive<PageFtl>),
    Dftl(Drive<Dftl>),
    Other(Drive<dyn Ftl>),
}

macro_rules! with_drive {
    ($engine:expr, $drive:ident => $body:expr) => {
        match $engine {
            Engine::Page($drive) => $body,
            Engine::Dftl($drive) => $body,
            Engine::Other($drive) => $body,
        }
    };
}
pub(crate) use with_drive;

/// A time, and how busy the flash had been until it.
type Mark = (u64, BusyTime);

/// Whatever takes long hands the observer its progress, and the rows of the request log.
#[derive(Clone)]
pub struct Simulation {
    pub(crate) device: Device,
    pub(crate) engine: Engine,
    /// Requests that have been submitted, and have not yet arrived or found a slot.
    submitted: VecDeque<Request>,
    ageing: Option<Ageing>,
    stocktaker: Option<Stocktaker>,
    is_checked: bool,
    pub(crate) period_start: Mark,
    /// When the last request completed, if the drive has since only finished its own work.
    pub(crate) drained_at: Option<Mark>,
    /// The buffer's dirty pages at that time.
    pub(crate) backlog_pages: u64,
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
        let requests = most_requests(device, workload, options);
        refuse_if_too_large(device, requests, options)?;
        let tenants = workload.map(|it| it.tenants(first_draw(device, options.seed)));
        let tenants = tenants.transpose()?.unwrap_or_default();
        let confinement = &confinement_of(&tenants, device)?;
        let mut array = new_array(device, options.seed);
        let mut prepared = |array: Array| -> Result<Simulation, Error> {
            let (spec, seed) = (&device.spec(), options.seed);
            let setup = Setup { spec, array: &array, confinement, seed, requests };
            let ftl = (device.ftl_kind.build)(&setup)?;
            let mut it = Simulation::assemble(device, options, ftl, array, confinement)?;
            let full_zones = full_zones(device, workload, first_draw(device, seed))?;
            it.ageing = with_drive!(&mut it.engine, drive => {
                let Backend { ftl, flash, .. } = &mut drive.below;
                preload_zones(&full_zones, device, &mut drive.host, &mut **ftl, flash);
                if let Some(allocator) = allocator_for(device, confinement, seed, requests)? {
                    flash.allocate_by(allocator);
                }
                let prepared = prepare(&mut **ftl, flash, device, workload, options, observer);
                flash.adopt_classes();
                prepared.map_err(|error| blamed(error, device))?
            });
            Ok(it)
        };
        // The shadow map has to see the ageing for itself.
        let shared = options.aged_drive.as_ref().filter(|_| !options.check);
        let mut simulation = match shared.and_then(|it| Some((it, ageing_key(device)?))) {
            None => prepared(array)?,
            Some((shared, key)) => {
                let key = format!("{key}{} {confinement:?}", options.seed);
                let aged = shared.copy_or_age(key, || Ok(prepared(array.clone())?.into_aged()))?;
                array.take_contents(aged.array);
                let it = Simulation::assemble(device, options, aged.ftl, array, confinement)?;
                Simulation { ageing: aged.ageing, ..it }
            }
        };
        if let Some(buffer) = with_drive!(&mut simulation.engine, drive => &mut drive.below.buffer)
        {
            buffer.bypassed = unbuffered_pages(&tenants, device);
        }
        simulation.reporters().into_iter().for_each(Reporter::on_start);
        if options.look_inside {
            with_drive!(&mut simulation.engine, drive => drive.pause_often());
            simulation.stocktaker = Some(Stocktaker::new(&device.geometry, simulation.counts()));
            simulation.take_stock(false);
        }
        Ok(simulation)
    }

    /// An empty drive of these parts.
    pub(crate) fn assemble(
        device: &Device,
        options: &RunOptions,
        ftl: Box<dyn Ftl>,
        array: Array,
        confinement: &Confinement,
    ) -> Result<Simulation, Error> {
        let (host, buffer, flash) = assemble_parts(device, options, array, confinement)?;
        fn cast<F: Ftl>(ftl: Box<dyn Ftl>) -> Box<F> {
            (ftl as Box<dyn Any>).downcast().expect("its type was just checked")
        }
        let engine = if (&*ftl as &dyn Any).is::<PageFtl>() {
            Engine::Page(Drive::new(host, Backend { buffer, ftl: cast(ftl), flash }))
        } else if (&*ftl as &dyn Any).is::<Dftl>() {
            Engine::Dftl(Drive::new(host, Backend { buffer, ftl: cast(ftl), flash }))
        } else {
            Engine::Other(Drive::new(host, Backend { buffer, ftl, flash }))
        };
        Ok(Simulation {
            device: device.clone(),
            engine,
            submitted: VecDeque::new(),
            ageing: None,
            stocktaker: None,
            is_checked: options.check,
            period_start: Mark::default(),
            drained_at: None,
            backlog_pages: 0,
        })
    }

    fn into_aged(self) -> AgedState {
        let array = self.flash().array().clone();
        let ftl = with_drive!(self.engine, drive => drive.below.ftl as Box<dyn Ftl>);
        AgedState { ftl, array, ageing: self.ageing }
    }

    /// An independent copy.
    pub fn fork(&self) -> Simulation {
        self.clone()
    }

    /// Queues a request, which arrives at its time or, if that is past, now. Requests enter in the
    /// order of submission. Returns the number that its [`Completion`] will have.
    pub fn submit(&mut self, request: Request) -> u64 {
        with_drive!(&mut self.engine, drive => _ = drive.host.completions.get_or_insert_default());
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
        let mut run_until = |it: &mut Self, until_ns| {
            it.feed_submitted(until_ns, observer)?;
            it.keep_on(observer, |engine| with_drive!(engine, drive => drive.run_until(until_ns)))
        };
        if self.device.plugins().next().is_none() || until_ns <= self.now_ns() {
            return run_until(self, until_ns);
        }
        // A caller would wait for ever on a drive that a plug-in has stopped. Silence shows that
        // only if it outlasts a dispatch.
        run_until(self, until_ns - 1)?;
        let was_silent = self.is_silent();
        run_until(self, until_ns)?;
        let is_stuck = was_silent && self.is_silent() && !self.is_worn_out();
        is_stuck.then(|| dead_end(&self.device)).flatten().map_or(Ok(()), Err)
    }

    /// Whether requests are outstanding and no event is pending.
    fn is_silent(&self) -> bool {
        self.host().outstanding() > 0 && self.flash().next_event_ns() == NEVER
    }

    /// Serves every request, and then lets GC finish. A drive that wears out stops where it is.
    pub fn drain(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        self.serve_all(observer)?;
        self.settle(NEVER, observer)?;
        if !self.is_worn_out() {
            let has_allocator = self.device.allocation.strategy.plugin().is_some();
            if has_allocator && self.flash().has_waiting_writes() {
                dead_end(&self.device).map_or(Ok(()), Err)?;
            }
            self.flash().audit()?;
            self.host().audit()?;
            if self.is_checked {
                self.ftl().audit()?;
            }
        }
        Ok(())
    }

    /// Serves every request, which ends the period's time.
    pub(crate) fn serve_all(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        self.feed_submitted(NEVER, observer)?;
        self.serve(NEVER, observer)?;
        if self.drained_at.is_none() {
            (self.drained_at, self.backlog_pages) = (Some(self.mark()), self.dirty_pages());
        }
        Ok(())
    }

    /// Runs until the flash has no work left, or the clock has reached or passed a time.
    pub(crate) fn settle(
        &mut self,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.keep_on(observer, |engine| with_drive!(engine, drive => drive.settle(until_ns)))
    }

    pub(crate) fn dirty_pages(&self) -> u64 {
        with_drive!(&self.engine, drive => drive.below.buffer.as_ref().map_or(0, |it| it.dirty_pages()))
    }

    /// The submitted requests that have ended since the last call, in order of ending.
    pub fn take_completions(&mut self) -> Vec<Completion> {
        let completions = with_drive!(&mut self.engine, drive => &mut drive.host.completions);
        completions.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// What has been measured since the last call.
    pub fn take_figures(&mut self) -> Result<Figures, Error> {
        Ok(Figures::new(&self.take_period()?, &self.device))
    }

    /// As submitting these and advancing until the last has entered, but without copying them. They
    /// arrive `start_ns` after their times, or with `None` as slots come free.
    pub(crate) fn feed(
        &mut self,
        requests: &mut &[Request],
        start_ns: Option<u64>,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.drained_at.take_if(|_| !requests.is_empty());
        self.keep_on(
            observer,
            |engine| with_drive!(engine, drive => drive.feed(requests, start_ns, until_ns)),
        )
    }

    /// Plays rounds without a clock, on a drive that has been drained.
    pub(crate) fn play_untimed(
        &mut self,
        rounds: &mut UntimedRounds<'_>,
        stretch: &Stretch,
        observer: &mut dyn Observer,
    ) -> Result<Played, Error> {
        with_drive!(&mut self.engine, drive => {
            let Backend { buffer, ftl, flash } = &mut drive.below;
            let flash = flash.untimed_in_mid_run(&self.device.allocation.priority, stretch.first_round);
            let below = UntimedBackend::new(buffer.as_mut(), &mut **ftl, flash);
            let played = rounds.play(below, stretch, observer).map_err(|error| blamed(error, &self.device))?;
            drive.pass_answers_up()?;
            Ok(played)
        })
    }

    /// Runs until no request is outstanding, or at most to a time.
    pub(crate) fn serve(
        &mut self,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.keep_on(observer, |engine| with_drive!(engine, drive => drive.serve(until_ns)))
    }

    /// Runs the jobs of a phase until they have ended, or at most to a time.
    pub(crate) fn feed_queues(
        &mut self,
        queues: &mut Queues<'_>,
        until_ns: u64,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        with_drive!(&mut self.engine, drive => drive.host.serve_several_queues(&self.device.host));
        self.keep_on(
            observer,
            |engine| with_drive!(engine, drive => queues.feed(drive, until_ns)),
        )?;
        self.charge_programs(queues);
        Ok(())
    }

    pub(crate) fn charge_programs(&mut self, queues: &mut Queues<'_>) {
        with_drive!(&mut self.engine, drive => queues.charge_programs(drive));
    }

    /// Ends the run now. The requests in flight are in no figure; only a checked copy serves them.
    pub(crate) fn cut_short(&mut self, observer: &mut dyn Observer) -> Result<Period, Error> {
        if self.is_checked || self.is_silent() && dead_end(&self.device).is_some() {
            self.fork().drain(&mut ProgressOnly(observer))?;
        }
        Ok(self.take_period()?)
    }

    fn feed_submitted(&mut self, until_ns: u64, observer: &mut dyn Observer) -> Result<(), Error> {
        if self.is_worn_out() {
            return Ok(());
        }
        let mut submitted = std::mem::take(&mut self.submitted);
        let mut left = &*submitted.make_contiguous();
        let fed = self.feed(&mut left, Some(0), until_ns, observer);
        let left = left.len();
        submitted.drain(..submitted.len() - left);
        self.submitted = submitted;
        fed
    }

    fn keep_on(
        &mut self,
        observer: &mut dyn Observer,
        mut run: impl FnMut(&mut Engine) -> Result<Halt, Error>,
    ) -> Result<(), Error> {
        while run(&mut self.engine).map_err(|error| blamed(error, &self.device))? == Halt::Paused {
            self.take_stock(false);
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

    pub(crate) fn mark(&self) -> Mark {
        (self.now_ns(), self.flash().array().busy_time(self.now_ns()))
    }

    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        with_drive!(&mut self.engine, drive => {
            let mut reporters = drive.below.ftl.reporters();
            reporters.extend(drive.below.flash.allocator().and_then(|it| it.policy.reporter()));
            reporters
        })
    }

    pub(crate) fn policy_statistics(&mut self) -> Map<String, Value> {
        self.reporters().into_iter().map(Reporter::statistics).collect()
    }

    /// The page of the flash that holds a byte of the host's, if the FTL has been given it.
    pub fn locate(&self, offset_bytes: u64) -> Option<Ppa> {
        let lpn =
            self.host().addresses().first_page(&Request { offset_bytes, ..Request::default() });
        with_drive!(&self.engine, drive => Ftl::locate(&*drive.below.ftl, lpn))
    }

    pub fn blocks(&self) -> Vec<BlockUse> {
        with_drive!(&self.engine, drive => drive.below.ftl.blocks())
    }

    fn streams(&self) -> Vec<StreamUse> {
        with_drive!(&self.engine, drive => drive.below.ftl.streams())
    }

    fn counts(&self) -> Counts {
        let units = u64::from(self.device.units_per_page());
        let programs = self.flash().counters().programs.map(|it| it * units);
        Counts::new(self.host().counters.of(Op::Write).pages, programs.into(), &self.streams())
    }

    pub(crate) fn take_stock(&mut self, is_last: bool) {
        if let Some(mut stocktaker) = self.stocktaker.take() {
            stocktaker.count(self.counts());
            if is_last || stocktaker.is_due() {
                stocktaker.sample(self.now_ns(), &self.blocks());
            }
            self.stocktaker = Some(stocktaker);
        }
    }

    /// Follows any change to the counters that no request made.
    pub(crate) fn count_stock_afresh(&mut self) {
        if let Some(mut stocktaker) = self.stocktaker.take() {
            stocktaker.count_from(self.counts());
            self.stocktaker = Some(stocktaker);
        }
    }

    pub(crate) fn take_inside(&mut self) -> Option<Inside> {
        self.take_stock(true);
        let stocktaker = self.stocktaker.take()?;
        let erases = |it: &BlockUse| self.wear()[self.device.geometry.block_index(it.block)];
        Some(stocktaker.finish(self.streams(), &self.blocks(), erases))
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn now_ns(&self) -> u64 {
        self.flash().now_ns()
    }

    pub fn is_worn_out(&self) -> bool {
        with_drive!(&self.engine, drive => drive.below.ftl.is_worn_out())
    }

    pub(crate) fn ageing(&self) -> Option<&Ageing> {
        self.ageing.as_ref()
    }

    /// The erases of each block in its whole life.
    pub fn wear(&self) -> &[u32] {
        self.flash().array().wear()
    }

    pub(crate) fn last_arrival(&self) -> LastArrival {
        with_drive!(&self.engine, drive => drive.last_arrival)
    }

    pub(crate) fn take_timeline(&mut self) -> Option<Timeline> {
        self.probes().find::<Timeline>().cloned()
    }

    pub(crate) fn host(&self) -> &Host {
        with_drive!(&self.engine, drive => &drive.host)
    }

    pub(crate) fn ftl(&mut self) -> &mut dyn Ftl {
        with_drive!(&mut self.engine, drive => &mut *drive.below.ftl)
    }

    pub(crate) fn flash(&self) -> &Executor {
        with_drive!(&self.engine, drive => &drive.below.flash)
    }

    pub(crate) fn probes(&mut self) -> &mut Probes {
        with_drive!(&mut self.engine, drive => drive.below.flash.probes())
    }
}
