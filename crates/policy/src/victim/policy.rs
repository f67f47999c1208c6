//! What a victim policy is.

use dyn_clone::DynClone;
use flashlane_base::keys::{Key, Options};

use super::candidates::Candidates;
use crate::report::Reporter;

/// Chooses the victims of GC. Each run makes its own instance, so a policy may keep state.
pub trait VictimPolicy: DynClone + Send {
    /// Returns one of the candidates. It is asked only when some candidate has an invalid page, and
    /// must sooner or later choose such a one.
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32;

    /// The d for which the policy matches d-choices under uniform writes: infinity for greedy. Analytic
    /// preconditioning needs it.
    fn equivalent_choices(&self) -> Option<f64> {
        None
    }

    /// Whether it takes the oldest block, and so gains nothing from one that chance has emptied.
    fn goes_by_age(&self) -> bool {
        false
    }

    /// Whether it wants [`Candidates::changed`], to save looking at every block.
    fn follows_changes(&self) -> bool {
        false
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(VictimPolicy);

/// A value of `gc.policy`.
#[derive(Debug)]
pub struct VictimKind {
    pub name: &'static str,
    pub help: &'static str,
    /// The keys that only this policy reads.
    pub keys: fn() -> Vec<Key<Options>>,
    pub build: fn(&Options) -> Box<dyn VictimPolicy>,
}

#[cfg(test)]
pub mod tests {
    use flashlane_base::random::{Purpose, stream};
    use rand::Rng;

    use super::*;

    /// What a policy chooses among blocks of 64 pages, each `None` or its invalid pages and age.
    pub fn choice(mut policy: impl VictimPolicy, blocks: &[Option<(u16, u64)>], seed: u64) -> u32 {
        let now = 1_000_000;
        let ranks: Vec<_> = blocks.iter().map(|it| it.map_or(0, |(pages, _)| pages + 1)).collect();
        let filled_at: Vec<_> =
            blocks.iter().map(|it| it.map_or(0, |(_, age)| now - age)).collect();
        let rng = &mut stream(seed, Purpose::Victims);
        policy.choose(&mut Candidates {
            pages_per_block: 64,
            ranks: crate::victim::Ranks::Blocks(&ranks),
            filled_at: &filled_at,
            erases: &[],
            streams: &[],
            plane: 0,
            changed: None,
            now,
            rng,
        })
    }

    /// Plays random overwrites on two planes, where blocks may fill at one time, and checks each choice
    /// against `expected`.
    pub fn always_agrees(mut policy: impl VictimPolicy, expected: fn(&Candidates<'_>) -> u32) {
        const BLOCKS: usize = 60;
        let (rng, unused) = (&mut stream(1, Purpose::Victims), &mut stream(2, Purpose::Victims));
        let mut planes = [(); 2].map(|()| ([0_u16; BLOCKS], [0_u64; BLOCKS], Vec::new()));
        let (mut now, mut choices) = (0, 0);
        for _ in 0..100_000 {
            let (plane, block) = (rng.random_range(0..2), rng.random_range(0..BLOCKS));
            let (ranks, filled_at, changed) = &mut planes[plane];
            if ranks[block] == 0 {
                now += rng.random_range(0..3);
                filled_at[block] = now;
            }
            ranks[block] = (ranks[block] + 1).min(9);
            changed.push(block as u32);
            if rng.random_ratio(1, 5) && ranks.iter().any(|&rank| rank > 1) {
                let mut candidates = Candidates {
                    pages_per_block: 8,
                    ranks: crate::victim::Ranks::Blocks(ranks),
                    filled_at,
                    erases: &[],
                    streams: &[],
                    plane: plane as u32,
                    changed: Some(changed),
                    now,
                    rng: unused,
                };
                let chosen = policy.choose(&mut candidates);
                assert_eq!(chosen, expected(&candidates));
                // Now and then the FTL takes another block, as wear levelling does.
                ranks[if rng.random_ratio(1, 9) { block } else { chosen as usize }] = 0;
                changed.clear();
                choices += 1;
            }
        }
        assert!(choices > 10_000);
    }
}
