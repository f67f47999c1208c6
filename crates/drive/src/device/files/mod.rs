//! Device files, in our format and in other simulators'. A reader turns text into settings.

mod mqsim;
mod peer;
mod ssdsim;
#[cfg(test)]
mod tests;
mod text;
mod toml;

use super::DeviceError;

pub(super) use text::read;

/// Far more than any format has. It bounds the work of comparing them and finding their lines.
const MAX_SETTINGS: usize = 1000;

/// What a file says, before it is checked against the schema.
#[derive(Debug, Default)]
pub(super) struct Document {
    pub settings: Vec<Setting>,
    /// What the reader assumed or left out.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Setting {
    pub key: String,
    pub value: String,
    /// Where it was written, to start a message: "drive.toml, line 3: ".
    pub place: String,
    /// Whether to keep quiet when it has no effect.
    pub quiet: bool,
}

/// A file's text, with its name for messages.
#[derive(Clone, Copy)]
struct Source<'a> {
    name: &'a str,
    text: &'a str,
}

impl Source<'_> {
    /// The start of a message about the line that holds this byte.
    fn place(&self, offset: usize) -> String {
        let before = &self.text.as_bytes()[..offset.min(self.text.len())];
        format!("{}, line {}: ", self.name, 1 + before.iter().filter(|&&b| b == b'\n').count())
    }

    fn error(&self, offset: usize, message: impl std::fmt::Display) -> DeviceError {
        DeviceError(format!("{}{message}", self.place(offset)))
    }

    fn too_many_settings(&self) -> DeviceError {
        DeviceError(format!("{} has far too many settings to be a device file", self.name))
    }
}

/// Reads a device file of any format.
pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Document, DeviceError> {
    let text = text::decode(name, bytes)?;
    let source = Source { name, text: &text };
    if mqsim::detect(&text) {
        mqsim::parse(source)
    } else if ssdsim::detect(&text) {
        ssdsim::parse(source)
    } else {
        toml::parse(source)
    }
}
