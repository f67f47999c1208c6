//! Flash translation layers. A kind of FTL is one module, and one line in [`KINDS`].

pub(crate) mod dftl;
pub(crate) mod hybrid;
mod page;

use flashlane_nand::Array;
use serde::Serialize;

use crate::RunError;
use crate::allocation::MapSize;
use crate::device::{BufferPolicy, Device};
use crate::error::Fault;
use crate::scheduler::{Placer, Port, Untimed};
use crate::store::{Lead, Touch};
use crate::work::{Data, Lpa, PageWrite, Ticket};

pub const KINDS: &[&Kind] = &[
    &page::KIND,
    &dftl::KIND,
    &hybrid::block::KIND,
    &hybrid::bast::KIND,
    &hybrid::fast::KIND,
    &hybrid::kast::KIND,
    &hybrid::vbp_fast::KIND,
];

pub(crate) use page::PageFtl;

/// A value of `ftl.kind`.
#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    pub help: &'static str,
    /// The keys, or whole tables, that this FTL pays no attention to.
    pub ignores: &'static [&'static str],
    /// Refuses a drive that this FTL cannot run, naming the key and the remedy.
    pub check: fn(&Device) -> Result<(), String>,
    /// Whether it follows `allocation.strategy`, or names the page of every program itself.
    pub places_at_dispatch: bool,
    /// The default of `buffer.policy`.
    pub buffer_policy: BufferPolicy,
    pub(crate) build: Build,
}

type Build = fn(&Setup<'_>) -> Result<Box<dyn Ftl>, RunError>;

/// The refusal of a drive that, because of `need`, can offer the host only `most_user_pages`.
fn spare_too_small(device: &Device, need: &str, most_user_pages: u64) -> String {
    let geometry = &device.geometry;
    if most_user_pages == 0 {
        return format!(
            "geometry.blocks_per_plane = {} leaves no room for data: {need}. Raise it",
            geometry.blocks_per_plane
        );
    }
    let minimum =
        (1e4 * (1.0 - most_user_pages as f64 / geometry.pages() as f64) - 1e-9).ceil() / 1e4;
    format!(
        "ftl.spare_factor = {} is too small: {need}. The minimum for this geometry is {minimum}; \
         raise it to that, or raise geometry.blocks_per_plane",
        device.ftl.spare_factor
    )
}

/// What an FTL is built from.
pub(crate) struct Setup<'a> {
    pub device: &'a Device,
    /// Erased, with its factory bad blocks marked: each plane has its share, give or take one.
    pub array: &'a Array,
    pub seed: u64,
    /// The most that the run will serve, which says how much of its tables it may touch.
    pub requests: u64,
}

impl Setup<'_> {
    /// For a table of blocks or of physical pages, which a long run uses in long stretches.
    pub fn touch(&self) -> Touch {
        Touch::of_scattered(self.requests, self.device.user_pages() * size_of::<Lpa>() as u64)
    }
}

/// Turns logical pages into flash work.
///
/// Calls take effect in the order in which they are made, but the layers above never read or trim a
/// page while a write or trim of it is unanswered. A write may follow an unanswered read or write of
/// the same page: that read must still get the older data, and the later write must win.
///
/// Each ticket is answered once: by submitting work that is `answering` it, or through the port.
#[allow(unused_variables)]
pub(crate) trait Ftl: Placer + std::any::Any {
    fn read(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>);

    /// Takes distinct pages that the buffer flushed together, or one page.
    fn write(&mut self, writes: &[PageWrite], port: &mut Port<'_>);

    fn trim(&mut self, lpa: Lpa, ticket: Ticket, port: &mut Port<'_>);

    /// Work that was `reporting` this token has ended; a read brings its data.
    fn work_ended(&mut self, token: u32, data: Data, port: &mut Port<'_>) {}

    /// The pages that the buffer should flush at a time, if the FTL minds.
    fn flush_pages(&self) -> Option<u32> {
        None
    }

    /// How long the host must be silent for [`Ftl::host_fell_idle`] to be called.
    fn idle_after_ns(&self) -> Option<u64> {
        None
    }

    fn host_fell_idle(&mut self, port: &mut Port<'_>) {}

    /// A hint that this page is about to be asked for: once from far, then from near.
    fn prefetch(&self, lpa: Lpa, lead: Lead) {}

    /// Puts pages of the initial state on flash: each at most once, in any order.
    fn preload(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault>;

    /// Follows the last `preload`, in every initial state.
    fn end_preload(&mut self, flash: &mut Untimed<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Ages a full drive by these writes, with all the collection or merges that they cause.
    fn overwrite(&mut self, lpas: &[Lpa], flash: &mut Untimed<'_>) -> Result<(), Fault>;

    /// The drive resets them after the initial state, and at each window of a steady-state run.
    fn counters(&mut self) -> &mut FtlCounters;

    fn map_size(&self) -> MapSize;

    /// Whether `wear.erase_limit` has left too few blocks to go on.
    fn is_worn_out(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct FtlCounters {
    /// Finished collections.
    pub collections: u64,
    /// Valid pages that were overwritten, trimmed or moved.
    pub invalidated_pages: u64,
    pub merges: Merges,
    pub map_cache: Option<CacheCounters>,
    pub fallbacks: Option<Fallbacks>,
}

/// How often VBP-FAST could not get the kind of block that its paper asks for.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Fallbacks {
    pub merges_to_pblocks: u64,
    pub pages_to_random_logs: u64,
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

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CacheCounters {
    pub hits: u64,
    pub misses: u64,
}
