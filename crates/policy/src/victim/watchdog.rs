//! Notices a policy that moves the same valid pages round and round.

use std::collections::BTreeMap;

use super::candidates::Candidates;

/// A policy that chooses at random is stopped wrongly with a chance of e to the minus this.
const PATIENCE: u64 = 32;

/// For each plane whose last victim won nothing back: when that began, and how many of its victims
/// have filled since. Older ones do not count, as FIFO has to pass through all the cold blocks.
#[derive(Clone, Default)]
pub struct Watchdog(BTreeMap<u32, (u64, u64)>);

impl Watchdog {
    /// Hears of each choice. False means that the policy is getting nowhere.
    pub fn allows(&mut self, candidates: &Candidates<'_>, victim: u32) -> bool {
        if candidates.invalid_pages(victim) > 0 {
            self.0.remove(&candidates.plane);
            return true;
        }
        let (since, repeats) = self.0.entry(candidates.plane).or_insert((candidates.now, 0));
        *repeats += u64::from(candidates.filled_at[victim as usize] > *since);
        let useful = candidates.blocks().filter(|&it| candidates.invalid_pages(it) > 0).count();
        *repeats * useful as u64 <= PATIENCE * candidates.blocks().count() as u64
    }
}
