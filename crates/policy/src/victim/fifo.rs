//! First in, first out: the block that filled longest ago.

use std::cmp::Reverse;

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "fifo",
    help: "the block that filled longest ago",
    keys: Vec::new,
    build: |_| Box::new(Fifo::default()),
};

/// For each plane, the blocks that were full when it was last sorted, each with when it filled and the
/// oldest last. No block that has filled since can be older.
#[derive(Clone, Default)]
struct Fifo(Vec<Vec<(u64, u32)>>);

fn oldest(candidates: &Candidates<'_>) -> u32 {
    candidates.blocks().max_by_key(|&it| candidates.age(it)).unwrap_or(0)
}

impl VictimPolicy for Fifo {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        let plane = candidates.plane as usize;
        self.0.resize(self.0.len().max(plane + 1), Vec::new());
        let (queue, filled_at) = (&mut self.0[plane], candidates.filled_at);
        let is_gone = |&mut (time, block): &mut (u64, u32)| {
            candidates.rank(block) == 0 || filled_at[block as usize] != time
        };
        while queue.pop_if(is_gone).is_some() {}
        if queue.is_empty() {
            // Another block may yet fill at the present time, and come first among equals.
            let blocks = candidates.blocks().filter(|&it| candidates.age(it) > 0);
            queue.extend(blocks.map(|it| (filled_at[it as usize], it)));
            queue.sort_unstable_by_key(|&(time, block)| (Reverse(time), block));
        }
        queue.last().map_or_else(|| oldest(candidates), |&(_, block)| block)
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
    fn its_queues_equal_a_search_of_every_block() {
        always_agrees(Fifo::default(), oldest);
    }

    #[test]
    fn it_takes_the_oldest_block_even_if_wholly_valid() {
        let blocks = [None, Some((60, 5)), Some((0, 900)), Some((3, 899))];
        assert_eq!(choice(Fifo::default(), &blocks, 1), 2);
    }
}
