//! Cost-benefit: the block with the highest age x (1 - u) / 2u, where u is its valid share.
//!
//! A move is a read and a program, hence 2u. An old block is unlikely to lose more pages by waiting.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "cost-benefit",
    help: "the block with the highest age x invalid pages / valid pages",
    keys: Vec::new,
    build: |_| Box::new(CostBenefit::default()),
};

/// A plane's heaps are built anew when they hold so many entries for each block.
const MAX_ENTRIES_PER_BLOCK: usize = 4;

/// Of the blocks with equal invalid pages only the oldest can win, so each count has a heap.
#[derive(Clone, Default)]
struct CostBenefit(Vec<Heaps>);

/// An entry stays when its block moves on, and is dropped when it comes to the top.
#[derive(Clone, Default)]
struct Heaps {
    by_invalid_pages: Vec<BinaryHeap<(Reverse<u64>, u32)>>,
    entries: usize,
}

fn best(candidates: &Candidates<'_>, blocks: impl Iterator<Item = u32>) -> u32 {
    let worth = |block| {
        let invalid = candidates.invalid_pages(block);
        // One more than the age, so that an invalid page in the newest block is worth something.
        let benefit = (candidates.age(block) + 1) as f64 * f64::from(invalid);
        (benefit / f64::from(candidates.pages_per_block - invalid), block)
    };
    let highest = blocks.map(worth).max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    highest.map_or(0, |(_, block)| block)
}

/// A full block's heap, and its entry there. Empty blocks are all worth the same, whatever their age.
fn entry_of(candidates: &Candidates<'_>, block: u32) -> Option<(usize, (Reverse<u64>, u32))> {
    let invalid = candidates.rank(block).checked_sub(1)?;
    let is_empty = invalid == candidates.pages_per_block;
    let time = if is_empty { 0 } else { candidates.filled_at[block as usize] };
    Some((invalid as usize, (Reverse(time), block)))
}

impl Heaps {
    fn update(&mut self, candidates: &Candidates<'_>, changed: &[u32]) {
        let limit = MAX_ENTRIES_PER_BLOCK * candidates.count() as usize;
        if self.entries == 0 || self.entries + changed.len() > limit {
            self.by_invalid_pages
                .resize(candidates.pages_per_block as usize + 1, BinaryHeap::new());
            self.by_invalid_pages.iter_mut().for_each(BinaryHeap::clear);
            self.entries = 0;
            self.add(candidates, candidates.blocks());
        } else {
            self.add(candidates, changed.iter().copied());
        }
    }

    fn add(&mut self, candidates: &Candidates<'_>, blocks: impl Iterator<Item = u32>) {
        for (invalid, entry) in blocks.filter_map(|it| entry_of(candidates, it)) {
            self.by_invalid_pages[invalid].push(entry);
            self.entries += 1;
        }
    }

    fn tops(&mut self, candidates: &Candidates<'_>) -> impl Iterator<Item = u32> {
        self.by_invalid_pages.iter_mut().enumerate().filter_map(|(invalid, heap)| {
            while let Some(&entry @ (_, block)) = heap.peek() {
                if entry_of(candidates, block) == Some((invalid, entry)) {
                    return Some(block);
                }
                heap.pop();
            }
            None
        })
    }
}

impl VictimPolicy for CostBenefit {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        let has_many = candidates.count() > candidates.pages_per_block;
        let Some(changed) = candidates.changed.filter(|_| has_many) else {
            return best(candidates, candidates.blocks());
        };
        let plane = candidates.plane as usize;
        self.0.resize(self.0.len().max(plane + 1), Heaps::default());
        self.0[plane].update(candidates, changed);
        best(candidates, self.0[plane].tops(candidates))
    }

    fn follows_changes(&self) -> bool {
        true
    }

    /// Under uniform writes the oldest is the emptiest, but for chance.
    fn equivalent_choices(&self) -> Option<f64> {
        Some(f64::INFINITY)
    }

    fn goes_by_age(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::victim::policy::tests::{always_agrees, choice};

    #[test]
    fn its_heaps_equal_a_search_of_every_block() {
        always_agrees(CostBenefit::default(), |it| best(it, it.blocks()));
    }

    #[test]
    fn age_outweighs_a_few_invalid_pages_but_not_an_empty_block() {
        // 100 x 32/32 = 100, against 600 x 16/48 = 200, and nothing for a wholly valid block.
        let mut blocks = vec![Some((32, 99)), Some((16, 599)), Some((0, 99_999)), None];
        assert_eq!(choice(CostBenefit::default(), &blocks, 1), 1);
        blocks.push(Some((64, 0)));
        assert_eq!(choice(CostBenefit::default(), &blocks, 1), 4);
    }
}
