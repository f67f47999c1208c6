//! Feeds a workload to a simulation, in time or as fast as slots come free.

use flashlane_base::{Error, NEVER};
use flashlane_workload::{Draw, Op, Workload};

use crate::initial::first_draw;
use crate::metrics::{Arrivals, Period};
use crate::observer::{Observer, Progress};
use crate::options::{Mode, RunOptions};
use crate::probes::RequestRecord;
use crate::simulation::Simulation;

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

/// Passes on what a simulation reports, as progress through the workload.
struct Relay<'a> {
    observer: &'a mut dyn Observer,
    requests: u64,
    /// What to report in place of the requests admitted.
    progress: Option<Progress>,
}

impl Observer for Relay<'_> {
    fn progress(&mut self, admitted: &Progress) -> bool {
        self.observer.progress(
            &self.progress.unwrap_or(Progress { total: Some(self.requests), ..*admitted }),
        )
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        self.observer.requests(records)
    }
}

pub(crate) struct Replayer<'a> {
    pub simulation: Simulation,
    pub workload: &'a Workload,
    pub mode: Mode,
    draw: Draw,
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
            relay: Relay { observer, requests: workload.request_count(), progress: None },
            earlier_periods: Totals::default(),
        }
    }

    pub fn set_progress(&mut self, progress: Progress) {
        self.relay.progress = Some(progress);
    }

    /// Admits one round of the workload, whose first request arrives at `start_ns`, and calls `sample`
    /// after every `stride` requests. It stops early if the drive wears out.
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
                self.simulation.feed(&mut part, start_ns, NEVER, &mut self.relay)?;
                if !part.is_empty() {
                    return Ok(());
                }
                if until_sample == 0 {
                    until_sample = stride;
                    sample(self);
                }
            }
        }
        Ok(())
    }

    /// Of all requests so far.
    pub fn arrivals(&self) -> Arrivals {
        let last = self.simulation.last_arrival();
        Arrivals::new(self.simulation.host().admitted(), last.time_ns, last.lag_ns)
    }

    /// Serves the requests that have entered, which ends the period; then lets GC finish.
    pub fn drain(&mut self) -> Result<Period, Error> {
        self.simulation.drain(&mut self.relay)?;
        self.end_period()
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
