//! What every FTL does.

use std::any::Any;
use std::ops::Range;

use dyn_clone::DynClone;
use flashlane_base::random::Rng;
use flashlane_base::store::Prefetch;
use flashlane_base::{Fault, Lpn, Pba, Ppa};
use flashlane_flash::{Data, FlashPort, NoLateBinding, PageRead, PageWrite, Ticket, Untimed};
use flashlane_policy::report::Reporter;
use serde::Serialize;
use serde_json::Value;

use crate::map_size::MapSize;

/// Fields of the result, by name.
pub type Statistics = Vec<(&'static str, Value)>;

/// Turns logical pages into flash work.
///
/// Calls take effect in the order in which they are made, but the layers above never read or trim a
/// page while a write or trim of it is unanswered. A write may follow an unanswered read or write of
/// the same page: that read must still get the older data, and the later write must win.
///
/// Each ticket is answered once: by submitting work that is `answering` it, or through the port.
#[allow(unused_variables)]
pub trait Ftl: Any + DynClone + Send {
    fn read(&mut self, read: PageRead, port: &mut dyn FlashPort);

    /// Takes distinct pages that the buffer flushed together, or one page.
    fn write(&mut self, writes: &[PageWrite], port: &mut dyn FlashPort);

    fn trim(&mut self, lpn: Lpn, ticket: Ticket, port: &mut dyn FlashPort);

    /// Trims many pages at once, in time that grows with what is mapped. No write or trim of any of
    /// them is unanswered.
    fn trim_ranges(&mut self, ranges: &[Range<Lpn>], port: &mut dyn FlashPort);

    /// The commands of a zoned drive, if it is one.
    fn zones(&mut self) -> Option<&mut dyn ZoneCommands> {
        None
    }

    /// Work that was `reporting` this token has ended; a read brings its data.
    fn work_ended(&mut self, token: u32, data: Data, port: &mut dyn FlashPort) {}

    /// Whether it may be given a trim of a page whose earlier writes it has not yet answered. One that
    /// lets a write wait for more data must take that, or the trim could wait for ever.
    fn keeps_trims_in_order(&self) -> bool {
        false
    }

    /// The pages that the buffer should flush at a time, if the FTL minds.
    fn flush_pages(&self) -> Option<u32> {
        None
    }

    /// How long the host must be silent for [`Ftl::host_fell_idle`] to be called.
    fn idle_after_ns(&self) -> Option<u64> {
        None
    }

    fn host_fell_idle(&mut self, port: &mut dyn FlashPort) {}

    /// Ends what [`Ftl::host_fell_idle`] began.
    fn host_woke(&mut self) {}

    /// A hint that this page is about to be asked for: once from far, then from near.
    fn prefetch(&self, lpn: Lpn, distance: Prefetch) {}

    /// Writes pages without a clock, with all the GC or merges that they cause. This is how a drive
    /// is aged. It runs [`Ftl::write`]; an FTL overrides it only to leave out what is there for timing.
    fn write_untimed(
        &mut self,
        writes: &[PageWrite],
        flash: &mut Untimed<'_>,
    ) -> Result<(), Fault> {
        self.write(writes, flash);
        while let Some((token, data)) = flash.pop_ended() {
            self.work_ended(token, data, flash);
        }
        flash.settle(&mut NoLateBinding)
    }

    /// Whether [`Ftl::write_untimed`] leaves out what matters once a run has begun.
    fn ages_by_short_cut(&self) -> bool {
        false
    }

    /// Whether a read can change what is later programmed.
    fn reads_cause_writes(&self) -> bool {
        false
    }

    /// Puts pages of the initial state on flash: each at most once, in any order.
    fn preload(&mut self, writes: &[PageWrite], flash: &mut Untimed<'_>) -> Result<(), Fault> {
        self.write_untimed(writes, flash)
    }

    /// Takes in the first logical pages, in order, faster than `preload` would and with the same
    /// result. Returns how many of the `pages` it took.
    fn preload_in_bulk(&mut self, pages: u64, flash: &mut Untimed<'_>) -> Result<u64, Fault> {
        Ok(0)
    }

    /// Follows the last page of a full drive that is not aged.
    fn end_fill(&mut self, flash: &mut Untimed<'_>) {}

    /// Takes on the state that uniform writes over the first logical pages would leave, and returns
    /// its WAF. `None`, with nothing changed, if it cannot draw that.
    fn draw_aged(
        &mut self,
        pages: u64,
        rng: &mut Rng,
        flash: &mut Untimed<'_>,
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
        flash: &mut Untimed<'_>,
    ) -> Result<Option<f64>, Fault> {
        Ok(None)
    }

    /// Follows all else that sets up the initial state, and each later stretch without a clock.
    fn end_initial_state(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Follows the last `preload`, in every initial state.
    fn end_preload(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// The drive resets them after the initial state, and at each window of a steady-state run.
    fn counters(&mut self) -> &mut FtlCounters;

    /// The fields that its kind declares, over the time since it was last asked.
    fn take_statistics(&mut self) -> Statistics {
        Vec::new()
    }

    /// The same fields, without starting them again.
    fn statistics(&self) -> Statistics {
        dyn_clone::clone_box(self).take_statistics()
    }

    /// Those of its policies that add figures to results.
    fn reporters(&mut self) -> Vec<&mut dyn Reporter> {
        Vec::new()
    }

    /// The page of the flash that holds a logical page, or has been set aside for it.
    fn locate(&self, lpn: Lpn) -> Option<Ppa> {
        None
    }

    fn map_size(&self) -> MapSize;

    /// What it erases as a whole. This takes time for each block, so it is for reports and tests.
    fn blocks(&self) -> Vec<BlockUse> {
        Vec::new()
    }

    /// The kinds of data that it keeps apart, by the numbers that [`BlockUse`] gives them.
    fn streams(&self) -> Vec<StreamUse> {
        Vec::new()
    }

    /// Checks its invariants from end to end, once no work is left. `--check` calls it.
    fn audit(&self) -> Result<(), Fault>;

    /// Whether `wear.erase_limit` has left too few blocks to go on.
    fn is_worn_out(&self) -> bool {
        false
    }
}

dyn_clone::clone_trait_object!(Ftl);

/// The host interface keeps the zones' states. It sends each zone's writes in order, reads only what
/// has been written, and sends one of these only while nothing else of that zone is unfinished.
pub trait ZoneCommands {
    /// Makes an empty zone full, for the initial state.
    fn preload_zone(&mut self, zone: u32, flash: &mut Untimed<'_>);

    fn reset(&mut self, zone: u32, port: &mut dyn FlashPort);

    /// Answers the ticket once the rest of a zone that holds anything has been padded.
    fn finish(&mut self, zone: u32, ticket: Ticket, port: &mut dyn FlashPort);
}

/// How full a block, or a superblock, is. Its pages are logical ones.
#[derive(Debug, Clone, Copy)]
pub struct BlockUse {
    /// For a superblock, its block on its first plane.
    pub block: Pba,
    pub pages: u32,
    pub valid_pages: u32,
    /// Those that can still be programmed. A bad block has none.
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
