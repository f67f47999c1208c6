//! The load that a timed workload offers, and whether the drive keeps up with it.

use flashlane_base::{Error, ratio};
use flashlane_workload::Request;
use serde::Serialize;

/// A drive that holds more requests than this has taken a backlog into its queue.
const USUAL_DEPTH: u32 = 512;
/// Past this many requests that the drive never took, the rest are taken to come at the same rate.
const MOST_COUNTED: u64 = 1 << 24;

/// The load that a timed run offered, and whether the drive kept up.
#[derive(Debug, Clone, Serialize)]
pub struct Arrivals {
    pub offered_iops: Option<f64>,
    pub outran_drive: bool,
}

/// The last request that the drive took from a queue.
#[derive(Debug, Clone, Copy, Default)]
pub struct LastArrival {
    pub time_ns: u64,
    /// How long it waited for a slot, and the requests that it found in the drive.
    pub lag_ns: u64,
    pub held: u32,
    /// The last arrival that found no backlog, and the longest wait for a slot since.
    caught_up_ns: u64,
    longest_lag_ns: u64,
}

impl LastArrival {
    #[inline(always)]
    pub fn note(&mut self, time_ns: u64, lag_ns: u64, held: u32) {
        (self.time_ns, self.lag_ns, self.held) = (time_ns, lag_ns, held);
        if lag_ns == 0 && held <= USUAL_DEPTH {
            (self.caught_up_ns, self.longest_lag_ns) = (time_ns, 0);
        }
        self.longest_lag_ns = self.longest_lag_ns.max(lag_ns);
    }

    /// Whether a backlog has stood for over half of the time, and is not on its way down. That
    /// shows an overload however slight, if the run is long enough.
    fn stays_behind(&self) -> bool {
        self.caught_up_ns < self.time_ns / 2 && self.lag_ns >= self.longest_lag_ns / 2
    }
}

impl Arrivals {
    /// The arrivals of so many requests since time 0.
    pub(crate) fn until(last: LastArrival, requests: u64) -> Arrivals {
        let arrivals = Arrivals::new(requests, last.time_ns, last.lag_ns, last.held);
        Arrivals { outran_drive: arrivals.outran_drive || last.stays_behind(), ..arrivals }
    }

    /// From the requests that arrived over a time, and how much longer the last of them waited for a
    /// slot than the first. Arrivals outran the drive if that is over a twentieth of the time.
    ///
    /// A deep queue takes a backlog in. So, of the requests that the drive `held` at the last
    /// arrival, each beyond a usual depth adds one mean gap to the wait.
    pub(crate) fn new(requests: u64, span_ns: u64, added_lag_ns: u64, held: u32) -> Arrivals {
        let hidden_ns =
            (span_ns / requests.max(1)).saturating_mul(held.saturating_sub(USUAL_DEPTH).into());
        Arrivals {
            offered_iops: Offer { requests, last_ns: span_ns }.iops(),
            outran_drive: added_lag_ns.saturating_add(hidden_ns) > span_ns / 20,
        }
    }
}

/// The requests that have arrived since time 0, whether or not the drive has taken them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offer {
    pub requests: u64,
    pub last_ns: u64,
}

impl Offer {
    pub fn iops(self) -> Option<f64> {
        ratio(self.requests as f64, self.last_ns as f64 / 1e9)
    }

    /// The same offer with time counted from `start_ns`, which precedes its first request.
    pub fn since(self, start_ns: u64) -> Offer {
        Offer { last_ns: self.last_ns.saturating_sub(start_ns), ..self }
    }

    /// Adds those of the `untaken` requests, which are in order of arrival, that arrive before
    /// `end_ns`.
    pub fn and_untaken(
        mut self,
        untaken: impl Iterator<Item = Result<Request, Error>>,
        end_ns: u64,
    ) -> Result<Offer, Error> {
        for (counted, request) in (0..).zip(untaken) {
            let arrival_ns = request?.arrival_ns;
            if arrival_ns >= end_ns {
                break;
            } else if counted == MOST_COUNTED {
                let at_this_rate =
                    |iops| Offer { requests: (iops * end_ns as f64 / 1e9) as u64, last_ns: end_ns };
                return Ok(self.iops().map_or(self, at_this_rate));
            }
            self = Offer { requests: self.requests + 1, last_ns: arrival_ns };
        }
        Ok(self)
    }
}
