//! The values of a generator's keys, and how a wrong one is refused.

use flashlane_base::units::{format_bytes, parse_bytes, parse_duration_ns, parse_share};
use flashlane_base::{Diagnostic, Error, nearest};

pub fn refusal(why: Diagnostic) -> Error {
    why.about("synthetic workload").into()
}

pub fn bad_value(problem: impl Into<String>) -> Diagnostic {
    Diagnostic::new("bad-generator-value", problem)
}

/// Values that are each sound, but do not go together.
pub fn conflict(problem: impl Into<String>, remedy: &str) -> Diagnostic {
    Diagnostic::new("conflicting-generator-values", problem).remedy(remedy)
}

/// Refuses `word`, with the nearest of the `known` words or else all of them.
pub fn unknown(what: &str, word: &str, known: &[&str]) -> Diagnostic {
    let remedy = match nearest(word, known.iter().copied()).filter(|&near| near != word) {
        Some(near) => format!("did you mean '{near}'?"),
        None => format!("choose from {}", known.join(", ")),
    };
    Diagnostic::new("unknown-generator-name", format!("unknown {what} '{word}'")).remedy(remedy)
}

pub fn share_of(text: &str) -> Result<f64, Diagnostic> {
    parse_share(text).map_err(bad_value)
}

pub fn duration_ns(text: &str) -> Result<u64, Diagnostic> {
    parse_duration_ns(text).map_err(bad_value)
}

/// Reads `1000000`, `1_000_000` or `1e6`.
pub fn whole_number(text: &str, least: u64, most: u64) -> Result<u64, Diagnostic> {
    // A size without a unit is an exact whole number.
    let number = parse_bytes(text).ok().filter(|_| text.ends_with(|c: char| c.is_ascii_digit()));
    number.filter(|number| (least..=most).contains(number)).ok_or_else(|| {
        let end = if most == u64::MAX { "up".into() } else { format!("to {most}") };
        bad_value(format!("'{text}' is not a whole number from {least} {end}"))
    })
}

pub fn bytes_up_to(text: &str, most_bytes: u64) -> Result<u64, Diagnostic> {
    Some(parse_bytes(text).map_err(bad_value)?)
        .filter(|bytes| (1..=most_bytes).contains(bytes))
        .ok_or_else(|| {
            bad_value(format!("'{text}' must be from 1B to {}", format_bytes(most_bytes)))
        })
}
