//! Cost-benefit: the block with the highest age x (1 - u) / 2u, where u is its valid share.
//!
//! A move is a read and a program, hence 2u. An old block is unlikely to lose more pages by waiting.

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "cost-benefit",
    help: "the block with the highest age x invalid pages / valid pages",
    keys: Vec::new,
    build: |_| Box::new(CostBenefit),
};

#[derive(Clone)]
struct CostBenefit;

impl VictimPolicy for CostBenefit {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        let worth = |block| {
            let invalid = candidates.invalid_pages(block);
            // One more than the age, so that an invalid page in the newest block is worth something.
            let benefit = (candidates.age(block) + 1) as f64 * f64::from(invalid);
            (benefit / f64::from(candidates.pages_per_block - invalid), block)
        };
        candidates
            .blocks()
            .map(worth)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |(_, block)| block)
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
    use crate::victim::policy::tests::choice;

    #[test]
    fn age_outweighs_a_few_invalid_pages_but_not_an_empty_block() {
        // 100 x 32/32 = 100, against 600 x 16/48 = 200, and nothing for a wholly valid block.
        let mut blocks = vec![Some((32, 99)), Some((16, 599)), Some((0, 99_999)), None];
        assert_eq!(choice(CostBenefit, &blocks, 1), 1);
        blocks.push(Some((64, 0)));
        assert_eq!(choice(CostBenefit, &blocks, 1), 4);
    }
}
