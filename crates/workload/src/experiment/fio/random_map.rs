//! fio's random map: which blocks a pass has used, in memory that grows only with its requests.

use rustc_hash::FxHashMap;

#[derive(Debug, Clone)]
pub struct RandomMap {
    count: u64,
    /// A bit of the first level is a block, and one of any other is a full word of the level below.
    levels: Vec<FxHashMap<u64, u64>>,
}

impl RandomMap {
    pub fn new(count: u64) -> Self {
        Self { count, levels: vec![FxHashMap::default(); count.max(1).ilog(64) as usize + 1] }
    }

    pub fn clear(&mut self) {
        self.levels.iter_mut().for_each(FxHashMap::clear);
    }

    /// The first free block from this one on, round the end.
    pub fn free_from(&self, block: u64) -> Option<u64> {
        [block, 0].into_iter().map(|it| self.first_clear(0, it)).find(|&it| it < self.count)
    }

    fn first_clear(&self, level: usize, bit: u64) -> u64 {
        let word = |index| self.levels.get(level).and_then(|it| it.get(&index)).map_or(0, |&it| it);
        let set = u64::from((word(bit / 64) >> (bit % 64)).trailing_ones());
        if bit % 64 + set < 64 {
            return bit + set;
        }
        let index = self.first_clear(level + 1, bit / 64 + 1);
        index * 64 + u64::from(word(index).trailing_ones())
    }

    /// Takes up to `most` blocks from `first`, until one is in use, and returns how many.
    pub fn take(&mut self, first: u64, most: u64) -> u64 {
        let (mut next, end) = (first, first.saturating_add(most).min(self.count));
        while next < end {
            let word = self.levels[0].get(&(next / 64)).map_or(0, |&it| it);
            let free = u64::from((word >> (next % 64)).trailing_zeros());
            let count = free.min(64 - next % 64).min(end - next);
            if count == 0 {
                break;
            }
            self.set(0, next / 64, u64::MAX >> (64 - count) << (next % 64));
            next += count;
        }
        next - first
    }

    fn set(&mut self, level: usize, index: u64, bits: u64) {
        let word = self.levels[level].entry(index).or_default();
        *word |= bits;
        if *word == u64::MAX {
            self.set(level + 1, index / 64, 1 << (index % 64));
        }
    }
}
