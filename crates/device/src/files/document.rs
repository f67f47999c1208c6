//! What a reader of device files takes, and what it gives.

use flashlane_base::{Diagnostic, Place};

/// Starts the comment on a key that has no effect. A line that says so draws no warning.
pub const NO_EFFECT: &str = "# no effect";

/// Far more than any format has. It bounds the work of comparing them and finding their lines.
pub const MAX_SETTINGS: usize = 1000;

/// What a file says, before it is checked against the schema.
#[derive(Debug, Default)]
pub struct Document {
    pub settings: Vec<Assignment>,
    /// What the reader assumed or left out.
    pub notes: Vec<Diagnostic>,
    /// Where the drive may not be the one that the file's own simulator would run.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Assignment {
    pub key: String,
    pub value: String,
    pub place: Option<Place>,
    /// The setting's name in another simulator's file.
    pub peer_name: Option<String>,
    /// Whether to keep quiet when it has no effect.
    pub quiet: bool,
}

impl Assignment {
    /// The setting's name in messages.
    pub fn subject(&self) -> String {
        self.peer_name.as_ref().map_or(self.key.clone(), |name| format!("{name} as {}", self.key))
    }
}

/// A file's text, with its name for messages.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    /// The line that holds this byte.
    pub fn place(&self, offset: usize) -> Place {
        flashlane_base::text::place(self.name, self.text, offset)
    }

    pub fn error(
        &self,
        offset: usize,
        code: &'static str,
        problem: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(code, problem).at(self.place(offset))
    }

    pub fn too_many_settings(&self) -> Diagnostic {
        let problem = format!("{} has far too many settings to be a device file", self.name);
        Diagnostic::new("not-a-device-file", problem).remedy("name a preset, or a device file")
    }
}
