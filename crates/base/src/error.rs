//! Why a piece of work gave no result.

use crate::diagnostic::Diagnostic;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Bad input, which the user can mend.
    #[error("{0}")]
    Input(Box<Diagnostic>),
    /// The simulator, or the system under it, could not go on.
    #[error("{0}")]
    Failed(Box<Diagnostic>),
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn failed(diagnostic: Diagnostic) -> Error {
        Error::Failed(Box::new(diagnostic))
    }

    /// The same kind of error, with its diagnostic changed.
    pub fn reworded(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Error {
        match self {
            Error::Input(diagnostic) => change(*diagnostic).into(),
            Error::Failed(diagnostic) => Error::failed(change(*diagnostic)),
            Error::Interrupted => self,
        }
    }

    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match self {
            Error::Input(diagnostic) | Error::Failed(diagnostic) => Some(diagnostic),
            Error::Interrupted => None,
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Input(Box::new(diagnostic))
    }
}

/// A broken rule inside the simulator. It is one pointer wide, as the hot paths return it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(Box<Diagnostic>);

impl Fault {
    #[cold]
    pub fn new(code: &'static str, problem: impl Into<String>) -> Fault {
        let remedy =
            "This is a fault in Flashlane: please report it, with the command that you ran";
        Fault(Box::new(Diagnostic::new(code, problem).remedy(remedy)))
    }
}

/// Fails an audit unless `invariant`, which is put as a sentence, holds.
pub fn ensure(holds: bool, invariant: &str) -> Result<(), Fault> {
    let broken = || Fault::new("broken-invariant", format!("it is not true that {invariant}"));
    holds.then_some(()).ok_or_else(broken)
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::Failed(fault.0)
    }
}
