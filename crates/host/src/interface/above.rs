//! The interface of a layer above drives, such as an array. It has slots, checks and counters, and
//! leaves the controller and the link to the drives.

use flashlane_base::Diagnostic;
use flashlane_workload::{Op, Request};

use super::HostInterface;
use crate::device::{Completion, Status};

impl HostInterface {
    #[inline(always)]
    pub fn outstanding(&self) -> u32 {
        self.outstanding
    }

    /// Gives a request its slot. Returns the logical pages that it touches, or why it is not valid.
    #[inline(always)]
    pub fn admit_above(&mut self, request: &Request) -> Result<u32, Box<Diagnostic>> {
        let pages = match self.is_plain(request) {
            true => Ok(self.addresses.split(request).pages),
            false => self.checked_pages(request),
        };
        self.admitted += 1;
        self.outstanding += 1;
        self.pages_in_flight += u64::from(*pages.as_ref().unwrap_or(&0));
        pages
    }

    #[inline(never)]
    fn checked_pages(&mut self, request: &Request) -> Result<u32, Box<Diagnostic>> {
        self.check(request).map_err(|why| self.about_next(request, why))?;
        Ok(self.run_of(request).pages)
    }

    /// Counts a request that has completed, and frees its slot.
    #[inline(always)]
    pub fn deliver_above(&mut self, done: &Completion) {
        self.outstanding -= 1;
        self.pages_in_flight -= u64::from(done.pages);
        if matches!(done.status, Status::Success) {
            let counters = &mut self.counters.by_op[done.op as usize];
            counters.latency.record(done.latency_ns);
            counters.bytes += done.size_bytes;
            counters.pages += u64::from(done.pages);
            self.counters.fua_writes += u64::from(done.is_fua);
            let wraps = self.addresses.wraps(done.offset_bytes, done.size_bytes);
            self.counters.wrapped += u64::from(wraps && done.op != Op::Flush);
        }
    }
}
