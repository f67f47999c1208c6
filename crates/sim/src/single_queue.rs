//! A host with one submission queue: a trace, a generator, or the requests of a caller that steps.

use flashlane_base::{Error, NEVER};
use flashlane_host::{Completion, Device, PREFETCH_GROUP, Status, Wake};
use flashlane_workload::Request;

use crate::driver::Initiator;
use crate::metrics::LastArrival;

/// What lasts from one batch of requests to the next.
#[derive(Clone)]
pub struct SingleQueue {
    /// The most requests that the drive takes from one queue.
    depth: u32,
    pub last_arrival: LastArrival,
    /// Kept for a caller that steps. Otherwise a rejected request ends the run.
    pub completions: Option<Vec<Completion>>,
}

/// When a [`Batch`] has finished, once all its requests have entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Entered,
    Completed,
    /// Only the driver's time ends it.
    Stopped,
}

pub struct Batch<'a> {
    pub queue: &'a mut SingleQueue,
    /// Those that have yet to enter, in order.
    pub requests: &'a [Request],
    /// They arrive so long after their own times, or with `None` as slots come free.
    pub start_ns: Option<u64>,
    pub until: Until,
}

impl SingleQueue {
    pub fn new(depth: u32) -> SingleQueue {
        SingleQueue { depth, last_arrival: LastArrival::default(), completions: None }
    }

    #[inline(always)]
    pub fn has_room(&self, device: &impl Device) -> bool {
        device.has_slot() && device.outstanding() < self.depth
    }
}

impl Initiator for Batch<'_> {
    #[inline(always)]
    fn submit(&mut self, device: &mut impl Device) -> Result<Option<Wake>, Error> {
        let now_ns = device.now_ns();
        while let Some((request, rest)) = self.requests.split_first() {
            let arrival_ns = self
                .start_ns
                .map_or(now_ns, |start_ns| start_ns.saturating_add(request.arrival_ns));
            if !self.queue.has_room(device) || device.has_completion() {
                return Ok(Some(Wake::ByCompletion(NEVER)));
            } else if arrival_ns > now_ns {
                return Ok(Some(Wake::At(arrival_ns)));
            }
            if self.requests.len().is_multiple_of(PREFETCH_GROUP) {
                device.prefetch(self.requests);
            }
            self.queue.last_arrival.note(arrival_ns, now_ns - arrival_ns, device.outstanding());
            device.submit(&Request { arrival_ns, ..*request }, 0);
            self.requests = rest;
        }
        let waits = self.until == Until::Stopped
            || self.until == Until::Completed && device.outstanding() > 0;
        Ok(waits.then_some(Wake::ByCompletion(NEVER)))
    }

    #[inline(always)]
    fn complete(&mut self, completion: Completion) -> Result<(), Error> {
        match (&mut self.queue.completions, completion) {
            (Some(completions), completion) => completions.push(completion),
            (None, Completion { status: Status::Rejected(why), .. }) => return Err((*why).into()),
            (None, _) => {}
        }
        Ok(())
    }
}
