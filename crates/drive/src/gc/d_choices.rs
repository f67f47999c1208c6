//! d-choices: the best of `gc.choices` blocks, drawn with replacement.

use super::{Candidates, Policy};

pub const POLICY: Policy = Policy {
    name: "d-choices",
    help: "the most invalid of `gc.choices` random full blocks",
    keys: &["gc.choices"],
    choose,
};

fn choose(candidates: &mut Candidates<'_>) -> u32 {
    let mut best = candidates.draw();
    for _ in 1..candidates.settings.choices {
        let rival = candidates.draw();
        if candidates.invalid_pages(rival) > candidates.invalid_pages(best) {
            best = rival;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use crate::gc::Candidates;

    #[test]
    fn two_draws_find_the_better_of_two_blocks_three_times_in_four() {
        let blocks = [Some((1, 0)), Some((2, 0))];
        let better: u32 = (0..400).map(|seed| Candidates::choice(&super::POLICY, &blocks, seed)).sum();
        assert!(better.abs_diff(300) <= 26, "{better}");
    }
}
