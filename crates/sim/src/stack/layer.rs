//! What a layer decides: the members' requests that serve each of the host's.

use dyn_clone::DynClone;
use flashlane_base::{Fault, Lpn};
use flashlane_ftl::{GcMode, ZoneLog};
use flashlane_host::Completion;
use flashlane_policy::report::Reporter;
use flashlane_workload::{Op, Request};

use super::below::Below;
use super::shadow::{Pages, Token};

/// A request of the host that has not completed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct HostId(pub(super) u32);

/// A read must get the data of the last write that was submitted before it.
#[allow(unused_variables)]
pub trait Layer: DynClone + Send {
    /// Takes a flush, or a read, write or trim that is not empty and lies within the capacity. A
    /// request that wraps round the end comes in several calls. A trim is of whole pages.
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below);

    /// A part that was sent with a tag has completed. Under `--check`, a read brings its pages' data.
    fn part_done(&mut self, tag: u32, done: &Completion, data: Vec<Token>, below: &mut Below) {}

    /// Has the members prefetch for the page at which a coming request starts. It changes no result.
    fn prefetch(&self, lpn: Lpn, op: Op, below: &Below) {}

    /// The host's page that a member's page holds, which says whose WAF its programs count in. A
    /// layer with a log is not asked.
    fn owner(&self, member: usize, lpn: Lpn) -> Option<Lpn> {
        None
    }

    /// The member that holds a page of the host, and its page there.
    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)>;

    /// Whether it asks if its members are collecting. Their flash then never runs ahead of the clock.
    fn watches_gc(&self) -> bool {
        false
    }

    /// Whether it is itself moving data to make room.
    fn is_collecting(&self) -> bool {
        false
    }

    /// Returns false, with nothing changed, if there is no GC that can be started or deferred.
    fn set_gc(&mut self, mode: GcMode, below: &mut Below) -> bool {
        below.set_gc_of_all(mode)
    }

    /// The layer's own policies that add figures to results.
    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        Vec::new()
    }

    /// The FTL that it runs above a zoned drive. Results take GC, streams and blocks from that.
    fn log(&self) -> Option<&ZoneLog> {
        None
    }

    fn log_mut(&mut self) -> Option<&mut ZoneLog> {
        None
    }

    /// Checks its invariants, once no part is left.
    fn audit(&self) -> Result<(), Fault> {
        Ok(())
    }

    /// Under `--check`, the same for the data in its members that no read may have met.
    fn audit_data(&self, members: &[Pages]) -> Result<(), Fault> {
        Ok(())
    }
}

dyn_clone::clone_trait_object!(Layer);

/// What a layer counts in one period.
#[derive(Debug, Clone, Default)]
pub struct LayerCounters {
    /// The stripes that were written whole, and the updates of parity that had to read first.
    pub full_stripe_writes: u64,
    pub partial_stripe_writes: u64,
    /// The reads that other drives served in place of one that was collecting.
    pub redirected_reads: u64,
    /// The pages that were read while they held nothing, which the host layer knows by itself.
    pub unwritten_pages: u64,
    /// What the host layer's cleaning has sent over the link.
    pub cleaning_read_bytes: u64,
    pub cleaning_write_bytes: u64,
}
