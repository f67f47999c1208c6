//! Rounds of the workload on one drive, until it settles.
//!
//! Tavakkol et al. (ACM TOMPECS 1(2), 2016, section 6) stop when RT-SST and GC-SST each vary by under
//! 1% over five rounds. Those are averages since the start, so they can look settled while the drive
//! is still changing. Two windows in a row must therefore agree as well.

use std::collections::VecDeque;

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::Device;

use super::curves::{Point, Recorder};
use crate::caveats;
use crate::metrics::{Arrivals, EraseCounts, Figures, Period, SteadyState, WearCurve};
use crate::observer::{Phase, Progress};
use crate::options::Mode;
use crate::replay::{Replayer, Totals};

const SAMPLES_PER_ROUND: u64 = 16;
/// The wear curve gets a point when the host's writes have grown by this share.
const WEAR_STEP: f64 = 0.05;
const WINDOW_ROUNDS: u64 = 5;
const TOLERANCE: f64 = 0.01;
/// A workload that touches more pages than this for each that it writes would take hours to fill a drive.
const MAX_PAGES_PER_WRITE: u64 = 200;

const SETTLED: &str = "response time, collection rate, write amplification and the planes that \
                       collect each changed by under 1%";

pub(crate) struct Ending {
    /// The last whole window, or what there is of the first.
    pub period: Period,
    pub arrivals: Arrivals,
    pub steady_state: SteadyState,
    /// The warning, if it did not settle.
    pub unsettled: Option<Diagnostic>,
}

/// Where a window began.
#[derive(Clone, Copy)]
struct Mark {
    rounds: u64,
    totals: Totals,
    admitted: u64,
    arrival_ns: u64,
    lag_ns: u64,
}

#[derive(Default)]
struct Rounds {
    played: u64,
    recorder: Recorder,
    /// The ends of the last five.
    ends: VecDeque<Point>,
    wear: WearCurve,
}

pub(crate) fn replay_until_steady(
    replayer: &mut Replayer<'_>,
    device: &Device,
    max_drive_writes: f64,
) -> Result<Ending, Error> {
    let user_pages = device.user_pages();
    let mut rounds = Rounds::default();
    rounds.play(replayer, 0)?;
    let mut arrivals = replayer.arrivals();
    let mut period = replayer.drain()?;
    let initial = Box::new(Figures::new(&period, device));

    let cap_pages = (max_drive_writes * user_pages as f64) as u64;
    let mut stop = hopeless(replayer, &arrivals);
    // Round two waits for the drain; after it, arrivals keep their own clock.
    let mut start_ns = next_start_ns(replayer, 0).max(replayer.simulation.now_ns());
    let mut window = Mark { arrival_ns: start_ns, lag_ns: 0, ..Mark::new(replayer, &rounds) };
    let mut windows = 0;
    while stop.is_none() {
        let done = replayer.totals().written_pages;
        replayer.set_progress(Progress { phase: Phase::Replaying, done, total: Some(cap_pages) });
        rounds.play(replayer, start_ns)?;
        start_ns = next_start_ns(replayer, start_ns);

        let now = Mark::new(replayer, &rounds);
        let window_ends = now.rounds - window.rounds >= WINDOW_ROUNDS
            && 2 * (now.totals.written_pages - window.totals.written_pages) >= user_pages;
        if replayer.simulation.is_worn_out() {
            stop = Some(Err(Diagnostic::new("unsettled-worn-out", "the drive wore out first")));
        } else if now.totals.written_pages >= cap_pages {
            stop = Some(Err(capped(max_drive_writes, now.totals)));
        }
        if window_ends || stop.is_some() && windows == 0 {
            let earlier = std::mem::replace(&mut period, replayer.end_period()?);
            let (span_ns, added_lag_ns) = (
                now.arrival_ns.saturating_sub(window.arrival_ns),
                now.lag_ns.saturating_sub(window.lag_ns),
            );
            arrivals = Arrivals::new(now.admitted - window.admitted, span_ns, added_lag_ns);
            if window_ends && !replayer.simulation.is_worn_out() {
                let settled = windows > 0 && rounds.are_steady() && agree(&earlier, &period);
                stop = verdict(&period, &arrivals, settled).or(stop);
            }
            (window, windows) = (now, windows + 1);
        }
    }
    replayer.drain()?;
    let unsettled = stop.and_then(Result::err);
    let steady_state = SteadyState {
        converged: unsettled.is_none(),
        reason: unsettled.as_ref().map_or(SETTLED.into(), Diagnostic::to_string),
        rounds: rounds.played,
        drive_writes: replayer.totals().written_pages as f64 / user_pages as f64,
        initial,
        erase_counts: EraseCounts::new(replayer.simulation.wear(), device),
        curves: rounds.recorder.curves(user_pages),
        wear_curve: rounds.wear,
    };
    let unsettled = unsettled.map(|reason| reason.about("no steady state"));
    Ok(Ending { period, arrivals, steady_state, unsettled })
}

/// Why to stop: with `Ok`, because the drive has settled.
type Stop = Option<Result<(), Diagnostic>>;

