//! The 65 allocation strategies and the 24 priority orders, as lists of levels.
//!
//! Tavakkol, Mehrvarzy, Arjomand and Sarbazi-Azad, ACM TOMPECS 1(2), 2016, section 4.

use std::fmt;

use flashlane_nand::Geometry;

/// A level of parallelism, from the outside in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Channel,
    Way,
    Die,
    Plane,
}

impl Level {
    pub const ALL: [Level; 4] = [Level::Channel, Level::Way, Level::Die, Level::Plane];

    fn letter(self) -> char {
        ['C', 'W', 'D', 'P'][self as usize]
    }

    /// How many of this level one parent holds.
    pub fn size(self, geometry: &Geometry) -> u32 {
        match self {
            Level::Channel => geometry.channels,
            Level::Way => geometry.chips_per_channel,
            Level::Die => geometry.dies_per_chip,
            Level::Plane => geometry.planes_per_die,
        }
    }
}

/// The levels that the logical address fixes, in the order of division. The rest are dynamic.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Strategy(Vec<Level>);

impl Strategy {
    /// The names that Hu et al. (IEEE Transactions on Computers 62(6), 2013) give to six strategies.
    pub const ALIASES: [(&str, &str); 6] = [
        ("S1", "WDPC"),
        ("S2", "CWDP"),
        ("S3", "CPWD"),
        ("S4", "CDWP"),
        ("S5", "CPDW"),
        ("S6", "CDPW"),
    ];

    /// All 65 strategies, from the static ones to `F`.
    pub fn all() -> Vec<Strategy> {
        (0..=4).rev().flat_map(arrangements).map(Strategy).collect()
    }

    /// The strategy with this name or alias, in any letter case.
    pub fn parse(name: &str) -> Option<Strategy> {
        let name = name.to_ascii_uppercase();
        let alias = Self::ALIASES.iter().find(|(alias, _)| *alias == name);
        let name = alias.map_or(name.as_str(), |(_, letters)| letters);
        Self::all().into_iter().find(|strategy| strategy.to_string() == name)
    }

    /// `CWDP`, under which a class of logical pages is a plane.
    pub fn all_static() -> Strategy {
        Strategy(Level::ALL.to_vec())
    }

    /// The strategy whose static levels are those marked, from the outside in.
    pub(super) fn fixing(is_static: [bool; 4]) -> Strategy {
        Strategy(Level::ALL.into_iter().filter(|&level| is_static[level as usize]).collect())
    }

    pub fn static_levels(&self) -> &[Level] {
        &self.0
    }

    pub fn is_dynamic(&self, level: Level) -> bool {
        !self.0.contains(&level)
    }

    /// The number of dynamic levels.
    pub fn degree(&self) -> usize {
        Level::ALL.len() - self.0.len()
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&if self.0.is_empty() { "F".into() } else { letters(&self.0) })
    }
}

/// The four levels, from the one that writes are spread over first to the one used last.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Priority(Vec<Level>);

impl Default for Priority {
    fn default() -> Priority {
        Priority(Level::ALL.to_vec())
    }
}

impl Priority {
    pub fn all() -> Vec<Priority> {
        arrangements(4).into_iter().map(Priority).collect()
    }

    pub fn parse(name: &str) -> Option<Priority> {
        Self::all().into_iter().find(|order| order.to_string().eq_ignore_ascii_case(name))
    }

    pub fn levels(&self) -> &[Level] {
        &self.0
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&letters(&self.0))
    }
}

fn letters(levels: &[Level]) -> String {
    levels.iter().map(|level| level.letter()).collect()
}

/// Every ordered choice of `length` distinct levels.
fn arrangements(length: usize) -> Vec<Vec<Level>> {
    let Some(shorter) = length.checked_sub(1) else { return vec![vec![]] };
    let mut found = Vec::new();
    for start in arrangements(shorter) {
        let unused = Level::ALL.iter().filter(|level| !start.contains(level));
        found.extend(unused.map(|&level| [&start[..], &[level]].concat()));
    }
    found
}
