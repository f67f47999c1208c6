//! Random: any full block, which levels wear and moves the most pages.

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "random",
    help: "any full block",
    keys: Vec::new,
    build: |_| Box::new(Random),
};

#[derive(Clone)]
struct Random;

impl VictimPolicy for Random {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        candidates.draw()
    }

    fn equivalent_choices(&self) -> Option<f64> {
        Some(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::victim::policy::tests::choice;

    #[test]
    fn it_draws_each_full_block_equally_often() {
        let blocks = [Some((60, 5)), None, Some((0, 900))];
        let mut drawn = [0_u32; 3];
        (0..400).for_each(|seed| drawn[choice(Random, &blocks, seed) as usize] += 1);
        // Three standard deviations of 400 fair tosses are 30.
        assert!(drawn[0].abs_diff(200) <= 30 && drawn[1] == 0, "{drawn:?}");
    }
}
