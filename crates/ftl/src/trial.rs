//! Finds which aged state suits a victim policy that has no theory, such as one in Python.
//!
//! The policy collects a model plane under uniform writes, which is only a valid count for each
//! block. Its WAF there, against greedy's, tells the d of the d-choices policy that it is as good as.

use flashlane_base::random::{Purpose, stream};
use flashlane_policy::victim::{Candidates, Ranks, VictimPolicy};

use crate::aged::{aged_counts, aged_shares};

/// From this many logical pages of data, simulated ageing would ask a plug-in for seconds on end.
pub const LEAST_TRIED_PAGES: u64 = 1 << 20;
const MOST_MODEL_BLOCKS: u32 = 1024;
/// Rounds of the model's blocks: as many are played to settle it, and then to measure it.
const ROUNDS: u32 = 2;
/// A policy whose WAF is this close to greedy's starts from greedy's state.
const SAME_WAF: f64 = 1.005;
const AGE_QUESTIONS: u32 = 8;

/// The full blocks of a plane, or the full superblocks of a drive.
#[derive(Clone)]
pub struct ModelPlane {
    block_pages: u32,
    valid_pages: Vec<f64>,
    filled_at: Vec<u64>,
    now: u64,
}

impl ModelPlane {
    /// As greedy leaves so many blocks, with this share of their pages valid.
    pub fn new(blocks: u32, block_pages: u32, valid_share: f64) -> ModelPlane {
        let (blocks, size) = (blocks.clamp(2, MOST_MODEL_BLOCKS), f64::from(block_pages));
        let valid = (valid_share.clamp(0.01, 0.99) * size * f64::from(blocks)) as u64;
        let shares = aged_shares(valid, blocks, size, f64::INFINITY);
        let filled_at = (1..=u64::from(blocks)).rev().map(|it| it * u64::from(block_pages));
        ModelPlane {
            block_pages,
            valid_pages: shares.iter().map(|share| share * size).collect(),
            filled_at: filled_at.collect(),
            now: u64::from(blocks) * u64::from(block_pages),
        }
    }

    /// The d that the policy declares. Failing that, on a drive of many `pages`, the d of a trial.
    pub fn equivalent_choices(&self, policy: &mut dyn VictimPolicy, pages: u64) -> Option<f64> {
        policy.equivalent_choices().or_else(|| {
            (pages >= LEAST_TRIED_PAGES).then(|| {
                let greedy = self.clone().waf(&mut |candidates| candidates.most_invalid());
                self.choices_for(self.clone().waf(&mut |it| policy.choose(it)) / greedy)
            })
        })
    }

    /// Whether the ages of blocks matter to the policy. A plug-in does not say, so it is asked to
    /// choose again with the ages reversed.
    pub fn minds_age(&self, policy: &mut dyn VictimPolicy) -> bool {
        if policy.reporter().is_none() {
            return policy.goes_by_age();
        }
        let mut plane = self.clone();
        (0..AGE_QUESTIONS).any(|_| {
            let mut reversed = plane.clone();
            reversed.filled_at.iter_mut().for_each(|it| *it = plane.now - *it);
            let victim = plane.ask(&mut |it| policy.choose(it));
            plane.collect(victim);
            victim != reversed.ask(&mut |it| policy.choose(it))
        })
    }

    fn waf(mut self, choose: &mut dyn FnMut(&mut Candidates<'_>) -> u32) -> f64 {
        let collections = ROUNDS * self.valid_pages.len() as u32;
        let mut play = || (0..collections).map(|_| self.collect(self.ask(choose))).sum::<f64>();
        let (_, host_share) = (play(), play());
        f64::from(collections) / host_share
    }

    fn ask(&self, choose: &mut dyn FnMut(&mut Candidates<'_>) -> u32) -> usize {
        let rank =
            |valid: &f64| 1 + self.block_pages - (valid.round() as u32).min(self.block_pages);
        let ranks: Vec<u32> = self.valid_pages.iter().map(rank).collect();
        choose(&mut Candidates {
            pages_per_block: self.block_pages,
            ranks: Ranks::Superblocks(&ranks),
            filled_at: &self.filled_at,
            now: self.now,
            erases: &vec![0; ranks.len()],
            streams: &vec![0; ranks.len()],
            plane: 0,
            changed: None,
            rng: &mut stream(self.now, Purpose::Victims),
        }) as usize
    }

    /// Fills the victim again. Returns the host's share of that, which the other blocks lose evenly.
    fn collect(&mut self, victim: usize) -> f64 {
        let (size, moved) = (f64::from(self.block_pages), self.valid_pages[victim]);
        let all: f64 = self.valid_pages.iter().sum();
        let kept = ((all - size) / (all - moved)).max(0.0);
        self.valid_pages.iter_mut().for_each(|valid| *valid *= kept);
        self.now += u64::from(self.block_pages);
        (self.valid_pages[victim], self.filled_at[victim]) = (size, self.now);
        1.0 - moved / size
    }

    /// The d whose WAF in theory is so many times greedy's. No d is worse than 1, a random choice.
    fn choices_for(&self, waf_ratio: f64) -> f64 {
        if waf_ratio < SAME_WAF {
            return f64::INFINITY;
        }
        let (blocks, valid) = (self.valid_pages.len() as u32, self.valid_pages.iter().sum::<f64>());
        let waf = |choices| {
            let counts = aged_counts(valid as u64, blocks, self.block_pages.into(), choices);
            1.0 / (1.0 - counts.victim_share)
        };
        let wanted = waf_ratio * waf(f64::INFINITY);
        let (mut few, mut many) = (1.0_f64, 1000.0_f64);
        for _ in 0..12 {
            let choices = (few * many).sqrt();
            *if waf(choices) > wanted { &mut few } else { &mut many } = choices;
        }
        few
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The emptiest of so many random blocks, which does not declare that.
    #[derive(Clone)]
    struct Undeclared(u32);

    impl VictimPolicy for Undeclared {
        fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
            let drawn: Vec<_> = (0..self.0).map(|_| candidates.draw()).collect();
            drawn.into_iter().max_by_key(|&it| candidates.invalid_pages(it)).unwrap()
        }
    }

    #[test]
    fn a_trial_finds_the_choices_of_a_policy_but_only_on_a_large_drive() {
        let plane = ModelPlane::new(600, 4096, 0.88);
        for choices in [1, 2, 4] {
            let found = plane.equivalent_choices(&mut Undeclared(choices), 1 << 30).unwrap();
            assert!((found / f64::from(choices) - 1.0).abs() < 0.15, "{choices}: {found}");
        }
        assert_eq!(plane.equivalent_choices(&mut Undeclared(2), 1000), None);
    }
}
