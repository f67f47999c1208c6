//! Reading a device file, and telling its format.

use std::fs::File;
use std::io::{self, Read};

use flashlane_base::Diagnostic;
use flashlane_base::text::decode;

use super::document::{Document, Source};
use super::peer::Simulator;
use super::{femu, flashsim, foreign, mqsim, simplessd, ssdsim};
use crate::schema::find_key;

const SIMULATORS: [&Simulator; 5] =
    [&mqsim::MQSIM, &ssdsim::SSDSIM, &simplessd::SIMPLESSD, &flashsim::FLASHSIM, &femu::FEMU];

const MAX_BYTES: usize = 1 << 20;

/// The file's bytes, up to one past the limit: it may be endless.
pub fn read_file(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a device file of any format. The caller applies `overrides`.
pub fn parse_file(
    name: &str,
    bytes: &[u8],
    overrides: &[(&str, &str)],
) -> Result<Document, Diagnostic> {
    if bytes.len() > MAX_BYTES {
        let problem = format!("{name} is larger than 1 MiB, the limit for a device file");
        return Err(Diagnostic::new("not-a-device-file", problem).remedy("is it a trace?"));
    }
    let text = decode(name, bytes, "not-a-device-file")?;
    let source = Source { name, text: &text };
    match SIMULATORS.iter().find(|simulator| (simulator.detect)(&text)) {
        Some(simulator) => simulator.read(source, overrides),
        None => {
            let parsed = super::toml::parse(source);
            let has_keys = parsed.as_ref().is_ok_and(|it| {
                it.settings.iter().any(|it| it.key == "base" || find_key(&it.key).is_ok())
            });
            let readable = SIMULATORS.map(|it| it.name);
            (!has_keys).then(|| foreign::refusal(source, &readable)).flatten().map_or(parsed, Err)
        }
    }
}
