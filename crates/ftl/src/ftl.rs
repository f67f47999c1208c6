//! What every FTL does.

use std::any::Any;
use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::random::Rng;
use flashlane_base::store::Prefetch;
use flashlane_base::{Fault, Lpn, Pba, Ppa};
use flashlane_flash::{Data, DynamicAllocation, Flash, HostRead, HostWrite, MapKey, Tag};
use flashlane_nand::Reclaim;
use flashlane_policy::report::Reporter;
use serde::Serialize;
use serde_json::Value;

use crate::gc_mode::GcMode;
use crate::map_size::MapSize;

/// Fields of the result, by name.
pub type Statistics = Vec<(&'static str, Value)>;

/// A flash translation layer: any type that does the three jobs below.
pub trait Ftl: DataPath + Preconditioning + Inspection + Send + Any {}

impl<T: DataPath + Preconditioning + Inspection + Send + Any> Ftl for T {}

dyn_clone::clone_trait_object!(Ftl);

/// Turns logical pages into flash transactions.
///
/// Calls take effect in the order in which they are made, but the cache never reads or trims a page
/// while a write or trim of it is incomplete. A write may follow an incomplete read or write of the
/// same page: that read must still get the older data, and the later write must win.
///
/// Each page's tag is completed once: by a transaction that is `completing` it, or by a report to the flash.
#[allow(unused_variables)]
pub trait DataPath: DynamicAllocation {
    fn read(&mut self, read: HostRead, flash: &mut Flash);

    /// Takes distinct pages that the buffer flushed together, or one extent.
    fn write(&mut self, writes: &[HostWrite], flash: &mut Flash);

    fn trim(&mut self, lpn: Lpn, tag: Tag, flash: &mut Flash);

    /// Trims many pages at once, in time that grows with what is mapped.
    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], flash: &mut Flash);

    /// On a drive without power-loss protection, puts on flash the pages that it has reported as
    /// `Mapped`: these, or with `None` all. Returns how many times it will complete the tag for that.
    fn sync(&mut self, lpns: Option<&[Lpn]>, tag: Tag, flash: &mut Flash) -> u32 {
        0
    }

    /// The commands of a zoned drive, if it is one.
    fn zones(&mut self) -> Option<&mut dyn ZoneCommands> {
        None
    }

    /// A transaction that was `reporting` this tag has ended; a read brings its data.
    fn transaction_ended(&mut self, ftl_tag: u32, data: Data, flash: &mut Flash) {}

    /// The time of a [`Flash::set_alarm`] has come.
    fn wake(&mut self, flash: &mut Flash) {}

    /// The pages that the buffer should flush at a time, if the FTL minds.
    fn flush_pages(&self) -> Option<u32> {
        None
    }

    /// The most pages that an eager buffer may have taken and the FTL not yet mapped, if it minds.
    fn overdraft_pages(&self) -> Option<u64> {
        None
    }

    /// How long the host must be silent for [`DataPath::host_fell_idle`] to be called.
    fn idle_after_ns(&self) -> Option<u64> {
        None
    }

    fn host_fell_idle(&mut self, flash: &mut Flash) {}

    /// Ends what [`DataPath::host_fell_idle`] began.
    fn host_woke(&mut self) {}

    /// Whether it is moving data or erasing to make room.
    fn is_collecting(&self) -> bool {
        false
    }

    /// Returns false, with nothing changed, if it has no GC that can be started or deferred.
    fn set_gc(&mut self, mode: GcMode, flash: &mut Flash) -> bool {
        false
    }

    /// Offers a block that has been read too often, or whose data is too old, to be moved.
    fn offer_reclaim(&mut self, block: Pba) -> Reclaim {
        Reclaim::Settled
    }

    /// Follows the offers of one instant.
    fn start_reclaims(&mut self, flash: &mut Flash) {
        flash.note_urgency_change();
    }

    /// Prefetches the L2P entries of pages that will soon be looked up: once from far, then from near.
    fn prefetch(&self, lpns: &[Lpn], distance: Prefetch) {}

    /// The same in one step, for an FTL whose keys take work to find. Each key comes back with its
    /// page's read or write. Returns whether it has given any.
    fn prefetch_keys(&self, lpns: &[Lpn], keys: &mut [MapKey]) -> bool {
        false
    }
}

/// Sets up the initial state, and fast-forwards, in functional mode. The defaults run the data path.
#[allow(unused_variables)]
pub trait Preconditioning: DataPath {
    /// Writes pages without a clock, with all the GC or merges that they cause. This is how a drive
    /// is aged. It runs [`DataPath::write`]; an FTL overrides it only to leave out what is there for timing.
    fn write_functional(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        self.write(writes, flash);
        while let Some((ftl_tag, data)) = flash.pop_functional() {
            self.transaction_ended(ftl_tag, data, flash);
        }
        flash.settle(self)
    }

    /// Whether [`Preconditioning::write_functional`] leaves out what matters once a run has begun.
    fn ages_by_short_cut(&self) -> bool {
        false
    }

    /// Whether a read can change what is later programmed.
    fn reads_cause_writes(&self) -> bool {
        false
    }

