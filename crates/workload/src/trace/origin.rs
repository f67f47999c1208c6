//! Where a trace came from, so that a diagnostic can name a place in it.

use flashlane_base::{Diagnostic, Error, Place};

#[derive(Debug, Clone)]
pub struct Origin {
    pub name: String,
    /// What the input is counted in: `line`, `row`, `event` or `request`.
    pub item: &'static str,
}

impl Origin {
    pub fn file(&self) -> Place {
        Place::file(&self.name)
    }

    pub fn place(&self, line: u64) -> Place {
        Place { file: self.name.clone(), position: Some((self.item, line)) }
    }

    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        diagnostic.at(self.file()).into()
    }

    pub fn error_at(&self, line: u64, diagnostic: Diagnostic) -> Error {
        diagnostic.at(self.place(line)).into()
    }
}
