//! The keys of pacing, and GC that pays the host in batches.
//!
//! By default each move earns the host credit at once, and the write buffer hides any wait for it.
//! In batches, GC starts only when the credit is used up, and pays when the slowest read has ended.
//! A small overdraft then makes writes wait for each batch, long before the drive is saturated.

use flashlane_base::keys::{Key, Options, key, size, within};
use flashlane_base::reached;

use super::sizes::SuperblockOptions;
use crate::spec::DriveSpec;

#[derive(Debug, Clone, Copy, Default)]
pub struct PacingOptions {
    batch_bytes: Option<u64>,
    overdraft_bytes: Option<u64>,
}

impl PacingOptions {
    pub fn keys() -> Vec<Key<Options>> {
        let bytes_or = |word| size(1..=1_u64 << 40).or(word);
        let keys = vec![
            key("ftl.superblock.gc_batch", bytes_or("off"), |it: &mut Self| &mut it.batch_bytes)
                .default("off")
                .help(
                    "GC reads this much whenever the host's credit is used up, and pays new \
                     credit only once it has all of it.",
                ),
            key("ftl.superblock.overdraft", bytes_or("unlimited"), |it: &mut Self| {
                &mut it.overdraft_bytes
            })
            .default("unlimited")
            .help("The writes that the buffer takes beyond the host's credit. Later ones wait."),
        ];
        within(Options::get_mut, keys)
    }
}

fn in_units(spec: &DriveSpec<'_>, bytes: Option<u64>) -> Option<u64> {
    bytes.map(|bytes| bytes.div_ceil(SuperblockOptions::of(spec).unit_bytes.into()))
}

pub fn overdraft_units(spec: &DriveSpec<'_>) -> Option<u64> {
    in_units(spec, spec.ftl.options.get::<PacingOptions>().overdraft_bytes)
}

/// The batch that GC is reading.
#[derive(Clone, Copy)]
pub struct Batch {
    size_units: u64,
    /// Its reads that have ended, and the credit that they have earned.
    read_units: u64,
    pub unpaid_units: u64,
}

impl Batch {
    pub fn of(spec: &DriveSpec<'_>) -> Option<Batch> {
        let size_units = in_units(spec, spec.ftl.options.get::<PacingOptions>().batch_bytes)?;
        Some(Batch { size_units, read_units: 0, unpaid_units: 0 })
    }

    pub fn is_whole_with(&self, reading_units: u64) -> bool {
        self.read_units + reading_units >= self.size_units
    }

    /// A read has ended, and others of `reading_units` have not. Returns the credit to pay now.
    #[inline(never)]
    pub fn end_read(&mut self, read_units: u64, earned_units: u64, reading_units: u64) -> u64 {
        self.read_units += read_units;
        self.unpaid_units += earned_units;
        if reading_units > 0 {
            return 0;
        }
        reached("a batch of GC pays the host");
        self.read_units = 0;
        std::mem::take(&mut self.unpaid_units)
    }
}
