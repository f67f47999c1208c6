//! Sets of small numbers in one word, and of large ones in a table.

use std::iter::from_fn;
use std::ops::Range;

use super::table::{Density, Table};
use crate::error::Error;

/// A word with its lowest `count` bits set, for `count` from 1 to 64.
#[inline]
pub fn low_bits(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

#[inline]
pub fn set_bit(word: &mut u64, bit: u8, value: bool) {
    *word = *word & !(1 << bit) | u64::from(value) << bit;
}

/// The set bits of a word, rising.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = u32> + Clone {
    from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            bit
        })
    })
}

/// The set bits of a word, going round from `start`.
#[inline]
pub fn ones_from(word: u64, start: u32) -> impl Iterator<Item = u32> {
    ones(word.rotate_right(start)).map(move |step| (step + start) % 64)
}

#[derive(Clone)]
pub struct Bits {
    words: Table<u64>,
    /// The first so many words are stored inverted, so that they can be full and take no memory.
    inverted: usize,
}

impl Bits {
    pub fn new(length: u64, density: Density) -> Result<Bits, Error> {
        Table::zeroed(length.div_ceil(64), density).map(|words| Bits { words, inverted: 0 })
    }

    /// Adds the first so many members to an empty set, at once.
    pub fn fill_first(&mut self, members: usize) {
        self.inverted = members / 64;
        self.set_all(64 * self.inverted..members, true);
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        self.words[index] ^ u64::from(index < self.inverted).wrapping_neg()
    }

    /// Sets or clears some bits of a word.
    #[inline(always)]
    fn set_bits(&mut self, index: usize, mask: u64, value: bool) {
        let stored = u64::from(value != (index < self.inverted)).wrapping_neg();
        self.words[index] = self.words[index] & !mask | stored & mask;
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.word(index / 64) >> (index % 64) & 1 != 0
    }

    /// Returns whether the member is new.
    #[inline]
    pub fn insert(&mut self, index: usize) -> bool {
        let new = !self.contains(index);
        self.set_bits(index / 64, 1 << (index % 64), true);
        new
    }

    #[inline]
    pub fn remove(&mut self, index: usize) {
        self.set_bits(index / 64, 1 << (index % 64), false);
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        self.words.prefetch(index / 64);
    }

    pub fn set_all(&mut self, mut range: Range<usize>, value: bool) {
        while !range.is_empty() {
            let length = (64 - range.start % 64).min(range.len());
            self.set_bits(range.start / 64, low_bits(length as u32) << (range.start % 64), value);
            range.start += length;
        }
    }

    /// The members in a range, as pairs of a base and a word. Bit n stands for the base plus n.
    #[inline]
    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        self.words_in(range, 0)
    }

    pub fn count_in(&self, range: Range<usize>) -> u32 {
        self.words_in(range, 0).map(|(_, word)| word.count_ones()).sum()
    }

    #[inline]
    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        first(self.words_in(range, 0))
    }

    #[inline]
    pub fn first_absent_in(&self, range: Range<usize>) -> Option<usize> {
        first(self.words_in(range, u64::MAX))
    }

    #[inline]
    pub fn for_each_in(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        for (base, word) in self.words_in(range, 0) {
            ones(word).for_each(|bit| visit(base + bit as usize));
        }
    }

    /// As [`Bits::words`], with each word XORed with `flip` first.
    #[inline]
    fn words_in(&self, range: Range<usize>, flip: u64) -> impl Iterator<Item = (usize, u64)> {
        let mut at = range.start;
        from_fn(move || {
            (at < range.end).then(|| {
                let (base, length) = (at, (64 - at % 64).min(range.end - at));
                at += length;
                (base, (self.word(base / 64) ^ flip) >> (base % 64) & low_bits(length as u32))
            })
        })
    }
}

#[inline]
fn first(mut words: impl Iterator<Item = (usize, u64)>) -> Option<usize> {
    words.find(|&(_, word)| word != 0).map(|(base, word)| base + word.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_agree_with_a_plain_list() {
        let members = [0, 5, 62, 63, 64, 65, 130, 199];
        let mut bits = Bits::new(200, Density::Sparse).unwrap();
        bits.fill_first(70);
        bits.set_all(1..62, false);
        (66..70).for_each(|member| bits.remove(member));
        assert_eq!(
            members.map(|member| bits.insert(member)),
            members.map(|member| member == 5 || member > 70)
        );
        for (start, end) in (0..200).flat_map(|start| (start..=200).map(move |end| (start, end))) {
            let inside: Vec<_> = (start..end).filter(|it| members.contains(it)).collect();
            let mut seen = Vec::new();
            bits.for_each_in(start..end, |member| seen.push(member));
            assert_eq!(seen, inside);
            assert_eq!(bits.count_in(start..end) as usize, inside.len());
            assert_eq!(bits.first_in(start..end), inside.first().copied());
            let absent = (start..end).find(|it| !members.contains(it));
            assert_eq!(bits.first_absent_in(start..end), absent);
        }
    }

    #[test]
    fn a_round_starts_at_the_cursor() {
        assert_eq!(ones_from(0b10_1011, 2).collect::<Vec<_>>(), [3, 5, 0, 1]);
    }
}
