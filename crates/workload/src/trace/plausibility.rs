//! Caveats about a trace as a whole: a clock that jumps, units that look wrong.

use flashlane_base::units::{SECTOR_BYTES, rough_bytes, rough_duration};
use flashlane_base::{Diagnostic, Setting};

use super::interpretation::Interpretation;
use super::observations::{Observations, TimeAtLine};
use super::origin::Origin;
use crate::wording::{list_options, saturated_mode};

/// A step of the clock is a jump if it is this many times all the shorter steps together.
const JUMP_FACTOR: u128 = 10;
/// Few traced hosts sustained more, so a trace that seems to has its unit of time wrong.
const MAX_BYTES_PER_NS: f64 = 8.0;
const PLAUSIBLE_GAP_NS: std::ops::Range<f64> = 1000.0..3.6e12;
const PLAUSIBLE_SIZE_BYTES: std::ops::Range<f64> = 1024.0..4_194_304.0;
const SIZE_UNITS: &str = " to bytes, sectors or a size such as 4KiB";
/// A year. No recording pauses for so long.
const LEAST_CORRUPT_JUMP_NS: u64 = 365 * 24 * 3600 * 1_000_000_000;
/// Fewer requests say too little of a unit, so a caveat about them is only a warning.
pub const LEAST_REQUESTS_TO_REFUSE: u64 = 10;

pub fn warnings(
    observed: &Observations,
    origin: &Origin,
    interpretation: &Interpretation,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    warnings.extend(jumps(observed).iter().map(|jump| describe(jump, origin)));
    if observed.backward_steps > 0 && !interpretation.is_by_completion {
        let TimeAtLine { ns, line } = observed.longest_backward;
        let rows = match observed.backward_steps {
            1 => "1 request is".to_owned(),
            count => format!("{count} requests are"),
        };
        let text = format!(
            "{rows} out of time order, so the trace was sorted (the clock goes back furthest, by \
             {}, at {} {line})",
            rough_duration(ns as f64),
            origin.item
        );
        let place = origin.place(observed.first_backward_line);
        warnings.push(Diagnostic::new("out-of-order", text).at(place));
    }
    warnings
}

fn describe(jump: &TimeAtLine, origin: &Origin) -> Diagnostic {
    let length = rough_duration(jump.ns as f64);
    let text = format!("the clock jumps by {length}, far more than in the rest of the trace");
    let remedy = "Correct the times, stop before them with {}, or ignore them with {}";
    let warning = Diagnostic::new("clock-jump", text);
    warning.suggest(remedy, [Setting::named("limit"), saturated_mode()]).at(origin.place(jump.line))
}

/// A jump that can only be damage, and would make nonsense of every rate.
pub fn corrupt_time(observed: &Observations, origin: &Origin) -> Option<Diagnostic> {
    let longest = jumps(observed).first().filter(|it| it.ns >= LEAST_CORRUPT_JUMP_NS);
    longest.map(|jump| describe(jump, origin))
}

/// The signs that a guessed unit is wrong.
pub fn caveats(
    observed: &Observations,
    span_ns: u64,
    interpretation: &Interpretation,
) -> Vec<Diagnostic> {
    let totals = Totals { count: observed.count, span_ns, moved_bytes: observed.moved_bytes };
    let is_ragged = |unit, bits: u64| unit == Some(1) && !bits.is_multiple_of(SECTOR_BYTES);
    let Interpretation { guessed_offset_unit, guessed_size_unit, .. } = *interpretation;
    let sizes = if is_ragged(guessed_size_unit, observed.size_bits) {
        Some(ragged("sizes", interpretation))
    } else if is_ragged(guessed_offset_unit, observed.offset_bits) {
        Some(ragged("offsets", interpretation))
    } else {
        totals.implausible_sizes().filter(|_| guessed_size_unit.is_some_and(|unit| unit > 1))
    };
    let is_steady = interpretation.guessed_time_unit && jumps(observed).is_empty();
    let times = totals.implausible_times().filter(|_| is_steady);
    // A wrong unit of size also makes the rate implausible, so it comes first.
    interpretation.caveats.iter().cloned().chain(sizes).chain(times).collect()
}

fn ragged(what: &str, interpretation: &Interpretation) -> Diagnostic {
    let problem = format!("{what} were guessed to be bytes, but some are not multiples of 512");
    let options = interpretation.guessed_options.iter().filter(|&&it| it != "time_unit");
    let caveat = Diagnostic::new("implausible-size-unit", problem).remedy("set ");
    list_options(caveat, &options.copied().collect::<Vec<_>>()).remedy(SIZE_UNITS)
}

fn jumps(observed: &Observations) -> &[TimeAtLine] {
    let mut rest_ns = observed.travelled_ns;
    let mut count = 0;
    for (rank, step) in observed.long_steps.iter().enumerate() {
        rest_ns -= u128::from(step.ns);
        let is_exception = 2 * (rank as u64 + 1) < observed.count;
        if is_exception && u128::from(step.ns) > JUMP_FACTOR * rest_ns {
            count = rank + 1;
        }
    }
    &observed.long_steps[..count]
}

/// The totals by which a trace's units are judged plausible.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    pub count: u64,
    pub span_ns: u64,
    pub moved_bytes: u128,
}

impl Totals {
    fn mean_bytes(self) -> f64 {
        self.moved_bytes as f64 / self.count as f64
    }

    pub fn implausible_times(self) -> Option<Diagnostic> {
        let gap_ns = self.span_ns as f64 / self.count.saturating_sub(1).max(1) as f64;
        let bytes_per_ns = self.mean_bytes() / gap_ns;
        let is_plausible = PLAUSIBLE_GAP_NS.contains(&gap_ns) && bytes_per_ns <= MAX_BYTES_PER_NS;
        (self.span_ns > 0 && !is_plausible).then(|| {
            let problem = format!(
                "with the guessed unit of time, a request arrives every {} ({}/s) for {}, which is \
                 implausible",
                rough_duration(gap_ns),
                rough_bytes(bytes_per_ns * 1e9),
                rough_duration(self.span_ns as f64),
            );
            Diagnostic::new("implausible-time-unit", problem)
                .suggest("set {} to ns, us, ms or s", [Setting::named("time_unit")])
        })
    }

    pub fn implausible_sizes(self) -> Option<Diagnostic> {
        let mean_bytes = self.mean_bytes();
        (mean_bytes > 0.0 && !PLAUSIBLE_SIZE_BYTES.contains(&mean_bytes)).then(|| {
            let problem = format!(
                "with the guessed unit of size, the mean request is {}, which is implausible",
                rough_bytes(mean_bytes)
            );
            Diagnostic::new("implausible-size-unit", problem)
                .suggest("set {}", [Setting::named("size_unit")])
                .remedy(SIZE_UNITS)
        })
    }
}
