//! d-choices: the best of `gc.choices` blocks, drawn with replacement.

use flashlane_base::keys::{Options, count, key, within};

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "d-choices",
    help: "the most invalid of `gc.choices` random full blocks",
    keys: || {
        let choices = key("gc.choices", count(1..=4096), |it: &mut DChoices| &mut it.choices)
            .default("4")
            .help("The blocks that `d-choices` draws, to collect the best of them.");
        within(Options::get_mut, vec![choices])
    },
    build: |options| Box::new(options.get::<DChoices>().clone()),
};

#[derive(Debug, Clone, Default)]
struct DChoices {
    choices: u32,
}

impl VictimPolicy for DChoices {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        let mut best = candidates.draw();
        for _ in 1..self.choices {
            let rival = candidates.draw();
            if candidates.invalid_pages(rival) > candidates.invalid_pages(best) {
                best = rival;
            }
        }

        best
    }

    fn equivalent_choices(&self) -> Option<f64> {
        Some(self.choices.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::victim::policy::tests::choice;

    #[test]
    fn two_draws_find_the_better_of_two_blocks_three_times_in_four() {
        let blocks = [Some((1, 0)), Some((2, 0))];
        let better: u32 = (0..400).map(|seed| choice(DChoices { choices: 2 }, &blocks, seed)).sum();
        assert!(better.abs_diff(300) <= 26, "{better}");
    }
}
