//! Warnings about a trace as a whole: a clock that jumps, units that look wrong.

use flashlane_base::units::{SECTOR_BYTES, rough_bytes, rough_duration};
use flashlane_base::{Diagnostic, Setting};

use super::interpretation::Interpretation;
use super::observations::{Observations, TimeAtLine};
use super::origin::Origin;
use crate::wording::saturated_mode;

/// A step of the clock is a jump if it is this many times all the shorter steps together.
const JUMP_FACTOR: u128 = 10;
/// Few traced hosts sustained more, so a trace that seems to has its unit of time wrong.
const MAX_BYTES_PER_NS: f64 = 8.0;
const PLAUSIBLE_GAP_NS: std::ops::Range<f64> = 1000.0..3.6e12;
const PLAUSIBLE_SIZE_BYTES: std::ops::Range<f64> = 1024.0..4_194_304.0;

pub fn warnings(
    observed: &Observations,
    span_ns: u64,
    origin: &Origin,
    interpretation: &Interpretation,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let jumps = jumps(observed);
    for jump in jumps {
        let length = rough_duration(jump.ns as f64);
        let text = format!("the clock jumps by {length}, far more than in the rest of the trace");
        let remedy = "Times are kept as written; correct them, or use {}, which ignores them";
        let warning = Diagnostic::new("clock-jump", text).suggest(remedy, [saturated_mode()]);
        warnings.push(warning.at(origin.place(jump.line)));
    }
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
    if interpretation.guessed_time_unit && jumps.is_empty() {
        warnings
            .extend(implausible_times(observed, span_ns).map(|warning| warning.at(origin.file())));
    }
    if let Some(unit_bytes) = interpretation.guessed_size_unit {
        warnings.extend(
            implausible_sizes(observed, unit_bytes).map(|warning| warning.at(origin.file())),
        );
    }
    warnings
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

fn implausible_times(observed: &Observations, span_ns: u64) -> Option<Diagnostic> {
    let gap_ns = span_ns as f64 / (observed.count - 1).max(1) as f64;
    let bytes_per_ns = observed.moved_bytes as f64 / observed.count as f64 / gap_ns;
    let is_plausible = PLAUSIBLE_GAP_NS.contains(&gap_ns) && bytes_per_ns <= MAX_BYTES_PER_NS;
    (span_ns > 0 && !is_plausible).then(|| {
        let problem = format!(
            "with the guessed unit of time, a request arrives every {} ({}/s) for {}, which is \
             implausible",
            rough_duration(gap_ns),
            rough_bytes(bytes_per_ns * 1e9),
            rough_duration(span_ns as f64),
        );
        Diagnostic::new("implausible-time-unit", problem)
            .suggest("If the guess is wrong, set {}", [Setting::named("time_unit")])
    })
}

fn implausible_sizes(observed: &Observations, unit_bytes: u64) -> Option<Diagnostic> {
    let mean_bytes = observed.moved_bytes as f64 / observed.count as f64;
    let finding = if unit_bytes == 1 && !observed.address_bits.is_multiple_of(SECTOR_BYTES) {
        "some offsets or sizes are not multiples of 512 bytes".to_owned()
    } else if mean_bytes > 0.0 && !PLAUSIBLE_SIZE_BYTES.contains(&mean_bytes) {
        format!("the mean request is {}", rough_bytes(mean_bytes))
    } else {
        return None;
    };
    let problem = format!("with the guessed units, {finding}, which is implausible");
    Some(Diagnostic::new("implausible-size-unit", problem).suggest(
        "If the guess is wrong, set {} and {} (bytes, sectors or a size such as 4KiB)",
        ["size_unit", "offset_unit"].map(Setting::named),
    ))
}
