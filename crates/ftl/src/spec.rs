//! The part of a drive's description that an FTL may read.

use flashlane_base::{Diagnostic, Setting};
use flashlane_nand::{CommandSet, Geometry};
use flashlane_policy::settings::AllocationSettings;

use crate::settings::{FtlSettings, GcSettings, WearSettings};

#[derive(Debug, Clone, Copy)]
pub struct DriveSpec<'a> {
    pub geometry: Geometry,
    pub commands: CommandSet,
    pub ftl: &'a FtlSettings,
    pub allocation: &'a AllocationSettings,
    pub gc: &'a GcSettings,
    /// Its `erase_limit` counts from the start of the run.
    pub wear: WearSettings,
    pub buffer_bytes: u64,
    pub is_buffer_protected: bool,
    /// `gc.threshold`, unless that is `auto` or has been set aside.
    pub given_gc_threshold: Option<f64>,
}

impl DriveSpec<'_> {
    /// The pages that the host can address.
    pub fn user_pages(&self) -> u64 {
        self.less_spare(self.geometry.pages())
    }

    pub(crate) fn less_spare(&self, raw: u64) -> u64 {
        less_share(raw, self.ftl.spare_factor)
    }

    /// The share of a plane's pages below which its free pages start GC.
    pub fn gc_threshold(&self) -> f64 {
        self.given_gc_threshold.unwrap_or(0.05_f64.min(self.ftl.spare_factor / 2.0))
    }

    /// The refusal of a drive that, because of `need`, can offer the host only `most_user_pages`.
    pub(crate) fn spare_too_small(&self, need: &str, most_user_pages: u64) -> Diagnostic {
        let (geometry, blocks) = (&self.geometry, Setting::named("geometry.blocks_per_plane"));
        if most_user_pages == 0 {
            let problem = format!(
                "geometry.blocks_per_plane = {} leaves no room for data: {need}",
                geometry.blocks_per_plane
            );
            return Diagnostic::new("too-few-blocks", problem).suggest("Raise {}", [blocks]);
        }
        let minimum =
            (1e4 * (1.0 - most_user_pages as f64 / geometry.pages() as f64) - 1e-9).ceil() / 1e4;
        let problem = format!(
            "ftl.spare_factor = {} is too small: {need}. The minimum for this geometry is \
             {minimum}",
            self.ftl.spare_factor
        );
        Diagnostic::new("spare-too-small", problem)
            .suggest("raise {} to that, or raise {}", [Setting::named("ftl.spare_factor"), blocks])
    }
}

pub(crate) fn less_share(whole: u64, share: f64) -> u64 {
    // The nudge keeps a product that is whole on paper, such as 640 x 0.7, from rounding down.
    (whole as f64 * (1.0 - share) + 1e-6) as u64
}
