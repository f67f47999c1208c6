//! A set of logical pages that comes in long stretches.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Lpn;

#[derive(Debug, Clone, Default)]
pub struct Stretches {
    /// By each stretch's start. No two touch.
    ends: BTreeMap<Lpn, Lpn>,
    pages: u64,
}

impl Stretches {
    pub fn len(&self) -> u64 {
        self.pages
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn contains(&self, lpn: Lpn) -> bool {
        !self.is_empty() && self.ends.range(..=lpn).next_back().is_some_and(|(_, &end)| lpn < end)
    }

    /// Returns the parts of the range that were not yet in the set.
    pub fn insert(&mut self, lpns: Range<Lpn>) -> Vec<Range<Lpn>> {
        let (mut merged, mut unseen, mut fresh) = (lpns.clone(), lpns.clone(), Vec::new());
        while let Some((&start, &end)) = self.ends.range(..=lpns.end).next_back()
            && end >= lpns.start
        {
            self.ends.remove(&start);
            merged = merged.start.min(start)..merged.end.max(end);
            fresh.push(end..unseen.end);
            unseen.end = start;
        }
        self.ends.extend((!merged.is_empty()).then_some((merged.start, merged.end)));
        fresh.push(unseen);
        fresh.retain(|part| !part.is_empty());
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
