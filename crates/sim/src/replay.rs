//! Feeds a workload to a simulation, in time or as fast as slots come free.

use flashlane_base::{Error, NEVER, ratio};
use flashlane_host::Device as _;
use flashlane_workload::{Draw, Op, Workload};

use crate::functional_rounds::{FunctionalRounds, Stretch};
use crate::initial::first_draw;
use crate::metrics::{Arrivals, Offer, Period};
use crate::observer::{AddedProgress, Observer, Progress, ProgressAdapter};
use crate::options::{Mode, RunOptions};
use crate::plugins::blamed;
use crate::simulation::Simulation;
use crate::single_queue::Until;
use crate::tenants::TenantRounds;

/// Sums since the first request.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Totals {
    pub requests: u64,
    pub latency_ns: u128,
    pub read_pages: u64,
    pub written_pages: u64,
    pub written_bytes: u64,
    /// The programs, counted in logical pages.
    pub programs: u64,
    /// The collections, merges included.
    pub collections: u64,
}

impl Totals {
    pub fn since(self, start: Totals) -> Totals {
        Totals {
            requests: self.requests - start.requests,
            latency_ns: self.latency_ns - start.latency_ns,
            read_pages: self.read_pages - start.read_pages,
            written_pages: self.written_pages - start.written_pages,
            written_bytes: self.written_bytes - start.written_bytes,
            programs: self.programs - start.programs,
            collections: self.collections - start.collections,
        }
    }

    pub fn write_amplification(self) -> Option<f64> {
        ratio(self.programs as f64, self.written_pages as f64)
    }
}

pub(crate) struct Replayer<'a> {
    pub simulation: Simulation,
    pub workload: &'a Workload,
    pub mode: Mode,
    /// Set if the workload has tenants. All their jobs then make a round.
    pub tenants: Option<TenantRounds<'a>>,
    draw: Draw,
    end_ns: u64,
    /// Whether requests were left when the run's time was up.
    is_cut_short: bool,
    /// A round ends at the first sample by which so many pages have been written.
    pub cap_pages: u64,
    adapter: ProgressAdapter<'a>,
    earlier_periods: Totals,
}

impl<'a> Replayer<'a> {
    pub fn new(
        simulation: Simulation,
        workload: &'a Workload,
        options: &RunOptions,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let draw = first_draw(simulation.device(), options.seed);
        let draw = Draw { repeats: options.steady_state, ..draw };
        Replayer {
            draw,
            simulation,
            workload,
            mode: options.mode,
            tenants: workload.has_tenants().then(|| TenantRounds::new(options)),
            end_ns: options.duration_ns.unwrap_or(NEVER),
            is_cut_short: false,
            cap_pages: u64::MAX,
            adapter: ProgressAdapter {
                observer,
                requests: options.duration_ns.is_none().then(|| workload.request_count_on(draw)),
                progress: None,
            },
            earlier_periods: Totals::default(),
        }
    }

    pub fn set_progress(&mut self, progress: Progress) {
        self.adapter.progress = Some(progress);
    }

    /// Admits one round of the workload, whose first request arrives at `start_ns`, and calls `sample`
    /// after every `stride` requests. It stops early if the drive wears out, or the time is up.
    pub fn play(
        &mut self,
        round: u32,
        start_ns: u64,
        stride: u64,
        sample: &mut dyn FnMut(&mut Self),
    ) -> Result<(), Error> {
        if let Some(tenants) = &mut self.tenants {
            tenants.play(
                &mut self.simulation,
                self.workload,
                Draw { round, ..self.draw },
                &mut self.adapter,
            )?;
            sample(self);
            return Ok(());
        }
        let start_ns = (self.mode == Mode::Timed).then_some(start_ns);
        let replay = self.workload.replay(Draw { round, ..self.draw });
        let mut replay = if start_ns.is_some() { replay } else { replay.without_times() };
        let mut until_sample = stride;
        while let Some(mut batch) = replay.next_batch()? {
            while !batch.is_empty() {
                let mut part;
                (part, batch) = batch.split_at(until_sample.min(batch.len() as u64) as usize);
                until_sample -= part.len() as u64;
                // Nothing enters in the instant at which the run ends.
                let last_ns = self.end_ns - u64::from(self.end_ns != NEVER);
                self.simulation.feed(
                    &mut part,
                    start_ns,
                    Until::Entered,
                    last_ns,
                    &mut self.adapter,
                )?;
                if !part.is_empty() {
                    self.is_cut_short = true;
                    return Ok(());
                }
                if until_sample == 0 {
                    until_sample = stride;
                    sample(self);
                    if self.is_capped() {
                        return Ok(());
                    }
                }
            }
            self.simulation.report(false, &mut self.adapter)?;
        }
        Ok(())
    }

