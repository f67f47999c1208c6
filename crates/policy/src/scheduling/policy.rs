//! What a scheduler policy is.

use dyn_clone::DynClone;
use flashlane_nand::Operation;

use crate::report::Reporter;

/// An operation that may start without breaking a rule of the flash or passing a hazard.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub operation: Operation,
    /// Why the flash is used, as results name it.
    pub cause: &'static str,
    /// `None` for the drive's own work.
    pub tenant: Option<u16>,
    /// When it reached the flash's queues.
    pub arrival_ns: u64,
    /// The time that it still needs, on the channel and in the cells, if nothing is in its way.
    pub duration_ns: u64,
    /// Whether it is the program or erase under way, which the other candidates would suspend.
    pub is_started: bool,
}

impl Candidate {
    /// As users know it, to whom a copyback and a one-shot program are programs.
    pub fn op_name(&self) -> &'static str {
        match self.operation {
            Operation::Read => "read",
            Operation::Program | Operation::OneShot | Operation::Copyback => "program",
            Operation::Erase => "erase",
        }
    }
}

/// One die's choice.
#[derive(Debug, Clone, Copy)]
pub struct Waiting<'a> {
    /// Two or more, oldest first.
    pub candidates: &'a [Candidate],
    /// Its number in the drive. The first die stands for a chip whose dies work as one.
    pub die: u32,
    pub now_ns: u64,
    /// How long a read that is chosen would wait for a suspension. It is 0 if none is needed.
    pub suspend_ns: u64,
}

/// Each run makes its own instance, so a policy may keep state.
pub trait SchedulerPolicy: DynClone + Send {
    /// The index of the candidate that goes next.
    fn choose(&mut self, waiting: Waiting<'_>) -> usize;

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(SchedulerPolicy);

#[derive(Clone)]
pub struct OldestFirst;

impl SchedulerPolicy for OldestFirst {
    fn choose(&mut self, _: Waiting<'_>) -> usize {
        0
    }
}
