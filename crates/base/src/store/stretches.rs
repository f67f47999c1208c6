//! A set of logical pages that comes in long stretches.

use std::ops::Range;

use rangemap::RangeSet;

use crate::Lpn;

#[derive(Debug, Clone, Default)]
pub struct Stretches {
    ranges: RangeSet<Lpn>,
    pages: u64,
}

impl Stretches {
    pub fn len(&self) -> u64 {
        self.pages
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    #[inline]
    pub fn contains(&self, lpn: Lpn) -> bool {
        !self.is_empty() && self.ranges.contains(&lpn)
    }

    /// Returns the parts of the range that were not yet in the set, the highest first.
    pub fn insert(&mut self, lpns: Range<Lpn>) -> Vec<Range<Lpn>> {
        if lpns.is_empty() {
            return Vec::new();
        }
        let mut fresh: Vec<_> = self.ranges.gaps(&lpns).collect();
        fresh.reverse();
        self.ranges.insert(lpns);
        self.pages += fresh.iter().map(|part| part.end - part.start).sum::<u64>();
        fresh
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_behave_as_a_set_of_their_pages() {
        for seed in 0..200u64 {
            let (mut set, mut model) = (Stretches::default(), [false; 64]);
            for step in 1..12 {
                let start = (seed * 31 + step * step * 17) % 53;
                let end = start + (seed / 3 + step * 5) % 11;
                let fresh = set.insert(Lpn(start)..Lpn(end));
                for (page, had) in (0..).zip(&mut model) {
                    let is_fresh = (start..end).contains(&page) && !std::mem::replace(had, true);
                    assert_eq!(
                        fresh.iter().filter(|it| it.contains(&Lpn(page))).count(),
                        usize::from(is_fresh)
                    );
                    assert_eq!(set.contains(Lpn(page)), *had);
                }
            }
        }
    }
}