    pub fn is_capped(&mut self) -> bool {
        self.totals().written_pages >= self.cap_pages
    }

    pub fn functional_rounds(&mut self) -> FunctionalRounds<'a> {
        let plays_reads = self.simulation.drive.drives()[0].ftl().reads_cause_writes();
        FunctionalRounds::new(self.workload, self.draw, self.simulation.device(), plays_reads)
    }

    /// Plays rounds without a clock, after a drain, and returns how many. They are in no period, and
    /// add no request to the totals.
    pub fn skip(
        &mut self,
        rounds: &mut FunctionalRounds<'_>,
        stretch: &Stretch,
    ) -> Result<u64, Error> {
        let drives = self.simulation.drive.stop_clock(stretch.first_round);
        let played = rounds.play(drives, stretch, &mut AddedProgress(&mut self.adapter));
        let played = played.map_err(|error| blamed(error, self.simulation.device()))?;
        let units_per_page = u64::from(self.simulation.device().units_per_page());
        self.earlier_periods.written_pages += played.written_pages;
        self.earlier_periods.written_bytes += played.written_bytes;
        self.earlier_periods.programs += played.programs * units_per_page;
        self.end_period()?;
        Ok(played.rounds)
    }

    /// The arrivals of all requests so far, or with tenants those of the last round.
    pub fn arrivals(&self) -> Arrivals {
        match &self.tenants {
            Some(tenants) => tenants.arrivals(),
            None => Arrivals::until(
                self.simulation.queue.last_arrival,
                self.simulation.host().admitted(),
            ),
        }
    }

    /// The offered IOPS of a run of one round, with the requests that still waited for a slot when its
    /// time was up.
    pub fn offered_iops(&self) -> Result<Option<f64>, Error> {
        let requests = self.simulation.host().admitted();
        let taken = Offer { requests, last_ns: self.simulation.queue.last_arrival.time_ns };
        if !self.is_cut_short || self.simulation.is_worn_out() {
            return Ok(taken.iops());
        }
        let untaken = self.workload.replay(self.draw).one_by_one().skip(requests as usize);
        Ok(taken.and_untaken(untaken, self.end_ns)?.iops())
    }

    /// Serves the requests that have entered, which ends the period; then lets GC finish.
    pub fn drain(&mut self) -> Result<Period, Error> {
        if self.end_ns != NEVER {
            self.simulation.serve(self.end_ns, &mut self.adapter)?;
            let goes_on = self.is_cut_short || self.simulation.drive.outstanding() > 0;
            if goes_on && !self.simulation.is_worn_out() {
                self.simulation.advance(self.end_ns, &mut self.adapter)?;
                self.earlier_periods = self.totals();
                return self.simulation.cut_short(&mut self.adapter);
            }
        }
        if self.mode == Mode::Saturated {
            self.simulation
                .flush_backlog(self.simulation.device().host.slots(), &mut self.adapter)?;
        }
        self.simulation.drain(&mut self.adapter)?;
        let period = self.end_period()?;
        Ok(Period {
            sustained_ns: (self.mode == Mode::Saturated).then_some(period.duration_ns),
            ..period
        })
    }

    /// Ends the period, even with requests in flight.
    pub fn end_period(&mut self) -> Result<Period, Error> {
        self.earlier_periods = self.totals();
        let tenants = self.tenants.as_mut().map(TenantRounds::take_counters).unwrap_or_default();
        Ok(Period { tenants, ..self.simulation.take_period()? })
    }

    /// Gives the observer the rest of the request log, and returns the simulation.
    pub fn finish(mut self) -> Result<Simulation, Error> {
        self.simulation.report(true, &mut self.adapter)?;
        Ok(self.simulation)
    }

    pub fn totals(&mut self) -> Totals {
        let logs = self.simulation.drive.logs_mut().into_iter();
        let mut collections = logs.map(|log| log.ftl_mut().counters().collections).sum::<u64>();
        let mut programs = 0;
        for drive in self.simulation.drive.drives_mut() {
            let (ftl, flash) = drive.ftl_and_flash();
            collections += ftl.counters().collections + ftl.counters().merges.total();
            programs += flash.counters().programs.iter().sum::<u64>();
        }
        let (earlier, host) = (self.earlier_periods, &self.simulation.host().counters);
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
                + programs * u64::from(self.simulation.device().units_per_page()),
            collections: earlier.collections + collections,
        }
    }
}
