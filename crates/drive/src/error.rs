//! Why a run gave no result.

use flashlane_nand::Violation;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// The user can mend it; the text says how.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Failed(String),
    #[error("interrupted")]
    Interrupted,
}

/// A broken rule inside the simulator. It is one pointer wide, as the hot paths return it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[allow(clippy::box_collection)]
pub struct Fault(Box<String>);

impl Fault {
    #[cold]
    pub fn new(text: impl Into<String>) -> Fault {
        Fault(Box::new(text.into()))
    }
}

impl From<Violation> for Fault {
    #[cold]
    fn from(violation: Violation) -> Fault {
        Fault::new(format!("the flash refused a command: {violation}"))
    }
}

impl From<Fault> for RunError {
    fn from(fault: Fault) -> RunError {
        RunError::Failed(format!(
            "{fault}. This is a fault in Flashlane: please report it, with the command that you ran"
        ))
    }
}

impl From<flashlane_workload::Error> for RunError {
    fn from(error: flashlane_workload::Error) -> RunError {
        match error {
            flashlane_workload::Error::Interrupted => RunError::Interrupted,
            other => RunError::Input(other.to_string()),
        }
    }
}
