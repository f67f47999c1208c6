//! What the array counts. Erases are in blocks, all else in pages.

use crate::command::Operation;
use crate::spec::Geometry;

/// Pages by the kind of command that carried them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mix {
    pub plain: u64,
    pub interleaved: u64,
    pub multiplane: u64,
    pub both: u64,
}

impl Mix {
    #[inline]
    fn slot(&mut self, pages: u32, interleaved: bool) -> &mut u64 {
        match (pages > 1, interleaved) {
            (false, false) => &mut self.plain,
            (false, true) => &mut self.interleaved,
            (true, false) => &mut self.multiplane,
            (true, true) => &mut self.both,
        }
    }
}

/// A copyback counts as a read and a program too.
#[derive(Debug, Clone)]
pub struct Counters {
    pub plane_reads: Vec<u64>,
    pub plane_programs: Vec<u64>,
    pub plane_erases: Vec<u64>,
    /// By [`Geometry::block_index`].
    pub block_erases: Vec<u32>,
    pub copybacks: u64,
    pub wasted_pages: u64,
    pub suspended_programs: u64,
    pub suspended_erases: u64,
    pub read_mix: Mix,
    pub program_mix: Mix,
}

impl Counters {
    pub(crate) fn new(geometry: &Geometry) -> Counters {
        Counters {
            plane_reads: vec![0; geometry.planes() as usize],
            plane_programs: vec![0; geometry.planes() as usize],
            plane_erases: vec![0; geometry.planes() as usize],
            block_erases: vec![0; geometry.blocks() as usize],
            copybacks: 0,
            wasted_pages: 0,
            suspended_programs: 0,
            suspended_erases: 0,
            read_mix: Mix::default(),
            program_mix: Mix::default(),
        }
    }

    #[inline]
    fn each_mix(&mut self, operation: Operation, mut change: impl FnMut(&mut Mix)) {
        if matches!(operation, Operation::Read | Operation::Copyback) {
            change(&mut self.read_mix);
        }
        if matches!(operation, Operation::Program | Operation::Copyback | Operation::OneShot) {
            change(&mut self.program_mix);
        }
    }

    #[inline]
    pub(crate) fn count_mix(&mut self, operation: Operation, pages: u32, interleaved: bool) {
        self.each_mix(operation, |mix| *mix.slot(pages, interleaved) += u64::from(pages));
    }

    /// Recounts a command that began alone on its chip, now that another die has joined it.
    #[inline]
    pub(crate) fn recount_as_interleaved(&mut self, operation: Operation, pages: u32) {
        self.each_mix(operation, |mix| *mix.slot(pages, false) -= u64::from(pages));
        self.count_mix(operation, pages, true);
    }
}

/// Time spent busy, summed over all channels and over all dies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BusyTime {
    pub channels_ns: u128,
    pub dies_ns: u128,
}
