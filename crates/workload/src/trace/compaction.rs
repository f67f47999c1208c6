//! Moves the extents that a trace reads or writes together, for `--layout compact` and `tiled`.

use flashlane_base::units::{format_bytes, rough_bytes};
use flashlane_base::{Diagnostic, Setting};
use rustc_hash::FxHashMap;

use super::batch::{Batch, Record};
use super::block::Block;
use super::origin::Origin;
use super::store::{Buffers, MEMORY_BUDGET_BYTES, Store};
use crate::monitor::Monitor;
use crate::{Error, Op};

/// Extents are made of grains of 16 KiB, so requests share a page of flash only if they did before.
const GRAIN_SHIFT: u32 = 14;
/// A group is 64 grains.
const GROUP_SHIFT: u32 = 6;

/// Past either number the grain doubles. Together they keep the tables under 250 MiB.
#[derive(Clone, Copy)]
struct Budget {
    groups: usize,
    extents: usize,
}

const BUDGET: Budget = Budget { groups: 1_800_000, extents: 4_000_000 };

/// A bit for each grain of a group.
#[derive(Clone, Copy, Default)]
struct Group {
    touched: u64,
    /// The middle grain of each request that is aligned to its size, which is 2 to 64 grains. The
    /// trailing zeros of that grain's number give the alignment.
    middles: u64,
}

/// The grains that a trace touches.
struct Touched {
    groups: FxHashMap<u64, Group>,
    grain_shift: u32,
    budget: Budget,
}

impl Touched {
    fn add(&mut self, offset_bytes: u64, size_bytes: u64) {
        let [first, last] =
            [offset_bytes, offset_bytes + size_bytes - 1].map(|it| it >> self.grain_shift);
        let aligned_shift = offset_bytes.trailing_zeros().min(size_bytes.ilog2());
        let half_shift = aligned_shift.checked_sub(self.grain_shift + 1);
        let mut middle = half_shift.map_or(0, |it| 1 << (first % 64 + (1 << it.min(5))));
        for number in first >> GROUP_SHIFT..=last >> GROUP_SHIFT {
            let start = number << GROUP_SHIFT;
            let (low, high) = (first.saturating_sub(start), (last - start).min(63));
            let group = self.groups.entry(number).or_default();
            group.touched |= u64::MAX << low & u64::MAX >> (63 - high);
            group.middles |= std::mem::take(&mut middle);
        }
        while self.groups.len() > self.budget.groups {
            self.double_grain();
        }
    }

    fn double_grain(&mut self) {
        // Bit n of the result is set if bit 2n or 2n + 1 was.
        let halved = |bits: u64| (0..32).fold(0, |to, n| to | (bits >> (2 * n) & 3).min(1) << n);
        const EVEN_BITS: u64 = 0x5555_5555_5555_5555;
        self.grain_shift += 1;
        for (number, old) in self.groups.drain().collect::<Vec<_>>() {
            let (group, shift) = (self.groups.entry(number / 2).or_default(), number % 2 * 32);
            group.touched |= halved(old.touched) << shift;
            group.middles |= halved(old.middles & EVEN_BITS) << shift;
        }
    }

    /// Counts an extent once in each group that it reaches.
    fn extent_count(&self) -> usize {
        self.groups.values().map(|it| (it.touched & !(it.touched << 1)).count_ones() as usize).sum()
    }

    fn into_compaction(mut self) -> Compaction {
        while self.extent_count() > self.budget.extents {
            self.double_grain();
        }
        let mut extents: Vec<Extent> = Vec::with_capacity(self.extent_count());
        let mut groups: Vec<_> = self.groups.into_iter().collect();
        groups.sort_unstable_by_key(|&(number, _)| number);
        let (mut first_extents, mut alignment) = (FxHashMap::default(), 1);
        first_extents.reserve(groups.len());
        for (number, Group { mut touched, middles }) in groups {
            first_extents.insert(number, extents.len().saturating_sub(1));
            while touched != 0 {
                let low = touched.trailing_zeros();
                let length = (touched >> low).trailing_ones();
                let run = u64::MAX >> (64 - length) << low;
                touched &= !run;
                let start = number << GROUP_SHIFT | u64::from(low);
                let (end, target) = (start + u64::from(length), alignment_of(middles & run));
                alignment = alignment.max(target);
                match extents.last_mut().filter(|last| last.end == start) {
                    Some(last) => (last.end, last.target) = (end, last.target.max(target)),
                    None => extents.push(Extent { start, end, target }),
                }
            }
        }
        let mut end = 0u64;
        for extent in &mut extents {
            // Until now, `target` has held the alignment that the extent must keep.
            extent.target = end + (extent.start - end) % extent.target;
            end = extent.target + (extent.end - extent.start);
        }
        let grains = end.max(1).next_multiple_of(alignment);
        Compaction { extents, first_extents, grain_shift: self.grain_shift, grains }
    }
}

/// The greatest alignment, in grains, of the requests that have these middles.
fn alignment_of(mut middles: u64) -> u64 {
    let mut alignment = 1;
    while middles != 0 {
        alignment = alignment.max(2 << middles.trailing_zeros().trailing_zeros());
        middles &= middles - 1;
    }
    alignment
}

/// In grains.
struct Extent {
    start: u64,
    end: u64,
    /// Where its start moves to.
    target: u64,
}

