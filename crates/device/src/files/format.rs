//! Telling the formats of device files apart.

use flashlane_base::Diagnostic;

use super::document::{Document, Source};
use super::peer::Simulator;
use super::text::decode;
use super::{femu, flashsim, mqsim, simplessd, ssdsim};

const SIMULATORS: [&Simulator; 5] =
    [&mqsim::MQSIM, &ssdsim::SSDSIM, &simplessd::SIMPLESSD, &flashsim::FLASHSIM, &femu::FEMU];

/// Reads a device file of any format.
pub fn parse_file(name: &str, bytes: &[u8]) -> Result<Document, Diagnostic> {
    let text = decode(name, bytes)?;
    let source = Source { name, text: &text };
    match SIMULATORS.iter().find(|simulator| (simulator.detect)(&text)) {
        Some(simulator) => simulator.read(source),
        None => super::toml::parse(source),
    }
}
