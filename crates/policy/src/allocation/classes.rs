//! The static half of a strategy: the coordinates that a logical address fixes.

use flashlane_base::Lpn;
use flashlane_base::store::{SmallTable, low_bits};
use flashlane_nand::Geometry;
use strength_reduce::StrengthReducedU64;

use super::strategy::{Level, Strategy};

/// A class is the logical pages with equal static coordinates. Classes are numbered as planes are,
/// with each dynamic level shrunk to one; under a static strategy a class is a plane.
#[derive(Clone)]
pub struct Classes {
    /// By `lpn % count`.
    of_remainder: SmallTable<u32>,
    /// For each class and level, the set of coordinates that it may use.
    allowed: SmallTable<[u64; 4]>,
    /// For each level, its size if static and 1 if dynamic.
    pub sizes: [u32; 4],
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
            allowed,
            sizes,
            count: StrengthReducedU64::new(count.into()),
            are_planes: count == geometry.planes(),
        }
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
        self.of_remainder[(lpn.0 % self.count) as u32]
    }

    #[inline]
    pub fn allowed(&self, class: u32) -> &[u64; 4] {
        &self.allowed[class]
    }
}