    /// Puts pages of the initial state on flash: each at most once, in any order.
    fn preload(&mut self, writes: &[HostWrite], flash: &mut Flash) -> Result<(), Fault> {
        self.write_functional(writes, flash)
    }

    /// Takes in the first logical pages, in order, faster than `preload` would and with the same
    /// result. Returns how many of the `pages` it took.
    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Flash) -> Result<u64, Fault> {
        Ok(0)
    }

    /// Follows the last page of a full drive that is not aged.
    fn end_fill(&mut self, flash: &mut Flash) {}

    /// Takes on the state that uniform writes over the first logical pages would leave, and returns
    /// its WAF. `None`, with nothing changed, if the FTL has no analytic model.
    fn age_analytically(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        Ok(None)
    }

    /// Whether pages cost less to move while they lie beside their logical neighbours.
    fn gains_from_order(&self) -> bool {
        false
    }

    /// Brings what ageing has left out to its equilibrium under uniform writes over the first logical
    /// pages. Returns the WAF, if that has changed it.
    fn end_ageing(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Flash,
    ) -> Result<Option<f64>, Fault> {
        Ok(None)
    }

    /// Follows all else that sets up the initial state, and each later stretch without a clock.
    fn end_initial_state(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        Ok(())
    }

    /// Follows the last `preload`, in every initial state.
    fn end_preload(&mut self, flash: &mut Flash) -> Result<(), Fault> {
        Ok(())
    }
}

/// What results, reports and `--check` ask of an FTL.
#[allow(unused_variables)]
pub trait Inspection: DynClone {
    /// The counters, which are reset after the initial state, and at each window of a steady-state run.
    fn counters(&mut self) -> &mut FtlCounters;

    /// The fields that its kind declares, over the time since it was last asked.
    fn take_statistics(&mut self) -> Statistics {
        Vec::new()
    }

    /// The fields of `take_statistics`, without resetting them.
    fn statistics(&self) -> Statistics {
        dyn_clone::clone_box(self).take_statistics()
    }

    /// The FTL's policies that add figures to results.
    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        Vec::new()
    }

    /// The page of the flash that holds a logical page, or has been set aside for it.
    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        None
    }

    fn map_size(&self) -> MapSize;

    /// The use of each block or superblock. This visits all of them, so it is for reports and tests.
    fn blocks(&self) -> Vec<BlockUse> {
        Vec::new()
    }

    /// The kinds of data that it keeps apart, by the numbers that [`BlockUse`] gives them.
    fn streams(&self) -> Vec<StreamUse> {
        Vec::new()
    }

    /// Checks its invariants from end to end, once no transaction is left. `--check` calls it.
    fn audit(&self) -> Result<(), Fault>;
}

/// The host interface keeps the zones' states. It sends each zone's writes in order, and
/// sends one of these only while nothing else of that zone is unfinished.
pub trait ZoneCommands {
    /// Gives an empty zone so many units, in whole program units, without a clock.
    fn preload_zone(&mut self, zone: u32, units: u64, flash: &mut Flash);

    /// Completes the tag once the zone is empty.
    fn reset(&mut self, zone: u32, tag: Tag, flash: &mut Flash);

    /// Completes the tag once the rest of a zone that holds anything has been padded.
    fn finish(&mut self, zone: u32, tag: Tag, flash: &mut Flash);
}

/// How full a block, or a superblock, is. Its pages are logical ones.
#[derive(Debug, Clone, Copy)]
pub struct BlockUse {
    /// For a superblock, its block on its first plane.
    pub block: Pba,
    pub pages: u32,
    pub valid_pages: u32,
    /// The pages that can still be programmed. A bad block has none.
    pub free_pages: u32,
    /// Whether GC could choose it.
    pub is_full: bool,
    /// `None` if it is erased, or the FTL has no streams.
    pub stream: Option<u8>,
}

#[derive(Debug, Clone, Default)]
pub struct StreamUse {
    pub name: String,
    /// Where the FTL follows data from the stream that the host wrote it to: the pages written and
    /// moved since the statistics were last taken.
    pub writes: u64,
    pub moves: u64,
}

impl StreamUse {
    pub(crate) fn named(name: &str) -> StreamUse {
        StreamUse { name: name.into(), ..StreamUse::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct FtlCounters {
    /// Finished collections.
    pub collections: u64,
    /// Valid pages that were overwritten, trimmed or moved.
    pub invalidated_pages: u64,
    /// Pages that were skipped to make addresses fit.
    pub wasted_pages: u64,
    pub merges: Merges,
    /// The LPN of each program of the host's data, for a caller that has put a list here.
    pub programmed: Option<Vec<Lpn>>,
}

impl FtlCounters {
    /// Says whose data is written or moved, so that each tenant has its own write amplification.
    #[inline(always)]
    pub fn note_program(&mut self, lpn: Lpn) {
        if let Some(programmed) = &mut self.programmed {
            programmed.push(lpn);
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Merges {
    pub switch: u64,
    pub partial: u64,
    pub full: u64,
    #[serde(skip)]
    pub longest_ns: u64,
}

impl Merges {
    pub fn total(&self) -> u64 {
        self.switch + self.partial + self.full
    }
}
