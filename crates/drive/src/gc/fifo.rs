//! First in, first out: the block that filled longest ago.

use super::Policy;

pub const POLICY: Policy = Policy {
    name: "fifo",
    help: "the block that filled longest ago",
    keys: &[],
    choose: |candidates| candidates.blocks().max_by_key(|&it| candidates.age(it)).unwrap_or(0),
};

#[cfg(test)]
mod tests {
    use crate::gc::Candidates;

    #[test]
    fn it_takes_the_oldest_block_even_if_wholly_valid() {
        let blocks = [None, Some((60, 5)), Some((0, 900)), Some((3, 899))];
        assert_eq!(Candidates::choice(&super::POLICY, &blocks, 1), 2);
    }
}
