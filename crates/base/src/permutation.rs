//! A shuffle of the numbers below a bound that is computed, in either direction, and never stored.

use rand::Rng as _;

use crate::random::Rng;

const ROUNDS: usize = 3;

/// Each round adds a key, multiplies by an odd one and folds the high half down, within the bits
/// that the bound needs. A result past the bound goes round again, which keeps it one to one.
#[derive(Debug, Clone)]
pub struct Permutation {
    length: u64,
    mask: u64,
    half_bits: u32,
    /// What is added, the multiplier, and its inverse.
    keys: [(u64, u64, u64); ROUNDS],
}

impl Permutation {
    /// Of the numbers below `length`, which is from 1 to 2^63.
    pub fn new(length: u64, rng: &mut Rng) -> Permutation {
        let bits = length.next_power_of_two().ilog2().max(1);
        let keys = [(); ROUNDS].map(|()| {
            let odd = rng.random::<u64>() | 1;
            // Newton's method doubles the correct bits of an inverse, and `odd` itself has three.
            let refine = |it: u64, _| it.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(it)));
            (rng.random(), odd, (0..5).fold(odd, refine))
        });
        Permutation { length, mask: u64::MAX >> (64 - bits), half_bits: bits.div_ceil(2), keys }
    }

    #[inline]
    pub fn forward(&self, mut number: u64) -> u64 {
        debug_assert!(number < self.length);
        loop {
            for (added, odd, _) in self.keys {
                number = number.wrapping_add(added).wrapping_mul(odd) & self.mask;
                number ^= number >> self.half_bits;
            }
            if number < self.length {
                return number;
            }
        }
    }

    #[inline]
    pub fn backward(&self, mut number: u64) -> u64 {
        debug_assert!(number < self.length);
        loop {
            for &(added, _, inverse) in self.keys.iter().rev() {
                number ^= number >> self.half_bits;
                number = number.wrapping_mul(inverse).wrapping_sub(added) & self.mask;
            }
            if number < self.length {
                return number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn backward_undoes_forward_and_neighbours_are_scattered() {
        let rng = &mut stream(1, Purpose::Ageing);
        for length in [1, 2, 3, 64, 1000, 4097, (1 << 33) + 7] {
            let shuffle = Permutation::new(length, rng);
            for number in 0..length.min(5000) {
                assert_eq!(shuffle.backward(shuffle.forward(number)), number);
            }
        }
        // Two uniform numbers lie a third of their range apart, on average.
        let shuffle = Permutation::new(1_000_000, rng);
        let gaps = (0..10_000).map(|it| shuffle.forward(it).abs_diff(shuffle.forward(it + 1)));
        assert!((gaps.sum::<u64>() / 10_000).abs_diff(333_333) < 10_000);
    }
}
