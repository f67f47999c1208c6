//! The amounts from which the flash's energy follows.

use flashlane_nand::{Geometry, Operation, PowerSettings};

use crate::transaction::Cause;

/// Both tables go by [`Cause`]. They are counted only on a drive whose flash has a power.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    /// The time for which dies' cells read, programmed and erased. A command counts when it starts,
    /// and what it has left at the end of a period is taken off again.
    cells_ns: [[i64; 3]; Cause::COUNT],
    /// The sectors that crossed a channel.
    sectors: [u64; Cause::COUNT],
}

impl Work {
    #[inline(always)]
    pub(crate) fn add_cells(&mut self, cause: Cause, operation: Operation, length_ns: i64) {
        let kind = match operation {
            Operation::Read => 0,
            Operation::Program | Operation::OneShot | Operation::Copyback => 1,
            Operation::Erase => 2,
        };
        self.cells_ns[cause as usize][kind] += length_ns;
    }

    #[inline(always)]
    pub(crate) fn add_sectors(&mut self, cause: Cause, sectors: u32) {
        self.sectors[cause as usize] += u64::from(sectors);
    }

    pub(crate) fn add(&mut self, more: &Work) {
        let cells_ns = self.cells_ns.as_flattened_mut().iter_mut();
        cells_ns.zip(more.cells_ns.as_flattened()).for_each(|(sum, more)| *sum += more);
        self.sectors.iter_mut().zip(more.sectors).for_each(|(sum, more)| *sum += more);
    }

    /// The energy of one cause's reads, programs and erases in the cells.
    pub fn cells_j(&self, cause: usize, power: &PowerSettings) -> [f64; 3] {
        let watts = [power.read_w, power.program_w, power.erase_w];
        std::array::from_fn(|kind| watts[kind] * self.cells_ns[cause][kind].max(0) as f64 / 1e9)
    }

    /// The energy of one cause's transfers on the channels.
    pub fn channel_j(&self, cause: usize, power: &PowerSettings, geometry: &Geometry) -> f64 {
        self.sectors[cause] as f64 * geometry.sector_bytes_on_channel() * power.channel_j
    }
}