/// Whether the first round already shows that replay is pointless.
fn hopeless(replayer: &mut Replayer<'_>, arrivals: &Arrivals) -> Stop {
    let Totals { read_pages, written_pages, requests, .. } = replayer.totals();
    let device = replayer.simulation.device();
    let age_instead = |problem: String| {
        caveats::age_instead(
            Diagnostic::new("unsettled-few-writes", problem),
            Setting::named("steady_state"),
            device,
        )
    };
    let reason = if replayer.simulation.is_worn_out() {
        Diagnostic::new("unsettled-worn-out", "the drive wore out in the first round")
    } else if written_pages == 0 {
        age_instead("the workload writes nothing, so it will never start collection".into())
    } else if requests.max(read_pages + written_pages) > MAX_PAGES_PER_WRITE * written_pages {
        age_instead(format!(
            "the workload writes too little to start collection and keep it going: {written_pages} \
             pages a round, against {read_pages} read"
        ))
    } else if arrivals.offered_iops.is_none() && replayer.mode == Mode::Timed {
        let problem = "all requests arrive at one instant, so their replay would outrun any drive";
        Diagnostic::new("unsettled-outrun", problem)
            .suggest("Use {}", [Setting::to("mode", "saturated")])
    } else {
        return None;
    };
    Some(Err(reason))
}

fn verdict(window: &Period, arrivals: &Arrivals, settled: bool) -> Stop {
    let reason = if arrivals.outran_drive {
        let problem = "arrivals outran the drive, so response time grows without end";
        let settings = [Setting::to("mode", "saturated"), Setting::named("speed")];
        Diagnostic::new("unsettled-outrun", problem)
            .suggest("Use {}, or slow the workload with {}", settings)
    } else if window.programs() == 0 && window.buffer.is_some_and(|it| it.write_hits == it.writes) {
        let problem =
            "the buffer holds all that the workload writes, so it will never start collection";
        Diagnostic::new("unsettled-buffered", problem)
            .suggest("Lower {}", [Setting::named("buffer.size")])
    } else {
        return settled.then_some(Ok(()));
    };
    Some(Err(reason))
}

fn capped(max_drive_writes: f64, totals: Totals) -> Diagnostic {
    let state =
        if totals.collections == 0 { "had not begun to collect" } else { "was still changing" };
    let problem = format!("the drive {state} at the cap of {max_drive_writes} drive-writes");
    Diagnostic::new("unsettled-at-cap", problem)
        .suggest("Raise {}", [Setting::named("max_drive_writes")])
}

/// The next round follows the last arrival after one mean gap.
fn next_start_ns(replayer: &Replayer<'_>, start_ns: u64) -> u64 {
    let gaps = replayer.workload.request_count().saturating_sub(1).max(1);
    let last_ns = replayer.simulation.last_arrival().time_ns;
    last_ns + last_ns.saturating_sub(start_ns) / gaps
}

fn agree(earlier: &Period, later: &Period) -> bool {
    let windows = [earlier, later];
    barely_vary(windows.iter().map(|it| it.write_amplification()))
        && barely_vary(windows.iter().map(|it| Some(it.planes_collecting() as f64)))
}

/// False for zeros too: nothing has settled until collection has begun.
fn barely_vary(values: impl Iterator<Item = Option<f64>>) -> bool {
    let values = values.map(|value| value.unwrap_or(0.0));
    let (low, high) =
        values.fold((f64::MAX, 0.0_f64), |(low, high), it| (low.min(it), high.max(it)));
    high - low < TOLERANCE * low
}

impl Mark {
    fn new(replayer: &mut Replayer<'_>, rounds: &Rounds) -> Mark {
        Mark {
            rounds: rounds.played,
            totals: replayer.totals(),
            admitted: replayer.simulation.host().admitted(),
            arrival_ns: replayer.simulation.last_arrival().time_ns,
            lag_ns: replayer.simulation.last_arrival().lag_ns,
        }
    }
}

impl Rounds {
    fn play(&mut self, replayer: &mut Replayer<'_>, start_ns: u64) -> Result<(), Error> {
        let (round, start) = (self.played + 1, replayer.totals());
        let point =
            |it: &mut Replayer<'_>| Point::new(it.simulation.now_ns(), round, it.totals(), start);
        let stride = (replayer.workload.request_count() / SAMPLES_PER_ROUND).max(1);
        let number = self.played as u32;
        replayer.play(number, start_ns, stride, &mut |it| {
            self.recorder.add(point(it));
            self.note_wear(it);
        })?;
        self.ends.push_back(point(replayer));
        if self.ends.len() as u64 > WINDOW_ROUNDS {
            self.ends.pop_front();
        }
        self.played = round;
        Ok(())
    }

    fn note_wear(&mut self, replayer: &mut Replayer<'_>) {
        let written_pages = replayer.totals().written_pages;
        let (device, wear) = (replayer.simulation.device(), replayer.simulation.wear());
        let drive_writes = written_pages as f64 / device.user_pages() as f64;
        let last = self.wear.drive_writes.last().copied().unwrap_or(0.0);
        if drive_writes >= last + WEAR_STEP * last.max(2.0) {
            self.wear.drive_writes.push(drive_writes);
            self.wear.erase_std.push(EraseCounts::new(wear, device).std);
        }
    }

    fn are_steady(&self) -> bool {
        // A buffer can answer every request at once, and a response time of zero is steady.
        let response_times = self.ends.iter().map(|end| end.rt_sst_us().map(|it| it.max(1e-3)));
        barely_vary(response_times) && barely_vary(self.ends.iter().map(Point::gc_sst_per_s))
    }
}
