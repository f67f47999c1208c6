//! Generated workloads: `synthetic:KEY=VALUE,...` and the stand-ins `like:PAPER/NAME`.

mod arrivals;
mod coverage;
mod locality;
mod pattern;
mod size;
mod spec;
mod stand_in;
mod stream;

pub use spec::Spec;
pub use stand_in::{StandIn, stand_ins};
pub use stream::Stream;

use crate::Error;

type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// Reads a generator's description. `None` means that the text is not one, so it names a file.
pub fn parse(text: &str) -> Option<Result<Spec, Error>> {
    let spec = match text.split_once(':')? {
        ("synthetic", settings) => Spec::default().with(settings),
        ("like", rest) => {
            let (name, settings) = rest.split_once(',').unwrap_or((rest, ""));
            stand_in::spec(name.trim()).and_then(|spec| spec.with(settings))
        }
        _ => return None,
    };
    Some(spec.map_err(refusal))
}

fn refusal(why: String) -> Error {
    crate::bad_input(format!("synthetic workload: {why}"))
}

/// Refuses `word`, with the nearest of the `known` words or else all of them.
fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    match flashlane_base::nearest(word, known.iter().copied()).filter(|&near| near != word) {
        Some(near) => format!("unknown {what} '{word}'; did you mean '{near}'?"),
        None => format!("unknown {what} '{word}'; choose from {}", known.join(", ")),
    }
}
