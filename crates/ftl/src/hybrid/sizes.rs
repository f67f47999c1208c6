//! The logs and the spare blocks that a hybrid FTL has.

use flashlane_base::Diagnostic;
use flashlane_base::keys::{Key, Options, count, key, within};

use crate::map_size::bits_to_name;
use crate::spec::DriveSpec;

/// The keys that only page mapping reads.
pub const IGNORES: &[&str] = &["allocation", "gc", "wear.static_threshold"];

#[derive(Debug, Clone, Copy, Default)]
pub struct LogOptions {
    pub random_logs: u32,
    pub sequential_logs: u32,
    pub concurrent_merges: u32,
}

impl LogOptions {
    pub fn keys() -> Vec<Key<Options>> {
        let keys = vec![
            key("ftl.random_logs", count(1..=65_536), |it: &mut Self| &mut it.random_logs)
                .default("24")
                .help(
                    "Log blocks for random writes. BAST and KAST pool them with the sequential \
                     ones.",
                ),
            key("ftl.sequential_logs", count(0..=65_536), |it: &mut Self| &mut it.sequential_logs)
                .default("4")
                .help("Log blocks for writes that run on from the start of a logical block."),
            key("ftl.concurrent_merges", count(1..=4096), |it: &mut Self| {
                &mut it.concurrent_merges
            })
            .default("1")
            .help("The logical blocks that may be merged at once."),
        ];
        within(Options::get_mut, keys)
    }

    pub fn of(spec: &DriveSpec<'_>) -> LogOptions {
        *spec.ftl.options.get()
    }
}

pub fn logical_blocks(spec: &DriveSpec<'_>) -> u64 {
    spec.user_pages().div_ceil(spec.geometry.pages_per_block.into())
}

pub fn all_logs(spec: &DriveSpec<'_>) -> u32 {
    LogOptions::of(spec).random_logs + LogOptions::of(spec).sequential_logs
}

/// The whole bytes that tell `count` things apart.
pub fn bytes_to_name(count: u64) -> u64 {
    bits_to_name(count).div_ceil(8).into()
}

/// Refuses a drive that, when full, lacks blocks for its logs and `working` more for merges.
pub fn check_spare(
    name: &str,
    spec: &DriveSpec<'_>,
    logs: u32,
    working: u64,
) -> Result<(), Diagnostic> {
    let (geometry, bad) = (&spec.geometry, spec.geometry.bad_blocks());
    let data_blocks = geometry.blocks().saturating_sub(u64::from(logs) + working + bad);
    if logical_blocks(spec) <= data_blocks {
        return Ok(());
    }
    let mut need = format!("{name} needs {working} spare blocks for merges");
    if logs > 0 {
        need += &format!(" and {logs} for ftl.random_logs and ftl.sequential_logs");
    }
    if bad > 0 {
        need += &format!(", besides the {bad} bad");
    }
    Err(spec.spare_too_small(&need, data_blocks * u64::from(geometry.pages_per_block)))
}
