//! How often each page is touched, in bounded memory.
//!
//! Counts are exact until they fill the budget. Then half of the address space is dropped, chosen
//! by a hash, as often as needed; the pages that stay still have exact counts.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

const GROUP_PAGES: u64 = 16;
/// Fits a table of 150 MiB. A sample is then never under 900,000 groups.
const MAX_GROUPS: usize = 1_800_000;

pub struct PageCounts {
    groups: FxHashMap<u64, [u32; GROUP_PAGES as usize]>,
    max_groups: usize,
    halvings: u32,
}

impl Default for PageCounts {
    fn default() -> Self {
        Self { groups: FxHashMap::default(), max_groups: MAX_GROUPS, halvings: 0 }
    }
}

fn is_kept(group: u64, halvings: u32) -> bool {
    halvings == 0 || xxhash_rust::xxh3::xxh3_64(&group.to_le_bytes()).leading_zeros() >= halvings
}

impl PageCounts {
    pub fn touch(&mut self, pages: Range<u64>) {
        for group in pages.start / GROUP_PAGES..pages.end.div_ceil(GROUP_PAGES) {
            if !is_kept(group, self.halvings) {
                continue;
            }
            let first = group * GROUP_PAGES;
            let within = pages.start.saturating_sub(first)..(pages.end - first).min(GROUP_PAGES);
            let counts = self.groups.entry(group).or_default();
            for count in &mut counts[within.start as usize..within.end as usize] {
                *count = count.saturating_add(1);
            }
            if self.groups.len() > self.max_groups {
                self.halve();
            }
        }
    }

    fn halve(&mut self) {
        self.halvings += 1;
        // Draining, unlike `retain`, leaves no tombstones that would make the table grow.
        let kept: Vec<_> =
            self.groups.drain().filter(|group| is_kept(group.0, self.halvings)).collect();
        self.groups.extend(kept);
    }

    fn counts(&self) -> impl Iterator<Item = u32> {
        self.groups.values().flatten().copied().filter(|&count| count > 0)
    }

    pub fn is_sampled(&self) -> bool {
        self.halvings > 0
    }

    pub fn distinct(&self) -> u64 {
        (self.counts().count() as u64) << self.halvings
    }

    /// The share of all touches that went to the most touched `share` of the pages.
    pub fn share_of_hottest(&self, share: f64) -> Option<f64> {
        let mut pages_by_count = BTreeMap::<u32, f64>::new();
        self.counts().for_each(|count| *pages_by_count.entry(count).or_default() += 1.0);
        let mut hot_pages_left = share * pages_by_count.values().sum::<f64>();
        let (mut hot_touches, mut touches) = (0.0, 0.0);
        for (&count, &pages) in pages_by_count.iter().rev() {
            let hot_pages = pages.min(hot_pages_left);
            hot_pages_left -= hot_pages;
            hot_touches += hot_pages * f64::from(count);
            touches += pages * f64::from(count);
        }
        (touches > 0.0).then(|| hot_touches / touches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_estimates_the_footprint_and_the_skew() {
        let mut pages = PageCounts { max_groups: 20_000, ..PageCounts::default() };
        pages.touch(0..5_000_000);
        // The hottest fifth gets 16 touches a page and the rest 1, which is 80% of all.
        (0..15).for_each(|_| pages.touch(0..1_000_000));
        assert!(pages.is_sampled() && pages.groups.len() <= 20_000);
        assert!((pages.distinct() as f64 / 5e6 - 1.0).abs() < 0.03);
        assert!((pages.share_of_hottest(0.2).unwrap() - 0.8).abs() < 0.02);
    }
}
