//! Workloads that share a drive: tenants, and the jobs that submit their requests.

use std::ops::Range;

use crate::{Error, Request};

/// The most jobs, and so the most tenants, in one workload.
pub const MAX_JOBS: usize = 4096;

/// The deepest queue that NVMe has.
pub const MAX_QUEUE_DEPTH: u64 = 1 << 16;

/// A workload with its own address range and results.
pub struct Tenant<'a> {
    /// No two tenants of a workload have the same.
    pub name: String,
    /// Its place among the workload's tenants, which it keeps when it runs without the others.
    pub number: u16,
    pub qos: QosSettings,
    /// The drive's bytes that it addresses. Ranges of different tenants may overlap. Only a table's
    /// tenants, whose range is the whole drive, may have requests past it, which wrap as a trace's do.
    pub range: Range<u64>,
    /// At least one, and not all need be of one phase. Their results are counted together.
    pub jobs: Vec<Job<'a>>,
}

/// How the drive is to treat a tenant. None of this has been checked against the drive.
#[derive(Debug, Clone, PartialEq)]
pub struct QosSettings {
    /// The share of each of its jobs under weighted arbitration, from 1.
    pub weight: u32,
    /// The channels that its data is confined to, from 0: sorted, distinct and not empty.
    pub channels: Option<Vec<u32>>,
    /// The chips of those channels that its data is confined to, listed likewise.
    pub chips: Option<Vec<u32>>,
    /// `None` leaves the buffer as the drive has it.
    pub cache_mode: Option<CacheMode>,
}

impl Default for QosSettings {
    fn default() -> Self {
        Self { weight: 1, channels: None, chips: None, cache_mode: None }
    }
}

/// What the drive's buffer keeps of a tenant's data: MQSim's `Device_Level_Data_Caching_Mode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheMode {
    Off,
    Writes,
    Reads,
    ReadsAndWrites,
}

/// When a job's requests are submitted. A request's latency runs from its submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pacing {
    /// Submits each request at its `arrival_ns`, however many are outstanding.
    Timed,
    /// Each as soon as fewer than `queue_depth` are outstanding, but not before its `arrival_ns`.
    /// `None` stands for as many as the drive has slots.
    Saturated { queue_depth: Option<u32> },
}

/// When a job runs, and how. Its ramp and its runtime count from its own start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Schedule {
    pub pacing: Pacing,
    /// Phase 0 starts with the run, and each later one when every job of the earlier ones has
    /// ended and its requests have completed. Phases are numbered without gaps.
    pub phase: u32,
    /// The job starts with its phase, but no sooner than this after the start of the run.
    pub delay_ns: u64,
    /// Requests that are submitted earlier than this are served, but left out of the results.
    pub ramp_ns: u64,
    /// The job submits nothing at or after `ramp_ns + runtime_ns`, even if it has requests left.
    pub runtime_ns: Option<u64>,
    /// Whether it never runs out of requests, so that only a time ends it.
    pub is_endless: bool,
    /// Of a phase's jobs that have this, the first to end stops the others.
    pub ends_with_others: bool,
    /// Whether, if its time is up, it waits for its requests and then sends one flush.
    pub ends_with_flush: bool,
    /// Whether it reads the zones that other jobs fill, and so cannot run without them.
    pub follows_writers: bool,
    /// Once its queue is full, it submits no more until only this many are outstanding.
    pub refill_depth: Option<u32>,
}

impl Schedule {
    /// All of a finite list of requests, from the start of the run.
    pub const fn once(pacing: Pacing) -> Self {
        Self {
            pacing,
            phase: 0,
            delay_ns: 0,
            ramp_ns: 0,
            runtime_ns: None,
            is_endless: false,
            ends_with_others: false,
            ends_with_flush: false,
            follows_writers: false,
            refill_depth: None,
        }
    }

    /// Whether only the end of the run can end the job.
    pub fn needs_duration(&self) -> bool {
        self.is_endless && self.runtime_ns.is_none() && !self.ends_with_others
    }
}

/// One submission queue, and one pass over its requests.
pub struct Job<'a> {
    pub schedule: Schedule,
    /// How many requests it has if no time cuts it short, where that is known beforehand.
    pub request_count: Option<u64>,
    pub(crate) requests: Box<dyn Requests + Send + 'a>,
}

impl Job<'_> {
    /// The next request, with its address on the drive and its hint, or `None` once the job has no
    /// more. Its `arrival_ns` counts from the start of the job, and may be before `now_ns`.
    ///
    /// Ask when the job could submit a request, and say in `now_ns` how long after its start
    /// that is: a fio job's rates and think time go by it. A timed job may be asked ahead, but
    /// no job before its phase starts. Requests must reach the drive in the order given, or writes
    /// to a zone miss its write pointer.
    #[inline]
    pub fn next_request(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        self.requests.next(now_ns)
    }

    /// Whether the job is to be asked again only when all its requests have completed.
    #[inline]
    pub fn waits_for_all(&self) -> bool {
        self.requests.waits_for_all()
    }
}

/// The source of requests behind [`Job::next_request`].
pub(crate) trait Requests {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error>;

    fn waits_for_all(&self) -> bool {
        false
    }
}
