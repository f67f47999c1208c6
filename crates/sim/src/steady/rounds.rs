//! Rounds of the workload on one drive, with or without a clock, and the curves that they draw.

use std::collections::VecDeque;

use flashlane_base::Error;

use super::convergence::barely_vary;
use super::curves::{Point, Recorder};
use crate::functional_rounds::{FunctionalRounds, Stretch};
use crate::metrics::{Arrivals, EraseCounts, Period, WearCurve};
use crate::observer::{Phase, Progress};
use crate::replay::{Replayer, Totals};

const SAMPLES_PER_ROUND: u64 = 16;
/// The wear curve gets a point when the host's writes have grown by this share.
const WEAR_STEP: f64 = 0.05;
/// RT-SST and GC-SST are compared over this many rounds.
const COMPARED_ROUNDS: usize = 5;

/// Where a timed stretch began.
#[derive(Clone, Copy)]
pub struct Mark {
    admitted: u64,
    arrival_ns: u64,
    lag_ns: u64,
}

/// What rounds took, or would have taken with a clock.
#[derive(Clone, Copy, Default)]
struct Elapsed {
    rounds: u64,
    time_ns: u64,
    requests: u64,
    latency_ns: u128,
}

impl Elapsed {
    /// Adds so many rounds that are like `sample`'s.
    fn plus(self, sample: Elapsed, rounds: u64) -> Elapsed {
        let scaled = |sum: u128| sum * u128::from(rounds) / u128::from(sample.rounds);
        let more_ns = u64::try_from(scaled(sample.time_ns.into())).unwrap_or(u64::MAX);
        Elapsed {
            rounds: self.rounds + rounds,
            time_ns: self.time_ns.saturating_add(more_ns),
            requests: self.requests + scaled(sample.requests.into()) as u64,
            latency_ns: self.latency_ns + scaled(sample.latency_ns),
        }
    }
}

#[derive(Default)]
pub struct Rounds {
    pub played: u64,
    pub timed: u64,
    pub recorder: Recorder,
    pub wear: WearCurve,
    /// When the next round starts, and whether the drive is at rest until then.
    start_ns: u64,
    is_drained: bool,
    /// The ends of the last five timed rounds.
    ends: VecDeque<Point>,
    /// For the curves, each round without a clock is taken to be like the last stretch with one.
    last_timed: Elapsed,
    skipped: Elapsed,
}

impl Rounds {
    pub fn play(&mut self, replayer: &mut Replayer<'_>) -> Result<(), Error> {
        if self.played > 0 {
            self.show_progress(replayer);
        }
        let (round, start, start_ns) = (self.played + 1, self.totals(replayer), self.start_ns);
        let stride = (replayer.workload.request_count() / SAMPLES_PER_ROUND).max(1);
        replayer.play(self.played as u32, start_ns, stride, &mut |it| {
            self.recorder.add(self.point(it, round, start));
            self.note_wear(it);
        })?;
        self.ends.push_back(self.point(replayer, round, start));
        if self.ends.len() > COMPARED_ROUNDS {
            self.ends.pop_front();
        }
        // The next round follows the last arrival after one mean gap.
        let gaps = replayer.workload.request_count().saturating_sub(1).max(1);
        let last_ns = replayer.simulation.queue.last_arrival.time_ns;
        self.start_ns = last_ns + last_ns.saturating_sub(start_ns) / gaps;
        let Totals { requests, latency_ns, .. } = self.totals(replayer).since(start);
        let time_ns = self.start_ns.saturating_sub(start_ns);
        let so_far = if self.is_drained { Elapsed::default() } else { self.last_timed };
        self.last_timed = so_far.plus(Elapsed { rounds: 1, time_ns, requests, latency_ns }, 1);
        (self.played, self.timed, self.is_drained) = (round, self.timed + 1, false);
        Ok(())
    }

    /// Plays rounds without a clock, to the end of the one that completes `pages`.
    pub fn skip(
        &mut self,
        replayer: &mut Replayer<'_>,
        functional: &mut FunctionalRounds<'_>,
        pages: u64,
    ) -> Result<(), Error> {
        if !self.is_drained {
            self.drain(replayer)?;
        }
        self.show_progress(replayer);
        let start = self.totals(replayer);
        let stretch = Stretch { first_round: self.played, pages };
        let rounds = replayer.skip(functional, &stretch)?;
        self.played += rounds;
        self.skipped = self.skipped.plus(self.last_timed, rounds);
        self.recorder.add(self.point(replayer, self.played, start));
        self.note_wear(replayer);
        Ok(())
    }

    /// Ends the period. The next round waits for the drain; after it, arrivals keep their own clock.
    pub fn drain(&mut self, replayer: &mut Replayer<'_>) -> Result<Period, Error> {
        let period = replayer.drain()?;
        (self.start_ns, self.is_drained) = (self.start_ns.max(replayer.simulation.now_ns()), true);
        Ok(period)
    }

    pub fn mark(&self, replayer: &Replayer<'_>) -> Mark {
        let (admitted, last) =
            (replayer.simulation.host().admitted(), replayer.simulation.queue.last_arrival);
        match self.is_drained {
            true => Mark { admitted, arrival_ns: self.start_ns, lag_ns: 0 },
            false => Mark { admitted, arrival_ns: last.time_ns, lag_ns: last.lag_ns },
        }
    }

    pub fn arrivals_since(&self, start: Mark, replayer: &Replayer<'_>) -> Arrivals {
        if replayer.tenants.is_some() {
            return replayer.arrivals();
        }
        let now = self.mark(replayer);
        Arrivals::new(
            now.admitted - start.admitted,
            now.arrival_ns.saturating_sub(start.arrival_ns),
            now.lag_ns.saturating_sub(start.lag_ns),
            0, // A window is long enough to fill any queue.
        )
    }

    /// Whether RT-SST and GC-SST are steady, by the rule of Tavakkol et al.
    pub fn are_steady(&self) -> bool {
        // A buffer can complete every request at once, and a response time of zero is steady.
        let response_times = self.ends.iter().map(|end| end.rt_sst_us().map(|it| it.max(1e-3)));
        barely_vary(response_times) && barely_vary(self.ends.iter().map(Point::gc_sst_per_s))
    }

    fn show_progress(&self, replayer: &mut Replayer<'_>) {
        let (done, total) = (replayer.totals().written_pages, Some(replayer.cap_pages));
        replayer.set_progress(Progress { phase: Phase::Replaying, done, total });
    }

    fn totals(&self, replayer: &mut Replayer<'_>) -> Totals {
        let mut totals = replayer.totals();
        totals.requests += self.skipped.requests;
        totals.latency_ns += self.skipped.latency_ns;
        totals
    }

    fn point(&self, replayer: &mut Replayer<'_>, round: u64, round_start: Totals) -> Point {
        let time_ns = replayer.simulation.now_ns().saturating_add(self.skipped.time_ns);
        Point::new(time_ns, round, self.totals(replayer), round_start)
    }

    fn note_wear(&mut self, replayer: &mut Replayer<'_>) {
        let written_pages = replayer.totals().written_pages;
        let device = replayer.simulation.device();
        let drive_writes = written_pages as f64 / device.user_pages() as f64;
        let last = self.wear.drive_writes.last().copied().unwrap_or(0.0);
        if drive_writes >= last + WEAR_STEP * last.max(2.0) {
            self.wear.drive_writes.push(drive_writes);
            self.wear.erase_std.push(EraseCounts::new(&replayer.simulation.wear(), device).std);
        }
    }
}
