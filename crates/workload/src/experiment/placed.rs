//! A member's requests, moved into its range, with its hint and at its rate.

use std::ops::Range;

use flashlane_base::Diagnostic;
use flashlane_base::units::format_bytes;

use super::member::Member;
use crate::tenant::{Pacing, Requests};
use crate::{Error, Op, Request};

pub struct Placed<'a> {
    requests: Box<dyn Requests + Send + 'a>,
    member: &'a Member,
    range: Range<u64>,
    /// Replaces the requests' own times.
    gap_ns: Option<f64>,
    given: u64,
}

impl<'a> Placed<'a> {
    /// `requests` are addressed from 0.
    pub fn new(
        requests: Box<dyn Requests + Send + 'a>,
        member: &'a Member,
        range: Range<u64>,
    ) -> Self {
        let is_saturated = matches!(member.pacing, Some(Pacing::Saturated { .. }));
        let gap_ns = is_saturated.then(|| member.rate_iops.map_or(0.0, |iops| 1e9 / iops));
        Self { requests, member, range, gap_ns, given: 0 }
    }

    /// Wraps a request that ends past the span, and moves it back if it would straddle the end.
    #[cold]
    fn wrap(&self, request: &mut Request, span_bytes: u64) -> Result<(), Error> {
        if request.size_bytes > span_bytes && request.op.carries_data() {
            let [size, span] = [request.size_bytes, span_bytes].map(format_bytes);
            let problem = format!("a request of {size} does not fit its span of {span}");
            let error =
                Diagnostic::new("bad-tenant-range", problem).remedy("give it a larger span");
            return Err(self.member.blame(error).into());
        }
        request.offset_bytes %= span_bytes;
        match request.op.carries_data() {
            true => {
                request.offset_bytes = request.offset_bytes.min(span_bytes - request.size_bytes)
            }
            false => request.size_bytes = request.size_bytes.min(span_bytes - request.offset_bytes),
        }
        Ok(())
    }
}

impl Requests for Placed<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let Some(mut request) = self.requests.next(now_ns)? else { return Ok(None) };
        let span_bytes = self.range.end - self.range.start;
        if request.offset_bytes.saturating_add(request.size_bytes.max(1)) > span_bytes {
            self.wrap(&mut request, span_bytes)?;
        }
        request.offset_bytes += if request.op == Op::Flush { 0 } else { self.range.start };
        if self.member.hint != 0 {
            request.hint = self.member.hint;
        }
        if let Some(gap_ns) = self.gap_ns {
            request.arrival_ns = (self.given as f64 * gap_ns) as u64;
        }
        self.given += u64::from(request.op != Op::Flush);
        Ok(Some(request))
    }

    fn waits_for_all(&self) -> bool {
        self.requests.waits_for_all()
    }
}
