//! Warnings about a trace as a whole: a clock that jumps, units that look wrong.

use flashlane_base::units::{SECTOR_BYTES, rough_bytes, rough_duration};

use super::origin::{Origin, Reading};
use super::survey::{Moment, Survey};

/// A step of the clock is a jump if it is this many times all the shorter steps together.
const JUMP_FACTOR: u128 = 10;
/// Few traced hosts sustained more, so a trace that seems to has its unit of time wrong.
const MAX_BYTES_PER_NS: f64 = 8.0;
const PLAUSIBLE_GAP_NS: std::ops::Range<f64> = 500.0..3.6e12;
const PLAUSIBLE_SIZE_BYTES: std::ops::Range<f64> = 1024.0..4_194_304.0;

pub fn warnings(survey: &Survey, span_ns: u64, origin: &Origin, reading: &Reading) -> Vec<String> {
    let mut warnings = Vec::new();
    let jumps = jumps(survey);
    for jump in jumps {
        let length = rough_duration(jump.ns as f64);
        let text = format!(
            "the clock jumps by {length}, far more than in the rest of the trace. Times are kept \
             as written; correct them, or use --mode saturated, which ignores them"
        );
        warnings.push(origin.say_at(jump.line, text));
    }
    if survey.backward_steps > 0 {
        let Moment { ns, line } = survey.longest_backward;
        let rows = match survey.backward_steps {
            1 => "1 request is".to_owned(),
            count => format!("{count} requests are"),
        };
        let text = format!(
            "{rows} out of time order, so the trace was sorted (the clock goes back furthest, by \
             {}, at {})",
            rough_duration(ns as f64),
            origin.place(line)
        );
        warnings.push(origin.say_at(survey.first_backward_line, text));
    }
    if reading.guessed_time_unit && jumps.is_empty() {
        warnings.extend(doubt_time(survey, span_ns).map(|text| origin.say(text)));
    }
    if let Some(unit_bytes) = reading.guessed_size_unit {
        warnings.extend(doubt_size(survey, unit_bytes).map(|text| origin.say(text)));
    }
    warnings
}

fn jumps(survey: &Survey) -> &[Moment] {
    let mut rest_ns = survey.travelled_ns;
    let mut count = 0;
    for (rank, step) in survey.long_steps.iter().enumerate() {
        rest_ns -= u128::from(step.ns);
        let is_exception = 2 * (rank as u64 + 1) < survey.count;
        if is_exception && u128::from(step.ns) > JUMP_FACTOR * rest_ns {
            count = rank + 1;
        }
    }
    &survey.long_steps[..count]
}

fn doubt_time(survey: &Survey, span_ns: u64) -> Option<String> {
    let gap_ns = span_ns as f64 / (survey.count - 1).max(1) as f64;
    let bytes_per_ns = survey.moved_bytes as f64 / survey.count as f64 / gap_ns;
    let is_plausible = PLAUSIBLE_GAP_NS.contains(&gap_ns) && bytes_per_ns <= MAX_BYTES_PER_NS;
    (span_ns > 0 && !is_plausible).then(|| {
        format!(
            "with the guessed unit of time, a request arrives every {} ({}/s) for {}, which is \
             implausible. If the guess is wrong, set --time-unit",
            rough_duration(gap_ns),
            rough_bytes(bytes_per_ns * 1e9),
            rough_duration(span_ns as f64),
        )
    })
}

fn doubt_size(survey: &Survey, unit_bytes: u64) -> Option<String> {
    let mean_bytes = survey.moved_bytes as f64 / survey.count as f64;
    let finding = if unit_bytes == 1 && !survey.address_bits.is_multiple_of(SECTOR_BYTES) {
        "some offsets or sizes are not multiples of 512 bytes".to_owned()
    } else if mean_bytes > 0.0 && !PLAUSIBLE_SIZE_BYTES.contains(&mean_bytes) {
        format!("the mean request is {}", rough_bytes(mean_bytes))
    } else {
        return None;
    };
    Some(format!(
        "with the guessed units, {finding}, which is implausible. If the guess is wrong, set \
         --size-unit and --offset-unit (bytes, sectors or a size such as 4KiB)"
    ))
}
