//! A shuffle of the numbers below a bound that is computed, in either direction, and never stored.

use rand::Rng as _;

use crate::random::Rng;

/// A Feistel network of three rounds over a number's row and column. The rows cover the bound so
/// closely that a result seldom lies past it. One that does goes round again, which keeps the
/// shuffle one to one.
#[derive(Debug, Clone)]
pub struct Permutation {
    length: u64,
    rows: u64,
    column_bits: u32,
    keys: [[u64; 2]; 3],
}

impl Permutation {
    /// Of the numbers below `length`, which is from 1 to 2^62.
    pub fn new(length: u64, rng: &mut Rng) -> Permutation {
        let column_bits = length.ilog2() / 2;
        Permutation {
            length,
            rows: length.div_ceil(1 << column_bits),
            column_bits,
            keys: rng.random(),
        }
    }

    /// A hash of 32 bits: the top of a quadratic with a round's random coefficients.
    #[inline(always)]
    fn hash(&self, round: usize, number: u64) -> u64 {
        let [square, linear] = self.keys[round];
        number.wrapping_mul(square).wrapping_add(linear).wrapping_mul(number + 1) >> 32
    }

    /// How far a round moves a row, given the column.
    #[inline(always)]
    fn shift(&self, round: usize, column: u64) -> u64 {
        (self.hash(round, column) * self.rows) >> 32
    }

    /// Applies the three rounds, in the order given, each time moving the row by `moved`.
    #[inline(always)]
    fn walk(&self, mut number: u64, rounds: [usize; 2], moved: impl Fn(u64) -> u64) -> u64 {
        debug_assert!(number < self.length);
        let mask = (1 << self.column_bits) - 1;
        let add = |row: u64, shift: u64| (row + shift).min((row + shift).wrapping_sub(self.rows));
        loop {
            let (row, column) = (number >> self.column_bits, number & mask);
            let row = add(row, moved(self.shift(rounds[0], column)));
            let column = column ^ self.hash(1, row) & mask;
            number = add(row, moved(self.shift(rounds[1], column))) << self.column_bits | column;
            if number < self.length {
                return number;
            }
        }
    }

    #[inline(always)]
    pub fn forward(&self, number: u64) -> u64 {
        self.walk(number, [0, 2], |shift| shift)
    }

    #[inline(always)]
    pub fn backward(&self, number: u64) -> u64 {
        self.walk(number, [2, 0], |shift| self.rows - shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn backward_undoes_forward() {
        let rng = &mut stream(1, Purpose::Ageing);
        for length in [1, 2, 3, 64, 1000, 4097, (1 << 33) + 7] {
            let shuffle = Permutation::new(length, rng);
            for number in 0..length.min(5000) {
                assert!(shuffle.forward(number) < length);
                assert_eq!(shuffle.backward(shuffle.forward(number)), number);
            }
        }
    }

    #[test]
    fn neighbours_land_independently() {
        // Pairs of neighbours fall into 32 x 32 cells. Chi-squared then has a mean of 1,023 and a
        // standard deviation of 45.
        let (length, pairs) = (234_000_000, 51_200);
        for (seed, stride) in [(1, 1), (2, 32), (3, 8192), (4, 1)] {
            let shuffle = Permutation::new(length, &mut stream(seed, Purpose::Ageing));
            let cell = |number| (shuffle.forward(number % length) * 32 / length) as usize;
            let mut counts = [0.0_f64; 1024];
            (0..pairs)
                .map(|pair| pair * 2 * stride)
                .for_each(|first| counts[cell(first) * 32 + cell(first + stride)] += 1.0);
            let chi_squared: f64 = counts.iter().map(|count| (count - 50.0).powi(2) / 50.0).sum();
            assert!((chi_squared - 1023.0).abs() < 180.0, "{chi_squared} at a stride of {stride}");
        }
    }
}
