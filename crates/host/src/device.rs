//! The one interface through which a host uses a drive.

use flashlane_base::{Diagnostic, Lpn};
use flashlane_workload::{Op, Request};

/// A drive as its host sees it: requests take slots, time passes, and completions free the slots.
///
/// An instant stays open until time next advances. The requests that are submitted in it count as
/// simultaneous, and may share flash commands.
pub trait Device {
    fn now_ns(&self) -> u64;

    fn has_slot(&self) -> bool;

    /// The requests that hold a slot.
    fn outstanding(&self) -> u32;

    /// When the controller next has room for a request of this kind.
    fn fetches_from_ns(&self, op: Op) -> u64;

    /// Gives a free slot to a request from a submission queue. Its latency counts from its own
    /// time, which is not in the future. Returns its number: requests are numbered from 0.
    fn submit(&mut self, request: &Request, queue: u32) -> u64;

    /// Prefetches for the requests that will be submitted next. Call it before every
    /// [`PREFETCH_GROUP`](crate::PREFETCH_GROUP) of them, or never: it changes no result.
    fn prefetch(&mut self, coming: &[Request]);

    /// Nothing completes before this time, which is `NEVER` if the drive is at rest.
    fn next_event_ns(&self) -> u64;

    /// Moves the clock on. Where no request could tell, the flash may be a little ahead of it or
    /// behind, but at `horizon_ns` they are together.
    fn advance(&mut self, wake: Wake, horizon_ns: u64) -> Halt;

    fn has_completion(&self) -> bool;

    /// Takes a request that has completed by now, which frees its slot.
    fn pop_completion(&mut self) -> Option<Completion>;

    /// The LPN of each program of the host's data since the caller last emptied this list. The
    /// first call starts the list, which gives each tenant its own WAF.
    fn programmed(&mut self) -> &mut Vec<Lpn>;
}

/// When the host next wants the clock to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    /// At this time. The clock may also stop at a completion before it.
    At(u64),
    /// At the next completion, or at this time if that is sooner.
    ByCompletion(u64),
}

/// Why [`Device::advance`] came back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// The clock is where it was asked to be.
    Done,
    /// It has run for some milliseconds. The caller can report progress, and then ask again.
    Paused,
    /// Nothing will ever happen, or not within the range of the clock.
    Silent,
    WornOut,
}

#[derive(Debug, Clone)]
pub struct Completion {
    pub number: u64,
    pub op: Op,
    pub is_fua: bool,
    pub status: Status,
    pub arrival_ns: u64,
    pub latency_ns: u64,
    /// The submission queue that it came from.
    pub queue: u32,
    /// For an append, where its data went.
    pub offset_bytes: u64,
    pub size_bytes: u64,
    /// The logical pages that it touched.
    pub pages: u32,
}

#[derive(Debug, Clone)]
pub enum Status {
    Success,
    /// The request was not valid. It took no time, changed nothing and is in no figure.
    Rejected(Box<Diagnostic>),
}
