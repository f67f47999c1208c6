//! How a kind of FTL declares itself, and what it is built from.

use flashlane_base::keys::{Key, Options};
use flashlane_base::store::Density;
use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_nand::Array;
use flashlane_policy::allocation::Partitioning;
use flashlane_policy::plugin::Chosen;
use flashlane_policy::victim::VictimPolicy;

use crate::ftl::Ftl;
use crate::spec::DriveSpec;

/// A value of `ftl.kind`.
#[derive(Debug)]
pub struct FtlKind {
    pub name: &'static str,
    pub help: &'static str,
    /// The FTL's own keys. Those in the table `ftl.NAME` have an effect only under this kind.
    pub keys: fn() -> Vec<Key<Options>>,
    /// The other keys, or whole tables, that it pays no attention to.
    pub ignores: &'static [&'static str],
    /// The fields that it adds to results with `take_statistics`. Under other kinds they are null.
    pub statistics: &'static [&'static str],
    /// Whether the FTL uses dynamic allocation: `allocation.strategy` picks a write's plane at
    /// dispatch. If not, it names every page itself.
    pub allocates_dynamically: bool,
    /// Whether `buffer.policy = "auto"` means `block-lru`.
    pub flushes_by_block: bool,
    /// Set for an FTL that packs mapping units into one-shot programs.
    pub striped: Option<Striped>,
    /// Puts the value in force in place of each `auto` among its keys.
    pub resolve: fn(&DriveSpec<'_>, &mut Options),
    /// Refuses a drive that it cannot run, naming the key and the remedy.
    pub check: fn(&DriveSpec<'_>) -> Result<(), Diagnostic>,
    /// A generous estimate of its tables, in a run of so many requests that touch so many pages.
    pub memory_bytes: fn(&DriveSpec<'_>, u64, u64) -> u64,
    pub build: Build,
}

/// What the rest of the drive has to know of an FTL whose logical pages are mapping units. Its buffer
/// is always eager, and it sets up a full drive without touching its map.
#[derive(Debug)]
pub struct Striped {
    pub unit_bytes: fn(&DriveSpec<'_>) -> u32,
    /// The units that the host can fill.
    pub logical_units: fn(&DriveSpec<'_>) -> u64,
    /// The parity that comes with each unit of data, out of the over-provisioning.
    pub parity_per_data: fn(&DriveSpec<'_>) -> f64,
    /// What `gc.threshold = "auto"` means.
    pub gc_threshold: fn(&DriveSpec<'_>) -> f64,
    /// The bytes of a program unit, and how many of those the host can leave partly filled.
    pub open_program_units: fn(&DriveSpec<'_>) -> (u64, u32),
    /// The highest hint that it takes, if it pays attention to hints.
    pub highest_hint: fn(&DriveSpec<'_>) -> Option<u8>,
    pub zones: Option<fn(&DriveSpec<'_>) -> ZoneLayout>,
}

/// The zones of a zoned drive. Sizes are in units.
#[derive(Debug, Clone, Copy)]
pub struct ZoneLayout {
    pub count: u32,
    /// From the start of one zone to the next, and how much of that can be written.
    pub size: u64,
    pub capacity: u64,
    pub max_open: u32,
    pub max_active: u32,
    /// The controller's time to reset an empty zone, and a full one.
    pub reset_empty_ns: u64,
    pub reset_full_ns: u64,
}

type Build = fn(&Setup<'_>) -> Result<Box<dyn Ftl>, Error>;

pub struct Setup<'a> {
    pub spec: &'a DriveSpec<'a>,
    /// The erased flash, with its factory bad blocks marked. Each plane has its share, give or take
    /// one.
    pub array: &'a Array,
    /// The tenants' chips. An FTL without dynamic allocation must obey or refuse this itself.
    pub partitioning: &'a Partitioning,
    pub seed: u64,
    /// The most requests that the run will serve, which says how much of the tables it may touch.
    pub requests: u64,
}

impl Setup<'_> {
    pub(crate) fn victim_policy(&self, logical_pages: u64) -> Box<dyn VictimPolicy> {
        let DriveSpec { geometry, gc, .. } = *self.spec;
        match &gc.policy {
            Chosen::BuiltIn(kind) => (kind.build)(&gc.options),
            Chosen::Plugin(it) => it.factory.victim(&it.setup(geometry, logical_pages, self.seed)),
        }
    }

    /// Refuses partitioning `because` of this FTL's design, and suggests the `other` kind.
    pub(crate) fn refuse_partitioning(&self, because: &str, other: &str) -> Result<(), Diagnostic> {
        let Some(claim) = self.partitioning.first_confined(&self.spec.geometry) else {
            return Ok(());
        };
        Err(Diagnostic::new("cannot-confine", format!("its data cannot be confined, as {because}"))
            .about(&claim.owner)
            .suggest(
                "Leave out its channels and chips, or use {}",
                [Setting::to("ftl.kind", other)],
            ))
    }

    /// The density of a table of blocks or of physical pages, which a long run uses in long stretches.
    pub(crate) fn density(&self) -> Density {
        Density::of_scattered(self.requests, self.spec.user_pages() * size_of::<u32>() as u64)
    }
}
