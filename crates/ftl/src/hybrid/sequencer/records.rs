//! The sequencer's records: a cleanup is made of jobs, and a job of operations.

use flashlane_base::{Lpn, Ppa};
use flashlane_flash::{Cause, Data, Tag};
use smallvec::SmallVec;

use super::ring::{NUMBER_BITS, NUMBER_MASK};
use crate::hybrid::plan::MergeKind;

/// An FTL tag is one of these kinds over a number: of an operation, or of a turn for a host's read.
pub const OPERATION: u32 = 0;
pub const SOURCE_READ: u32 = 1 << NUMBER_BITS;
pub const HOST_READ: u32 = 2 << NUMBER_BITS;

#[derive(Clone, Copy)]
pub enum Action {
    /// `later` is the page's next write, which waits for this one.
    Write {
        lpn: Lpn,
        tag: Tag,
        tenant: u16,
        since_ns: u64,
        later: Option<u32>,
    },
    /// `source` is the turn that keeps `from` unerased.
    Copy {
        from: Ppa,
        source: u32,
        copyback: bool,
    },
    Erase,
    Ended,
}

#[derive(Clone, Copy)]
pub enum Owner {
    Job(u32),
    /// A write outside any job holds this turn of its logical block.
    Turn(u32),
}

/// A program or an erase.
#[derive(Clone)]
pub struct Operation {
    pub action: Action,
    pub to: Ppa,
    pub data: Data,
    pub cause: Cause,
    pub owner: Owner,
    /// The turn of its physical block.
    pub turn: u32,
    pub waits: u8,
    /// The block's next program, if that waits for this to be submitted.
    pub next: Option<u32>,
}

#[derive(Clone)]
pub struct Cleanup {
    pub cause: Cause,
    /// The jobs that have not ended, apart from the closing one.
    pub jobs_left: u32,
    pub closing: Option<u32>,
    /// The writes that wait for the cleanup to end.
    pub waiting: SmallVec<[u32; 4]>,
    pub ended: bool,
    pub start_ns: Option<u64>,
}

impl Cleanup {
    pub fn new(cause: Cause) -> Cleanup {
        let waiting = SmallVec::new();
        Cleanup { cause, jobs_left: 0, closing: None, waiting, ended: false, start_ns: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MergeStage {
    Waiting,
    Reading,
    Programming,
    Erasing,
    Ended,
}

#[derive(Clone, Copy)]
pub struct MergeJob {
    pub cleanup: u32,
    pub cause: Cause,
    pub kind: Option<MergeKind>,
    /// The turn of its logical block, and that block's job before it. A closing job has neither.
    pub turn: Option<u32>,
    pub previous: Option<u32>,
    /// The job's first operation. The rest have consecutive numbers, programs first.
    pub first: u32,
    pub program_count: u32,
    pub erase_count: u32,
    pub stage: MergeStage,
    /// The events that the job waits for before its next stage.
    pub waits: u32,
}

impl MergeJob {
    pub fn new(cleanup: u32, cause: Cause, first: u32) -> MergeJob {
        MergeJob {
            cleanup,
            cause,
            kind: None,
            turn: None,
            previous: None,
            first,
            program_count: 0,
            erase_count: 0,
            stage: MergeStage::Waiting,
            waits: 1,
        }
    }

    pub fn programs(&self) -> impl Iterator<Item = u32> + use<> {
        (self.first..self.first + self.program_count).map(|number| number & NUMBER_MASK)
    }

    pub fn erases(&self) -> impl Iterator<Item = u32> + use<> {
        let first = self.first + self.program_count;
        (first..first + self.erase_count).map(|number| number & NUMBER_MASK)
    }
}
