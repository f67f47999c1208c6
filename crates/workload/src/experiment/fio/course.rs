//! Where one queue's requests go, and how many there are.

use std::ops::Range;

use super::blocks::Blocks;

pub struct Course {
    /// An extent for each file. A zoned job has one, which counts only the zones' capacity.
    pub extents: Vec<Extent>,
    pub blocks: [Blocks; 3],
    /// fio's `size`, which is what a pass does at most.
    pub size_bytes: u64,
    pub io_size_bytes: Option<u64>,
    pub loops: u64,
    pub number_ios: Option<u64>,
    /// How many of the section's `numjobs` the queue stands for.
    pub copies: u64,
    pub stride: Option<Stride>,
}

/// The part of a file that a job addresses, in bytes of that file.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// Added to an offset in the file, this gives the offset on the drive.
    pub shift: u64,
    pub start: u64,
    pub length: u64,
    /// The end of the whole file or device, where a sequence with holes starts again.
    pub end: u64,
    /// No request ends past this.
    pub limit: u64,
}

impl Extent {
    pub fn on_drive(&self) -> Range<u64> {
        self.start.saturating_add(self.shift)..self.limit.saturating_add(self.shift)
    }
}

/// `zonemode=strided`: `amount_bytes` within each window, and then on by `step_bytes`.
#[derive(Clone, Copy)]
pub struct Stride {
    pub window_bytes: u64,
    pub amount_bytes: u64,
    pub step_bytes: u64,
}

impl Course {
    /// The bytes that the job moves in each of its loops, if its passes allow.
    pub fn amount_bytes(&self) -> u64 {
        self.io_size_bytes.unwrap_or(self.size_bytes)
    }

    /// The least size and the greatest, even of directions that the job does not use.
    pub fn block_bounds(&self) -> (u64, u64) {
        let bounds = self.blocks.iter().map(Blocks::bounds);
        bounds.fold((u64::MAX, 0), |all, (least, most)| (all.0.min(least), all.1.max(most)))
    }
}