/// Where each address of a trace moves to.
pub struct Compaction {
    extents: Vec<Extent>,
    /// For each touched group, the last extent that starts before it, or else the first extent.
    first_extents: FxHashMap<u64, usize>,
    grain_shift: u32,
    grains: u64,
}

impl Compaction {
    /// The size of the compacted trace, which is a multiple of every alignment that was kept.
    pub fn bytes(&self) -> u64 {
        self.grains << self.grain_shift
    }

    /// An address that was not touched moves to the end of the extent before it.
    pub fn moved(&self, offset_bytes: u64) -> u64 {
        let grain = offset_bytes >> self.grain_shift;
        let near = match self.first_extents.get(&(grain >> GROUP_SHIFT)) {
            // A group holds the starts of at most 32 extents.
            Some(&first) => &self.extents[first..self.extents.len().min(first + 33)],
            None => &self.extents,
        };
        let Some(extent) = near[..near.partition_point(|it| it.start <= grain)].last() else {
            return 0;
        };
        let within_bytes = offset_bytes - (extent.start << self.grain_shift);
        let length_bytes = (extent.end - extent.start) << self.grain_shift;
        (extent.target << self.grain_shift) + within_bytes.min(length_bytes)
    }

    /// A trim keeps only the touched extents that it covers, which may be none.
    fn apply(&self, record: Record) -> Record {
        let offset_bytes = self.moved(record.offset_bytes);
        let size_bytes = match record.op {
            Op::Trim => self.moved(record.offset_bytes + record.size_bytes) - offset_bytes,
            _ => record.size_bytes,
        };
        Record { offset_bytes: if size_bytes > 0 { offset_bytes } else { 0 }, size_bytes, ..record }
    }

    pub fn note(&self, recorded_bytes: u64) -> Diagnostic {
        let [from, to] = [recorded_bytes, self.bytes()].map(|it| rough_bytes(it as f64));
        let mut text = format!("its data was spread over {from}, and is compacted to {to}");
        if self.grain_shift > GRAIN_SHIFT {
            let grain = format_bytes(1 << self.grain_shift);
            text += &format!(". It is so scattered that it moves in pieces of {grain}");
        }
        Diagnostic::new("compacted", text)
    }
}

/// Rewrites the records of `store`, which then lie in one address space.
pub fn compact(
    store: &mut Store,
    disk_starts: &FxHashMap<u32, u64>,
    origin: &Origin,
    monitor: &Monitor,
) -> Result<Compaction, Error> {
    let placed = |record: Record| Record {
        offset_bytes: record.offset_bytes + disk_starts.get(&record.disk).unwrap_or(&0),
        disk: 0,
        ..record
    };
    let mut touched =
        Touched { groups: FxHashMap::default(), grain_shift: GRAIN_SHIFT, budget: BUDGET };
    let mut buffers = Buffers::default();
    for index in 0..store.block_count() {
        monitor.check()?;
        for record in store.read(index, &mut buffers)?.records().map(placed) {
            if record.op.is_zone_op() {
                let error = Diagnostic::new("layout-of-zones", "its zone ops cannot be moved")
                    .suggest("leave out {}", [Setting::named("layout")]);
                return Err(origin.error(error));
            } else if record.op.carries_data() && record.size_bytes > 0 {
                touched.add(record.offset_bytes, record.size_bytes);
            }
        }
    }
    let compaction = touched.into_compaction();
    let (mut compacted, mut batch) = (Store::new(MEMORY_BUDGET_BYTES), Batch::default());
    for index in 0..store.block_count() {
        monitor.check()?;
        batch.clear();
        let records = store.read(index, &mut buffers)?.records();
        records.for_each(|record| batch.push(compaction.apply(placed(record))));
        compacted.push(Block::pack(&batch))?;
    }
    *store = compacted;
    Ok(compaction)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn keeps_order_runs_and_alignment_within_any_budget(
            requests in prop::collection::vec((0..600u64, 1..5u64, 9..21u32), 1..80),
            groups in 2..200usize,
            extents in 2..200usize,
        ) {
            let budget = Budget { groups, extents };
            let mut touched = Touched { groups: Default::default(), grain_shift: GRAIN_SHIFT, budget };
            let mut requests: Vec<_> =
                requests.iter().map(|&(at, size, shift)| (at << shift, size << shift)).collect();
            requests.iter().for_each(|&(offset, size)| touched.add(offset, size));
            let compaction = touched.into_compaction();
            prop_assert!(compaction.extents.len() <= extents && compaction.first_extents.len() <= groups);
            requests.sort_unstable();
            let mut furthest = (0, 0);
            for (offset, size) in requests {
                let moved = compaction.moved(offset);
                prop_assert!(moved <= offset && moved + size <= compaction.bytes());
                prop_assert_eq!(compaction.moved(offset + size - 1), moved + size - 1);
                let kept = offset.trailing_zeros().min(size.ilog2()).clamp(14, 20);
                prop_assert_eq!((offset - moved) % (1 << kept), 0);
                // It overlaps, continues or follows the earlier ones, just as it did.
                prop_assert_eq!(furthest.0.max(offset) - offset, furthest.1.max(moved) - moved);
                furthest = furthest.max((offset + size, moved + size));
            }
        }
    }
}
