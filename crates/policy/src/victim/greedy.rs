//! Greedy: the block with the most invalid pages.

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "greedy",
    help: "the block with the most invalid pages",
    keys: Vec::new,
    build: |_| Box::new(Greedy),
};

#[derive(Clone)]
struct Greedy;

impl VictimPolicy for Greedy {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        candidates.most_invalid()
    }

    fn equivalent_choices(&self) -> Option<f64> {
        Some(f64::INFINITY)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::victim::policy::tests::choice;
    use flashlane_base::random::{Purpose, stream};

    #[test]
    fn it_equals_a_search_of_every_block() {
        let mut rng = stream(1, Purpose::Victims);
        for length in 1..400 {
            let mut blocks: Vec<_> = (0..length)
                .map(|_| rng.random_bool(0.8).then(|| (rng.random_range(0..=64), 0)))
                .collect();
            blocks.push(Some((0, 0)));
            let best = blocks.iter().position(|block| block == blocks.iter().max().unwrap());
            assert_eq!(Some(choice(Greedy, &blocks, 1) as usize), best);
        }
    }
}
