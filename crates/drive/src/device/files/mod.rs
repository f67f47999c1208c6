//! Device files, in our format and in other simulators'. A reader turns text into settings.

mod text;
mod toml;

use super::DeviceError;

pub(super) use text::read;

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
}

/// Reads a device file of any format.
pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Document, DeviceError> {
    let text = text::decode(name, bytes)?;
    toml::parse(Source { name, text: &text })
}
