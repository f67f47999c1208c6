use flashlane_base::units::rough_duration;
use flashlane_base::{Diagnostic, Setting};

use crate::request::{BATCH_REQUESTS, MAX_ARRIVAL_NS};
use crate::tenant::Requests;
use crate::tiling::Tiling;
use crate::trace::{Buffers, TenantRows, Trace};
use crate::{Draw, Error, Request, generator};

/// One pass over a workload.
pub struct Replay<'a> {
    feed: Feed<'a>,
    speed: Option<f64>,
    batch: Vec<Request>,
    /// How many requests are drawn at a time.
    generated_batch: usize,
}

pub(crate) enum Feed<'a> {
    Trace {
        trace: &'a Trace,
        tenant: Option<&'a TenantRows>,
        next_block: usize,
        buffers: Buffers,
    },
    Tiled(Box<Tiling<'a>>),
    Generated {
        stream: Box<generator::Stream>,
        left: u64,
    },
    /// The workload has no one order of requests.
    Tenants,
}

impl<'a> Feed<'a> {
    pub(crate) fn trace(trace: &'a Trace, tenant: Option<&'a TenantRows>) -> Self {
        Self::Trace { trace, tenant, next_block: 0, buffers: Buffers::default() }
    }

    /// Like [`Feed::trace`], with all the copies of a tiled trace.
    pub(crate) fn laid_out(trace: &'a Trace, tenant: Option<&'a TenantRows>, draw: Draw) -> Self {
        match trace.tile_bytes {
            Some(bytes) => Self::Tiled(Box::new(Tiling::new(trace, tenant, bytes, draw))),
            None => Self::trace(trace, tenant),
        }
    }
}

impl<'a> Replay<'a> {
    pub(crate) fn new(feed: Feed<'a>, speed: Option<f64>) -> Self {
        Self { feed, speed, batch: Vec::new(), generated_batch: BATCH_REQUESTS }
    }

    pub fn one_by_one(self) -> impl Iterator<Item = Result<Request, Error>> + use<'a> {
        let mut requests = OneByOne::new(self);
        std::iter::from_fn(move || requests.next(0).transpose())
    }

    /// For a caller that ignores arrival times, which a generator then does not draw.
    pub fn without_times(mut self) -> Self {
        match &mut self.feed {
            Feed::Generated { stream, .. } => stream.leave_out_times(),
            Feed::Tiled(tiling) => tiling.has_times = false,
            _ => {}
        }
        self
    }

    /// For a caller that needs neither reads nor times. A generator then leaves out what it can, and
    /// draws other writes from the same distribution.
    pub fn for_writes(mut self) -> Self {
        if let Feed::Generated { stream, left } = &mut self.feed {
            *left = stream.leave_out_reads(*left);
        }
        self.without_times()
    }

    /// The next requests in order of arrival, the first at time 0. A batch is never empty.
    pub fn next_batch(&mut self) -> Result<Option<&[Request]>, Error> {
        match &mut self.feed {
            Feed::Trace { trace, tenant, next_block, buffers } => {
                self.batch.clear();
                trace.read_block(*tenant, *next_block, buffers, &mut self.batch)?;
                *next_block += 1;
            }
            Feed::Tiled(tiling) => tiling.fill(&mut self.batch)?,
            Feed::Generated { stream, left } => {
                let count = (*left).min(self.generated_batch as u64);
                *left -= count;
                stream.fill(&mut self.batch, count as usize);
            }
            Feed::Tenants => {
                let problem =
                    "this workload has tenants, whose order of requests only a run decides";
                return Err(Diagnostic::new("has-tenants", problem).into());
            }
        }
        if let Some(speed) = self.speed {
            for request in &mut self.batch {
                request.arrival_ns = (request.arrival_ns as f64 / speed).round() as u64;
            }
        }
        match self.batch.last() {
            None => Ok(None),
            Some(last) if last.arrival_ns > MAX_ARRIVAL_NS => {
                let limit = rough_duration(MAX_ARRIVAL_NS as f64);
                Err(Diagnostic::new(
                    "workload-too-long",
                    format!("arrivals pass the limit of {limit}"),
                )
                .suggest("shorten the gaps or raise {}", [Setting::named("speed")])
                .into())
            }
            Some(_) => Ok(Some(&self.batch)),
        }
    }
}

/// A replay as a job's requests.
pub(crate) struct OneByOne<'a> {
    replay: Replay<'a>,
    taken: usize,
}

impl<'a> OneByOne<'a> {
    pub fn new(replay: Replay<'a>) -> Self {
        // The batches of many jobs have to share the processor's cache.
        Self { replay: Replay { generated_batch: 32, ..replay }, taken: 0 }
    }
}

impl Requests for OneByOne<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Request>, Error> {
        if self.taken >= self.replay.batch.len() {
            self.replay.next_batch()?;
            self.taken = 0;
        }
        self.taken += 1;
        Ok(self.replay.batch.get(self.taken - 1).copied())
    }
}

/// A workload played again and again, each round from the last arrival of the one before.
pub(crate) struct Rounds<'a, F> {
    replay: F,
    round: OneByOne<'a>,
    left: u64,
    start_ns: u64,
    last_ns: u64,
}

impl<'a, F: Fn() -> Replay<'a>> Rounds<'a, F> {
    /// Ends after `count` requests.
    pub fn new(replay: F, count: u64) -> Self {
        Self { round: OneByOne::new(replay()), replay, left: count, start_ns: 0, last_ns: 0 }
    }
}

impl<'a, F: Fn() -> Replay<'a>> Requests for Rounds<'a, F> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        let mut request = self.round.next(now_ns)?;
        if request.is_none() {
            (self.round, self.start_ns) = (OneByOne::new((self.replay)()), self.last_ns);
            request = self.round.next(now_ns)?;
        }
        self.last_ns = self.start_ns.saturating_add(request.map_or(0, |it| it.arrival_ns));
        Ok(request.map(|it| Request { arrival_ns: self.last_ns, ..it }))
    }
}
