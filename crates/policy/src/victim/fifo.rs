//! First in, first out: the block that filled longest ago.

use super::candidates::Candidates;
use super::policy::{VictimKind, VictimPolicy};

pub const KIND: VictimKind = VictimKind {
    name: "fifo",
    help: "the block that filled longest ago",
    keys: Vec::new,
    build: |_| Box::new(Fifo),
};

#[derive(Clone)]
struct Fifo;

impl VictimPolicy for Fifo {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        candidates.blocks().max_by_key(|&it| candidates.age(it)).unwrap_or(0)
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
    fn it_takes_the_oldest_block_even_if_wholly_valid() {
        let blocks = [None, Some((60, 5)), Some((0, 900)), Some((3, 899))];
        assert_eq!(choice(Fifo, &blocks, 1), 2);
    }
}
