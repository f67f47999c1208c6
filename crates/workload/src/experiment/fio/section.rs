//! One job of a file.

use flashlane_base::{Diagnostic, Place};

use super::log::Log;
use super::spec::Spec;

#[derive(Debug)]
pub struct Section {
    /// The name of the section's tenant.
    pub name: String,
    pub place: Place,
    pub spec: Spec,
    pub phase: u32,
    /// For each of its copies, the numbers of its files among all those of the job file.
    pub files: Vec<Vec<usize>>,
    /// The I/O log that the section replays, in place of generating requests.
    pub log: Option<Log>,
}

impl Section {
    pub fn error(&self, code: &'static str, problem: &str, remedy: &str) -> Diagnostic {
        self.blame(Diagnostic::new(code, problem).remedy(remedy))
    }

    pub fn blame(&self, why: Diagnostic) -> Diagnostic {
        why.about(format!("job {}", self.name)).or_at(self.place.clone())
    }
}
