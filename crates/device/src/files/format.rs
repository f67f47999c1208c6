//! Telling the formats of device files apart.

use flashlane_base::Diagnostic;

use super::document::{Document, Source};
use super::text::decode;

/// Reads a device file of any format.
pub fn parse_file(name: &str, bytes: &[u8]) -> Result<Document, Diagnostic> {
    let text = decode(name, bytes)?;
    let source = Source { name, text: &text };
    if super::mqsim::detect(&text) {
        super::mqsim::parse(source)
    } else if super::ssdsim::detect(&text) {
        super::ssdsim::parse(source)
    } else {
        super::toml::parse(source)
    }
}
