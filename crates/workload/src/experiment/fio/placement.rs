//! The hints of a job's writes: Flexible Data Placement, streams and `write_hint`.
//!
//! Without `plids`, a job goes round the IDs 0 to 7. `write_hint` gives the hints 1 to 4, from
//! `short` to `extreme`.

use std::ops::Range;

use rand::Rng as _;

use super::values::{Kilo, Parsed, range};
use crate::generator::Random;

/// Without `plids`, fio uses every handle. This is how many a drive has by default.
const DEFAULT_HANDLES: u8 = 8;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Placement {
    pub is_on: bool,
    pub choice: Choice,
    pub ids: Vec<u8>,
    pub scheme: Vec<(Range<u64>, u8)>,
    /// From `write_hint`, for a job that does not place its writes.
    pub lifetime: u8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Choice {
    #[default]
    RoundRobin,
    Random,
    Scheme,
}

impl Placement {
    pub fn parse_ids(text: &str) -> Parsed<Vec<u8>> {
        let ranges = text.split(',').map(|item| range(item, |id| Kilo(1024).int_in(id, 0..=255)));
        let ranges: Vec<_> = ranges.collect::<Parsed<_>>()?;
        Ok(ranges.into_iter().flat_map(|(first, last)| first as u8..=last as u8).collect())
    }

    pub fn parse_scheme(text: &str) -> Parsed<Vec<(Range<u64>, u8)>> {
        let entry = |line: &str| match line.split(',').map(str::trim).collect::<Vec<_>>()[..] {
            [start, end, id] => Some((start.parse().ok()?..end.parse().ok()?, id.parse().ok()?)),
            _ => None,
        };
        let entries = text.lines().filter(|line| !line.trim().is_empty()).map(entry);
        entries.collect::<Option<_>>().ok_or_else(|| "a file of lines START, END, ID".into())
    }

    /// `turn` counts the job's writes.
    #[inline]
    pub fn hint(&self, turn: u64, offset_bytes: u64, random: &mut Random) -> u8 {
        if !self.is_on {
            return self.lifetime;
        }
        let count =
            if self.ids.is_empty() { DEFAULT_HANDLES.into() } else { self.ids.len() as u64 };
        let index = match self.choice {
            Choice::RoundRobin => turn % count,
            Choice::Random => random.random_range(0..count),
            Choice::Scheme => {
                let entry = self.scheme.iter().find(|(range, _)| range.contains(&offset_bytes));
                return entry.map_or(0, |&(_, id)| id);
            }
        };
        self.ids.get(index as usize).copied().unwrap_or(index as u8)
    }
}
