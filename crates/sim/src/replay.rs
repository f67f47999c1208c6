//! Feeds a workload to a simulation, in time or as fast as slots come free.

use flashlane_base::{Error, NEVER, ratio};
use flashlane_workload::{Draw, Op, Workload};

use crate::initial::first_draw;
use crate::metrics::{Arrivals, Offer, Period};
use crate::observer::{Observer, Onward, Progress, Relay};
use crate::options::{Mode, RunOptions};
use crate::simulation::Simulation;
use crate::untimed_rounds::{Stretch, UntimedRounds};

/// Sums since the first request.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Totals {
    pub requests: u64,
    pub latency_ns: u128,
    pub read_pages: u64,
    pub written_pages: u64,
    pub written_bytes: u64,
    /// In logical pages.
    pub programs: u64,
    /// Merges too.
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
    draw: Draw,
    end_ns: u64,
    /// Whether requests were left when the run's time was up.
    is_cut_short: bool,
    /// A round ends at the first sample by which so many pages have been written.
    pub cap_pages: u64,
    relay: Relay<'a>,
    earlier_periods: Totals,
}

impl<'a> Replayer<'a> {
    pub fn new(
        simulation: Simulation,
        workload: &'a Workload,
        options: &RunOptions,
        observer: &'a mut dyn Observer,
    ) -> Self {
        Replayer {
            draw: first_draw(simulation.device(), options.seed),
            simulation,
            workload,
            mode: options.mode,
            end_ns: options.duration_ns.unwrap_or(NEVER),
            is_cut_short: false,
            cap_pages: u64::MAX,
            relay: Relay {
                observer,
                requests: options.duration_ns.is_none().then(|| workload.request_count()),
                progress: None,
            },
            earlier_periods: Totals::default(),
        }
    }

    pub fn set_progress(&mut self, progress: Progress) {
        self.relay.progress = Some(progress);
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
        let start_ns = (self.mode == Mode::Timed).then_some(start_ns);
        let mut replay = self.workload.replay(Draw { round, ..self.draw });
        let mut until_sample = stride;
        while let Some(mut batch) = replay.next_batch()? {
            while !batch.is_empty() {
                let mut part;
                (part, batch) = batch.split_at(until_sample.min(batch.len() as u64) as usize);
                until_sample -= part.len() as u64;
                // Nothing enters in the instant at which the run ends.
                let last_ns = self.end_ns - u64::from(self.end_ns != NEVER);
                self.simulation.feed(&mut part, start_ns, last_ns, &mut self.relay)?;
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
        }
        Ok(())
    }

    pub fn is_capped(&mut self) -> bool {
        self.totals().written_pages >= self.cap_pages
    }

    pub fn untimed_rounds(&mut self) -> UntimedRounds<'a> {
        let plays_reads = self.simulation.ftl().reads_cause_writes();
        let addresses = self.simulation.device().addresses();
        UntimedRounds::new(self.workload, self.draw, addresses, plays_reads)
    }

    /// Plays rounds without a clock, after a drain, and returns how many. They are in no period, and
    /// add no request to the totals.
    pub fn skip(
        &mut self,
        rounds: &mut UntimedRounds<'_>,
        stretch: &Stretch,
    ) -> Result<u64, Error> {
        let onward = &mut Onward(&mut self.relay);
        let played = self.simulation.play_untimed(rounds, stretch, onward)?;
        let units_per_page = u64::from(self.simulation.device().units_per_page());
        self.earlier_periods.written_pages += played.written_pages;
        self.earlier_periods.written_bytes += played.written_bytes;
        self.earlier_periods.programs += played.programs * units_per_page;
        self.end_period()?;
        Ok(played.rounds)
    }

    /// Of all requests so far.
    pub fn arrivals(&self) -> Arrivals {
        Arrivals::until(self.simulation.last_arrival(), self.simulation.host().admitted())
    }

    /// Of a run of one round, with the requests that still waited for a slot when its time was up.
    pub fn offered_iops(&self) -> Result<Option<f64>, Error> {
        let requests = self.simulation.host().admitted();
        let taken = Offer { requests, last_ns: self.simulation.last_arrival().time_ns };
        if !self.is_cut_short || self.simulation.is_worn_out() {
            return Ok(taken.iops());
        }
        let untaken = self.workload.replay(self.draw).one_by_one().skip(requests as usize);
        Ok(taken.and_untaken(untaken, self.end_ns)?.iops())
    }

    /// Serves the requests that have entered, which ends the period; then lets GC finish.
    pub fn drain(&mut self) -> Result<Period, Error> {
        if self.end_ns != NEVER {
            self.simulation.serve(self.end_ns, &mut self.relay)?;
            let goes_on = self.is_cut_short || self.simulation.host().outstanding() > 0;
            if goes_on && !self.simulation.is_worn_out() {
                self.simulation.advance(self.end_ns, &mut self.relay)?;
                self.earlier_periods = self.totals();
                return self.simulation.cut_short(&mut self.relay);
            }
        }
        if self.mode == Mode::Saturated {
            self.simulation
                .flush_backlog(self.simulation.device().host.slots(), &mut self.relay)?;
        }
        self.simulation.drain(&mut self.relay)?;
        let period = self.end_period()?;
        Ok(Period {
            sustained_ns: (self.mode == Mode::Saturated).then_some(period.duration_ns),
            ..period
        })
    }

    /// Ends the period, even with requests in flight.
    pub fn end_period(&mut self) -> Result<Period, Error> {
        self.earlier_periods = self.totals();
        Ok(self.simulation.take_period()?)
    }

    /// Hands the observer what it has not yet heard.
    pub fn finish(mut self) -> Result<Simulation, Error> {
        self.simulation.report(true, &mut self.relay)?;
        Ok(self.simulation)
    }

    pub fn totals(&mut self) -> Totals {
        let ftl = self.simulation.ftl().counters().clone();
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
                + self.simulation.flash().counters().programs.iter().sum::<u64>()
                    * u64::from(self.simulation.device().units_per_page()),
            collections: earlier.collections + ftl.collections + ftl.merges.total(),
        }
    }
}
