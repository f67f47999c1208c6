//! Replay until the drive settles.
//!
//! Tavakkol et al. (ACM TOMPECS 1(2), 2016, section 6) stop when RT-SST and GC-SST each vary by under
//! 1% over five rounds. Those are averages since the start, so they can look settled while the drive
//! is still changing. Two windows in a row must therefore agree as well, and the drive's state must
//! have come to rest.

use flashlane_base::{Diagnostic, Error};
use flashlane_device::Device;

use super::convergence::Convergence;
use super::fast_forward::{Arrival, fast_forward, obstacle};
use super::rounds::Rounds;
use super::verdict::{capped, hopeless, verdict};
use crate::metrics::{Arrivals, EraseCounts, Figures, Period, SteadyState};
use crate::options::RunOptions;
use crate::replay::Replayer;

const SETTLED: &str = "response time, collection rate, write amplification and the planes that \
                       collect each changed by under";

pub(crate) struct Ending {
    /// The last whole window, or what there is of the first.
    pub period: Period,
    pub arrivals: Arrivals,
    pub steady_state: SteadyState,
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
}

pub(crate) fn replay_until_steady(
    replayer: &mut Replayer<'_>,
    device: &Device,
    options: &RunOptions,
) -> Result<Ending, Error> {
    let user_pages = device.user_pages();
    let mut rounds = Rounds::default();
    // The first round is an ordinary run, and is played whole.
    rounds.play(replayer)?;
    replayer.cap_pages = (options.max_drive_writes * user_pages as f64) as u64;
    let mut arrivals = replayer.arrivals();
    let mut period = rounds.drain(replayer)?;
    let initial = Box::new(Figures::new(&period, device));

    let (mut stop, mut notes) =
        (hopeless(replayer, &arrivals, options.steady_setting()), Vec::new());
    if stop.is_none() && replayer.is_capped() {
        stop = Some(Err(capped(options.max_drive_writes, replayer.totals(), None)));
    }
    let mut convergence = Convergence::new(replayer, rounds.played);
    let mut has_window = false;
    if options.fast_forward && stop.is_none() {
        notes.extend(obstacle(replayer));
        if notes.is_empty() {
            let (settled, mismatch);
            Arrival { period, arrivals, settled, mismatch } =
                fast_forward(replayer, &mut rounds, &mut convergence)?;
            let is_capped = replayer.is_capped();
            stop = verdict(&period, &arrivals, settled && Option::is_none(&mismatch)).or(is_capped
                .then(|| {
                    Err(capped(
                        options.max_drive_writes,
                        replayer.totals(),
                        convergence.drift.cause(),
                    ))
                }));
            notes.extend(mismatch.filter(|_| stop.is_none()));
            has_window = true;
        }
    }
    let mut window = rounds.mark(replayer);
    while stop.is_none() {
        rounds.play(replayer)?;
        let totals = replayer.totals();
        let window_ends = convergence.is_due(rounds.played, totals);
        let is_worn_out = replayer.simulation.is_worn_out();
        let is_last = is_worn_out || replayer.is_capped();
        if window_ends || is_last && !has_window {
            (period, arrivals) = (replayer.end_period()?, rounds.arrivals_since(window, replayer));
            if window_ends && !is_worn_out {
                let settled =
                    convergence.end_window(replayer, rounds.played) && rounds.are_steady();
                stop = verdict(&period, &arrivals, settled);
            }
            (window, has_window) = (rounds.mark(replayer), true);
        }
        if is_worn_out {
            stop = Some(Err(Diagnostic::new("unsettled-worn-out", "the drive wore out first")));
        } else if is_last && stop.is_none() {
            stop = Some(Err(capped(options.max_drive_writes, totals, convergence.drift.cause())));
        }
    }
    replayer.drain()?;
    let unsettled = stop.and_then(Result::err);
    let percent = 100.0 * convergence.tolerance();
    let settled = format!("{SETTLED} {percent:.0}%, and the blocks have come to rest");
    let steady_state = SteadyState {
        converged: unsettled.is_none(),
        reason: unsettled.as_ref().map_or(settled, Diagnostic::to_string),
        rounds: rounds.played,
        timed_rounds: rounds.timed,
        drive_writes: replayer.totals().written_pages as f64 / user_pages as f64,
        initial,
        erase_counts: EraseCounts::new(&replayer.simulation.wear(), device),
        curves: rounds.recorder.curves(user_pages),
        wear_curve: rounds.wear,
    };
    let warnings = Vec::from_iter(unsettled.map(|reason| reason.about("no steady state")));
    Ok(Ending { period, arrivals, steady_state, warnings, notes })
}
