use flashlane_base::units::rough_duration;
use flashlane_base::{Diagnostic, Setting};

use crate::request::{BATCH_REQUESTS, MAX_ARRIVAL_NS};
use crate::trace::{Buffers, Trace};
use crate::{Error, Request, generator};

/// One pass over a workload.
pub struct Replay<'a> {
    feed: Feed<'a>,
    speed: Option<f64>,
    batch: Vec<Request>,
}

pub(crate) enum Feed<'a> {
    Trace { trace: &'a Trace, next_block: usize, buffers: Buffers },
    Generated { stream: Box<generator::Stream>, left: u64 },
}

impl<'a> Feed<'a> {
    pub(crate) fn trace(trace: &'a Trace) -> Self {
        Self::Trace { trace, next_block: 0, buffers: Buffers::default() }
    }
}

impl<'a> Replay<'a> {
    pub(crate) fn new(feed: Feed<'a>, speed: Option<f64>) -> Self {
        Self { feed, speed, batch: Vec::with_capacity(BATCH_REQUESTS) }
    }

    /// The next requests in order of arrival, the first at time 0. A batch is never empty.
    pub fn next_batch(&mut self) -> Result<Option<&[Request]>, Error> {
        self.batch.clear();
        match &mut self.feed {
            Feed::Trace { trace, next_block, buffers } => {
                trace.read_block(*next_block, buffers, &mut self.batch)?;
                *next_block += 1;
            }
            Feed::Generated { stream, left } => {
                let count = (*left).min(BATCH_REQUESTS as u64);
                *left -= count;
                stream.fill(&mut self.batch, count as usize);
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
