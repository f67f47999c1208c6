//! Tells a generator's description from the name of a file.

use super::spec::Spec;
use super::substitute;
use super::values::refusal;
use crate::Error;

/// `None` means that the text names a file.
pub fn parse(text: &str) -> Option<Result<Spec, Error>> {
    let spec = match text.split_once(':')? {
        ("synthetic", settings) => Spec::default().with(settings),
        ("like", rest) => {
            let (name, settings) = rest.split_once(',').unwrap_or((rest, ""));
            substitute::spec(name.trim()).and_then(|spec| spec.with(settings))
        }
        _ => return None,
    };
    Some(spec.map_err(refusal))
}
