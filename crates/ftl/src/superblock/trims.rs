//! Trims of one unit, and of a range.

use std::ops::Range;

use flashlane_base::Lpn;

use super::space::Superblock;
use super::state::SuperblockFtl;

impl SuperblockFtl {
    #[inline]
    pub(super) fn unmap_unit(&mut self, lpn: Lpn) {
        if let Some(old) = self.map.get(lpn) {
            self.invalidate(self.stripes.blocks.superblock_of(old), 1);
            self.map.trim(lpn);
        }
    }

    /// Initial units get no entry for it, so that this takes no memory.
    pub(super) fn unmap(&mut self, ranges: &[Range<Lpn>]) {
        let punched: Vec<_> = ranges.iter().flat_map(|lpns| self.map.punch(lpns.clone())).collect();
        let punched_units: u64 = punched.iter().map(|it| it.end - it.start).sum();
        if punched_units > self.map.unpunched_units() {
            // It is less work to count what stays.
            let mut kept = vec![0; self.space.superblocks.len()];
            self.for_each_unchanged(self.map.unpunched(), |_, superblock| {
                kept[superblock as usize] += 1
            });
            for (number, kept) in (0..).zip(kept) {
                self.invalidate(number, self.valid_initial_units(number) - kept);
            }
        } else {
            self.for_each_unchanged(punched, |ftl, superblock| ftl.invalidate(superblock, 1));
        }
        for lpns in ranges {
            let mut next = lpns.start;
            while let Some(lpn) = self.map.first_changed_in(next..lpns.end) {
                self.unmap_unit(lpn);
                next = lpn + 1;
            }
        }
    }

    /// A superblock that was open at the start has later units behind its initial ones.
    fn valid_initial_units(&self, number: u32) -> u32 {
        let Superblock { initial_units, taken_units, valid_units, .. } =
            self.space.superblocks[number as usize];
        let is_valid = |&offset: &u64| {
            let ppn = self.stripes.blocks.ppn(number, offset);
            self.map.owner(number, offset, false).is_some_and(|it| self.map.is_at(it, ppn, false))
        };
        match initial_units {
            0 => 0,
            _ => valid_units - (initial_units..taken_units).filter(is_valid).count() as u32,
        }
    }

    /// Visits the superblock of each unit that is still where the initial state put it.
    fn for_each_unchanged(
        &mut self,
        parts: Vec<Range<Lpn>>,
        mut visit: impl FnMut(&mut Self, u32),
    ) {
        for lpn in parts.into_iter().flat_map(|part| part.start.0..part.end.0) {
            if let Some(ppn) = self.map.unchanged_ppn(Lpn(lpn)) {
                visit(self, self.stripes.blocks.superblock_of(ppn));
            }
        }
    }
}
