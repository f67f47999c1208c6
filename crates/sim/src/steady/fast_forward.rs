//! The way to a steady state without a clock, and a short timed window at its end.
//!
//! What GC has to do depends on the order of the writes, and hardly on their times. Where that is
//! false, the timed window has another write amplification, and the replay goes on with a clock.
//!
//! Writes and trims go straight through the buffer and the FTL, and reads are left out. Only timed
//! rounds are in the request log and the timeline.

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_nand::Use;

use super::convergence::Convergence;
use super::rounds::Rounds;
use crate::metrics::{Arrivals, Period};
use crate::options::Mode;
use crate::replay::{Replayer, Totals};

/// For the curves, a batch of rounds is timed after so many times its length without a clock.
const FUNCTIONAL_PER_TIMED: u64 = 200;
const STRETCHES_PER_WINDOW: u64 = 4;
/// The timed window has at least so many batches of rounds, whose spread gives the standard error.
const MIN_BATCHES: usize = 5;
/// A round of so many requests that is that many batches long is a large sample by itself, so two do.
const LONG_ROUND_REQUESTS: u64 = 1_000_000;
const MAX_STANDARD_ERROR: f64 = 0.005;
/// How far the timed window's write amplification may be from that without a clock.
const MAX_MISMATCH: f64 = 0.02;

pub struct Arrival {
    pub period: Period,
    pub arrivals: Arrivals,
    /// Whether the drive settled without a clock, and a note if it then changed with one.
    pub settled: bool,
    pub mismatch: Option<Diagnostic>,
}

fn timed_instead(problem: String) -> Diagnostic {
    Diagnostic::new("not-fast-forwarded", problem)
        .suggest("{} saves nothing here", [Setting::named("fast_forward")])
}

/// Why this drive needs a clock all the way, if it does.
pub fn obstacle(replayer: &mut Replayer<'_>) -> Option<Diagnostic> {
    let ftl = replayer.simulation.drive.drives()[0].ftl();
    let idles = replayer.mode == Mode::Timed && ftl.idle_after_ns().is_some();
    let device = replayer.simulation.device();
    let commands = [device.commands.multiplane_write, device.commands.copyback];
    let reason = if replayer.tenants.is_some() {
        "the order of the tenants' requests depends on timing"
    } else if device.ftl_kind.allocates_dynamically && commands.contains(&Use::Blind) {
        "the pages that blind commands waste depend on timing"
    } else if device.allocation.strategy.plugin().is_some() {
        "an allocation policy may look at what is busy"
    } else if device.zones().is_some() {
        "a zoned drive has no GC to wait for"
    } else if device.array.avoids_gc && device.array.level > 0 {
        "the drives' turns to collect depend on timing"
    } else if idles {
        "this FTL collects while the host is idle"
    } else if device.media.reclaims() {
        "read reclaim and refresh depend on reads and on time"
    } else if device.wear.erase_limit.is_some() {
        "which blocks wear out first depends on timing"
    } else {
        return None;
    };
    Some(timed_instead(format!("every round was timed, because {reason}")))
}

pub fn fast_forward(
    replayer: &mut Replayer<'_>,
    rounds: &mut Rounds,
    convergence: &mut Convergence,
) -> Result<Arrival, Error> {
    let is_long = replayer.workload.request_count() >= LONG_ROUND_REQUESTS
        && replayer.totals().written_pages >= MIN_BATCHES as u64 * batch_pages(replayer);
    let least_batches = if is_long { 2 } else { MIN_BATCHES };
    let settled = skip_until_settled(replayer, rounds, convergence)?;
    let expected = convergence.write_amplification.filter(|_| settled);
    let allowed = MAX_MISMATCH + convergence.window.grain;
    let agrees = |window: Totals| {
        let both = expected.zip(window.write_amplification());
        both.is_none_or(|(expected, found)| (found / expected - 1.0).abs() <= allowed)
    };
    // The drive starts idle, so the first batch only fills its queues.
    let mark = rounds.mark(replayer);
    play_batch(replayer, rounds)?;
    let period = replayer.end_period()?;
    if replayer.is_capped() {
        let arrivals = rounds.arrivals_since(mark, replayer);
        return Ok(Arrival { period, arrivals, settled: false, mismatch: None });
    }
    convergence.begin_window(replayer, rounds.played);
    let (start, mark, mut batches) = (replayer.totals(), rounds.mark(replayer), Vec::new());
    let (arrivals, is_whole) = loop {
        batches.push(play_batch(replayer, rounds)?);
        let (totals, arrivals) = (replayer.totals(), rounds.arrivals_since(mark, replayer));
        let is_enough = batches.len() >= least_batches
            && (arrivals.outran_drive || is_precise(&batches) && agrees(totals.since(start)));
        let is_whole = is_enough || convergence.is_due(rounds.played, totals);
        if is_whole || replayer.is_capped() {
            break (arrivals, is_whole);
        }
    };
    let window = replayer.totals().since(start);
    let both = expected.zip(window.write_amplification()).filter(|_| !agrees(window));
    let mismatch = both.map(|(expected, found)| {
        timed_instead(format!(
            "the WAF was {expected:.3} without a clock and {found:.3} with one, so the \
             replay went on with every round timed"
        ))
    });
    convergence.begin_window(replayer, rounds.played);
    Ok(Arrival { period: replayer.end_period()?, arrivals, settled: settled && is_whole, mismatch })
}

