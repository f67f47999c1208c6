//! The simulation under its clock: clients' commands in, and their completions out when they are due.

use std::ops::Range;
use std::time::Duration;

use flashlane_base::{Error, NEVER, RemedyPart};
use flashlane_host::Completion;
use flashlane_sim::{Observer, Outcome, Simulation};
use flashlane_workload::{Op, Request};
use rustc_hash::FxHashMap;

use crate::clock::{Clock, RealTime};
use crate::protocol::{Command, Kind, MAX_PAYLOAD_BYTES};

/// A sleep ends late by tens of microseconds, so the last stretch of a wait is spent polling.
const POLLED: Duration = Duration::from_micros(100);
/// How far the drive's background work may fall behind, which the next request has to catch up.
const BACKGROUND_STEP: Duration = Duration::from_millis(1);

pub struct Drive {
    simulation: Simulation,
    pub clock: Clock,
    /// `None` without a clock, and before the first request.
    time: Option<RealTime>,
    page_bytes: u64,
    /// The job of each request in the simulation, by the request's number.
    jobs: FxHashMap<u64, usize>,
    /// Set once requests have been abandoned. The simulation then stands still, so that they never count.
    is_halted: bool,
}

impl Drive {
    pub fn new(simulation: Simulation, clock: Clock) -> Drive {
        let page_bytes = simulation.device().logical_page_bytes().into();
        Drive {
            simulation,
            clock,
            time: None,
            page_bytes,
            jobs: FxHashMap::default(),
            is_halted: false,
        }
    }

    /// The simulated time by the real clock, if that runs.
    pub fn now_ns(&self) -> Option<u64> {
        self.time.as_ref().map(RealTime::now_ns)
    }

    /// The time at which a request arrives that came at `seen_ns`. The first one starts the clock.
    fn arrival_ns(&mut self, seen_ns: Option<u64>) -> u64 {
        if let (Clock::Real { slowdown }, None) = (self.clock, self.time) {
            self.time = Some(RealTime::starting_now(slowdown));
        }
        // Rounded up, so that no latency comes out short.
        seen_ns.map_or(0, |it| it + 1)
    }

    /// Gives the drive a valid command, and returns the number of completions that its job will get.
    pub fn submit(&mut self, command: &Command, hint: u8, seen_ns: Option<u64>, job: usize) -> u32 {
        let (arrival_ns, before) = (self.arrival_ns(seen_ns), self.jobs.len());
        let mut submit = |op, bytes: Range<u64>| {
            let is_write = op == Op::Write;
            let number = self.simulation.submit(Request {
                arrival_ns,
                op,
                offset_bytes: bytes.start,
                size_bytes: bytes.end - bytes.start,
                hint: if is_write { hint } else { 0 },
                fua: is_write && command.needs_sync(),
                ..Request::default()
            });
            self.jobs.insert(number, job);
        };
        let Range { start, end } = command.bytes();
        match command.kind {
            Kind::Read => submit(Op::Read, start..end),
            Kind::Write => submit(Op::Write, start..end),
            Kind::Trim => submit(Op::Trim, start..end),
            Kind::Flush => submit(Op::Flush, 0..0),
            Kind::WriteZeroes if command.forbids_hole() => {
                for from in (start..end).step_by(MAX_PAYLOAD_BYTES as usize) {
                    submit(Op::Write, from..end.min(from + u64::from(MAX_PAYLOAD_BYTES)));
                }
            }
            // A drive unmaps whole pages, and has to write the zeroes in parts of pages.
            Kind::WriteZeroes => {
                let first = start.next_multiple_of(self.page_bytes).min(end);
                let last = (end - end % self.page_bytes).max(first);
                let parts =
                    [(Op::Write, start..first), (Op::Trim, first..last), (Op::Write, last..end)];
                for (op, bytes) in parts.into_iter().filter(|it| !it.1.is_empty()) {
                    submit(op, bytes);
                }
            }
            Kind::Disconnect | Kind::Unknown => unreachable!("the connection deals with these"),
        }
        (self.jobs.len() - before) as u32
    }

    /// Runs the simulation up to the clock, or without one until it has served every request. `completed`
    /// gets each completion with its job.
    pub fn step(
        &mut self,
        observer: &mut dyn Observer,
        mut completed: impl FnMut(usize, Completion),
    ) -> Result<(), Error> {
        if self.is_halted {
            return Ok(());
        }
        // With nothing to serve, this marks where the run ends if no more requests come.
        if self.clock == Clock::None || self.jobs.is_empty() {
            self.simulation.serve_all(observer)?;
        }
        if let Some(now_ns) = self.now_ns() {
            self.simulation.advance(now_ns, observer)?;
        }
        for completion in self.simulation.take_completions() {
            if let Some(job) = self.jobs.remove(&completion.number) {
                completed(job, completion);
            }
        }
        Ok(())
    }

    /// How long the server may sleep before the next step. `None` is until a request comes.
    pub fn patience(&self) -> Option<Duration> {
        let next_ns =
            Some(self.simulation.next_event_ns()).filter(|&it| it != NEVER && !self.is_halted);
        let left = self.time?.until(next_ns?);
        Some(if self.jobs.is_empty() {
            left.max(BACKGROUND_STEP)
        } else {
            left.saturating_sub(POLLED)
        })
    }

    /// A drive that has worn out completes nothing more.
    pub fn is_worn_out(&self) -> bool {
        self.simulation.is_worn_out()
    }

    /// Gives up the requests in the drive, and returns the job of each. None may be submitted afterwards.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.is_halted |= !self.jobs.is_empty();
        self.jobs.drain().map(|(_, job)| job).collect()
    }

    /// The result, without the advice that only suits a trace.
    pub fn finish(mut self, observer: &mut dyn Observer) -> Result<Outcome, Error> {
        if !self.is_halted {
            self.simulation.drain(observer)?;
        }
        let mut outcome = Outcome::at_end(self.simulation, observer)?;
        // A client waits for its replies, so a deep queue is its choice and no overload.
        outcome.summary.arrivals.iter_mut().for_each(|it| it.outran_drive = false);
        outcome.warnings.retain(|it| it.code != "arrivals-outran-drive");
        for note in &mut outcome.notes {
            if let [.., _, RemedyPart::Setting(last)] = &note.remedy[..]
                && last.key == "steady_state"
            {
                note.remedy.truncate(note.remedy.len() - 2);
            }
        }
        Ok(outcome)
    }
}
