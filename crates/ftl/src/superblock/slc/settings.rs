//! The keys of `slc` that the FTL reads, and the flash that they take.

use flashlane_base::keys::{Key, age, flag, key, share, size};
use flashlane_base::units::format_bytes;
use flashlane_base::{Diagnostic, Setting};

use crate::spec::DriveSpec;
use crate::superblock::sizes::{SuperblockOptions, shape_of};

#[derive(Debug, Clone, Copy, Default)]
pub struct SlcSettings {
    pub size_bytes: u64,
    pub dynamic_share: f64,
    pub idle_after_ns: u64,
    pub bypasses: bool,
}

impl SlcSettings {
    pub fn keys() -> Vec<Key<Self>> {
        vec![
            key("slc.size", size(0..=1 << 50), |it: &mut Self| &mut it.size_bytes)
                .default("0B")
                .help(
                    "The data that the SLC cache can always hold, rounded up to whole \
                     superblocks. Its flash comes out of the spare area.",
                ),
            key("slc.dynamic", share(1.0), |it: &mut Self| &mut it.dynamic_share)
                .default("0")
                .help(
                    "The share of the unused capacity that may also be in SLC mode, where it \
                     holds one page a wordline.",
                ),
            key("slc.idle_after", age(0), |it: &mut Self| &mut it.idle_after_ns)
                .default("1s")
                .help("How long the host must be idle before the cache is folded."),
            key("slc.bypass", flag(), |it: &mut Self| &mut it.bypasses)
                .default("true")
                .help("Writes that find the cache full go to dense flash, and do not wait."),
        ]
    }

    pub fn is_on(&self) -> bool {
        self.size_bytes > 0 || self.dynamic_share > 0.0
    }
}

/// The data in a superblock that is in SLC mode.
fn superblock_bytes(spec: &DriveSpec<'_>) -> u64 {
    shape_of(spec).units / u64::from(spec.geometry.pages_per_wordline)
        * u64::from(SuperblockOptions::of(spec).unit_bytes)
}

/// The superblocks that `slc.size` takes.
pub fn fixed_superblocks(spec: &DriveSpec<'_>) -> u64 {
    spec.ftl.slc.size_bytes.div_ceil(superblock_bytes(spec))
}

/// Refuses a cache that needs more superblocks than the drive can do without.
pub fn refuse_large_cache(spec: &DriveSpec<'_>, spare_superblocks: u64) -> Result<(), Diagnostic> {
    let fixed = fixed_superblocks(spec);
    if fixed <= spare_superblocks {
        return Ok(());
    }
    let problem = format!(
        "slc.size = {} takes {fixed} superblocks in SLC mode, and the spare flash has only \
         {spare_superblocks} beside those that garbage collection needs",
        format_bytes(spec.ftl.slc.size_bytes)
    );
    let settings = [
        Setting::to("slc.size", format_bytes(spare_superblocks * superblock_bytes(spec))),
        Setting::named("ftl.spare_factor"),
        Setting::named("slc.dynamic"),
    ];
    Err(Diagnostic::new("slc-too-large", problem)
        .suggest("use at most {}, raise {}, or let {} borrow unused capacity", settings))
}