/// Returns false if the cap leaves room only for the timed window, or if nothing reaches the flash.
fn skip_until_settled(
    replayer: &mut Replayer<'_>,
    rounds: &mut Rounds,
    convergence: &mut Convergence,
) -> Result<bool, Error> {
    let stretch_pages = convergence.pages_left(replayer.totals()).div_ceil(STRETCHES_PER_WINDOW);
    let round_pages = replayer.totals().written_pages / rounds.played;
    // A round too many may be played without a clock, and the first batch is not measured.
    let timed_pages =
        (MIN_BATCHES as u64 + 2) * batch_pages(replayer).next_multiple_of(round_pages);
    let cap_pages = replayer.cap_pages.saturating_sub(timed_pages);
    let mut functional = replayer.functional_rounds();
    let (mut last_timed, mut batch_rounds) = (rounds.played, 1);
    loop {
        let totals = replayer.totals();
        if convergence.is_due(rounds.played, totals) {
            let settled = convergence.end_window(replayer, rounds.played);
            if settled || convergence.write_amplification == Some(0.0) {
                return Ok(settled);
            }
        }
        let Some(to_cap @ 1..) = cap_pages.checked_sub(totals.written_pages) else {
            return Ok(false);
        };
        if rounds.played - last_timed >= FUNCTIONAL_PER_TIMED * batch_rounds {
            let first = rounds.played;
            play_batch(replayer, rounds)?;
            (last_timed, batch_rounds) = (rounds.played, rounds.played - first);
        }
        let pages = convergence.pages_left(replayer.totals()).min(stretch_pages).min(to_cap);
        rounds.skip(replayer, &mut functional, pages)?;
    }
}

/// Mean latency, time for each request, and write amplification.
type Batch = [f64; 3];

/// The pages of a batch: enough for each plane to fill a block, as GC comes in lumps of that size.
fn batch_pages(replayer: &Replayer<'_>) -> u64 {
    let device = replayer.simulation.device();
    let block_pages = u64::from(device.geometry.pages_per_block * device.units_per_page());
    u64::from(device.geometry.planes() * device.array.drives) * block_pages
}

/// Plays a batch of whole rounds, unless the cap cuts one short.
fn play_batch(replayer: &mut Replayer<'_>, rounds: &mut Rounds) -> Result<Batch, Error> {
    let pages = batch_pages(replayer);
    let (start, start_ns) = (replayer.totals(), replayer.simulation.now_ns());
    loop {
        rounds.play(replayer)?;
        let batch = replayer.totals().since(start);
        if batch.programs.max(batch.written_pages) >= pages || replayer.is_capped() {
            let sums = [batch.latency_ns as f64, (replayer.simulation.now_ns() - start_ns) as f64];
            let [latency, time] = sums.map(|sum| sum / batch.requests.max(1) as f64);
            return Ok([latency, time, batch.write_amplification().unwrap_or(0.0)]);
        }
    }
}

fn is_precise(batches: &[Batch]) -> bool {
    let count = batches.len() as f64;
    (0..3).all(|figure| {
        let values = || batches.iter().map(move |batch| batch[figure]);
        let mean = values().sum::<f64>() / count;
        let variance = values().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        (variance / count).sqrt() <= MAX_STANDARD_ERROR * mean
    })
}
