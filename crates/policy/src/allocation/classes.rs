//! The static half of a strategy: the coordinates that a logical address fixes.

use flashlane_base::store::{SmallTable, low_bits, ones};
use flashlane_base::{Diagnostic, Lpn};
use flashlane_nand::Geometry;
use strength_reduce::StrengthReducedU64;

use super::partitioning::{Chips, Partitioning};
use super::strategy::{Level, Strategy};
use super::striping::{Striping, Units};

/// A class is the logical pages with equal static coordinates. Classes are numbered as planes are,
/// with each dynamic level shrunk to one; under a static strategy a class is a plane.
///
/// Partitioning cuts dynamic channels and ways into pools. The address then fixes the pool too, which
/// is the last digit of the class, so that no tenant's writes can fill another's chips.
#[derive(Clone)]
pub struct Classes {
    /// The class of a page: by `lpn % count`, or under partitioning by the page's part in `striping`.
    of_remainder: SmallTable<u32>,
    striping: Option<Box<Striping>>,
    /// For each class and level, the set of coordinates that it may use.
    allowed: SmallTable<[u64; 4]>,
    /// For each level, its size if static and 1 if dynamic.
    pub sizes: [u32; 4],
    /// The pools of chips. No static level is cut between them.
    pub pools: Vec<Chips>,
    count: StrengthReducedU64,
    are_planes: bool,
}

impl Classes {
    pub fn new(geometry: &Geometry, strategy: &Strategy) -> Classes {
        let size = |level: Level| if strategy.is_dynamic(level) { 1 } else { level.size(geometry) };
        let sizes = Level::ALL.map(size);
        let count: u32 = sizes.iter().product();
        let anywhere = Level::ALL.map(|level| low_bits(level.size(geometry)));
        let mut allowed: SmallTable<_> = (0..count).map(|_| anywhere).collect();
        let class_of = |mut quotient: u32| {
            let mut at = [0; 4];
            for &level in strategy.static_levels() {
                at[level as usize] = quotient % size(level);
                quotient /= size(level);
            }
            let class = at.iter().zip(sizes).fold(0, |class, (at, size)| class * size + at);
            for &level in strategy.static_levels() {
                allowed[class][level as usize] = 1 << at[level as usize];
            }
            class
        };
        let of_remainder = (0..count).map(class_of).collect();
        Classes {
            of_remainder,
            striping: None,
            allowed,
            sizes,
            pools: vec![Chips::all(geometry)],
            count: StrengthReducedU64::new(count.into()),
            are_planes: count == geometry.planes(),
        }
    }

    pub fn are_confined(&self) -> bool {
        self.striping.is_some()
    }

    /// Stripes each tenant's pages over its own chips, in the strategy's order.
    pub fn partitioned(
        self,
        to: &Partitioning,
        user_pages: u64,
        page_bytes: u32,
    ) -> Result<Classes, Diagnostic> {
        if to.is_empty() {
            return Ok(self);
        }
        let (all, first) = (self.pools[0], self.chips_of(0));
        let widened = |set: u64, whole: u64, size: u32| if size > 1 { whole } else { set };
        let pools = to.pools(first).into_iter().map(|pool| Chips {
            channels: widened(pool.channels, all.channels, self.sizes[0]),
            ways: widened(pool.ways, all.ways, self.sizes[1]),
        });
        let pools: Vec<_> = pools.collect();
        let in_pools = |&[channels, ways, dies, planes]: &[u64; 4]| {
            pools.iter().map(move |it| [channels & it.channels, ways & it.ways, dies, planes])
        };
        let count = self.count() * pools.len() as u32;
        let allowed = (0..self.count()).flat_map(|class| in_pools(self.allowed(class))).collect();

        // A part is one chip's share of a class, so all are of one size.
        let (mut parts, mut classes) = (Vec::new(), Vec::new());
        for [channel, way] in places(first) {
            for class in (0..self.count()).map(|it| self.of_remainder[it]) {
                let own = self.chips_of(class);
                let chip = Chips::one(
                    channel + own.channels.trailing_zeros(),
                    way + own.ways.trailing_zeros(),
                );
                let pool = pools.iter().take_while(|pool| !pool.contains(chip)).count();
                parts.push(chip);
                classes.push(class * pools.len() as u32 + pool as u32);
            }
        }
        let units = Units::in_equal_shares(user_pages, page_bytes.into(), parts.len());
        Ok(Classes {
            of_remainder: classes.into_iter().collect(),
            striping: Some(Box::new(Striping::new(to, &parts, units)?)),
            allowed,
            pools,
            count: StrengthReducedU64::new(count.into()),
            are_planes: self.are_planes,
            sizes: self.sizes,
        })
    }

    /// From the one class of `F`, makes a class of each way to fix some levels and leave others open.
    pub(super) fn with_every_target(self) -> Classes {
        let mut allowed = vec![*self.allowed(0)];
        for level in 0..4 {
            let narrowed = |open: [u64; 4]| {
                ones(open[level]).map(|at| 1 << at).chain([open[level]]).map(move |set| {
                    std::array::from_fn(|it| if it == level { set } else { open[it] })
                })
            };
            allowed = allowed.into_iter().flat_map(narrowed).collect();
        }
        Classes {
            // The queues then keep them all in one group, which may use any chip.
            sizes: [1, 1, 1, allowed.len() as u32],
            count: StrengthReducedU64::new(allowed.len() as u64),
            allowed: allowed.into_iter().collect(),
            are_planes: false,
            ..self
        }
    }

    fn chips_of(&self, class: u32) -> Chips {
        let &[channels, ways, ..] = self.allowed(class);
        Chips { channels, ways }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.count.get() as u32
    }

    /// Whether every class is one plane, which then has its number.
    #[inline]
    pub fn are_planes(&self) -> bool {
        self.are_planes
    }

    #[inline]
    pub fn of(&self, lpn: Lpn) -> u32 {
        self.of_remainder[match &self.striping {
            None => (lpn.0 % self.count) as u32,
            Some(striping) => striping.part_of(lpn.0),
        }]
    }

    #[inline]
    pub fn allowed(&self, class: u32) -> &[u64; 4] {
        &self.allowed[class]
    }
}

/// The channel and way of each chip, channel first.
fn places(chips: Chips) -> impl Iterator<Item = [u32; 2]> {
    ones(chips.ways).flat_map(move |way| ones(chips.channels).map(move |channel| [channel, way]))
}
