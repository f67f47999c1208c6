//! The text of a file that describes tenants, and how it is told from a trace.

use std::path::{Path, PathBuf};

use flashlane_base::{Diagnostic, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mix,
}

impl Kind {
    pub const ALL: [Kind; 1] = [Kind::Mix];

    /// As `--format` writes it.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Mix => "mix",
        }
    }

    /// The kind of file that starts with these lines, if it is not a trace.
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Kind> {
        let starts_tenants = |line: &str| {
            let rest = line.trim_start_matches(['[', ' ', '\t']).strip_prefix("tenants");
            rest.is_some_and(|rest| rest.trim_start().starts_with(['.', ']', '=']))
        };
        lines.take(64).any(starts_tenants).then_some(Kind::Mix)
    }
}

#[derive(Debug)]
pub struct Document {
    pub kind: Kind,
    /// What messages call it.
    pub name: String,
    /// Where the files that it names are looked for.
    pub folder: PathBuf,
    /// With plain spaces and line ends.
    pub text: String,
}

impl Document {
    pub const MAX_BYTES: usize = 4 << 20;

    pub fn new(kind: Kind, name: String, path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let refuse = |problem: &str, remedy| {
            Err(Diagnostic::new("not-a-workload-file", problem)
                .at(Place::file(&name))
                .remedy(remedy))
        };
        if bytes.len() > Self::MAX_BYTES {
            return refuse("larger than 4 MiB, the limit for a file of tenants", "is it a trace?");
        }
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_end_matches(['\0', '\u{1a}', '\n', '\r']).replace('\u{feff}', "");
        if text.contains(|c: char| c.is_control() && !c.is_whitespace()) {
            return refuse("holds control characters, such as colour codes", "remove them");
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        Ok(Self { kind, name, folder: path.parent().unwrap_or(Path::new("")).into(), text })
    }

    pub fn file(&self) -> Place {
        Place::file(&self.name)
    }

    pub fn place(&self, at_byte: usize) -> Place {
        let before = &self.text.as_bytes()[..at_byte.min(self.text.len())];
        Place::line(&self.name, 1 + memchr::memchr_iter(b'\n', before).count() as u64)
    }
}
