//! Allocation by a policy that is asked at every write.
//!
//! A strategy is such a policy with its targets worked out in advance, as a table. Both come to a
//! class, and from there on a write takes the same path.

use dyn_clone::DynClone;
use flashlane_base::store::LpnTable;
use flashlane_base::{Error, Lpn};
use flashlane_nand::Geometry;

use super::classes::Classes;
use super::strategy::{Level, Strategy};
use crate::report::Reporter;

/// A channel, chip, die and plane, each counted within its parent. `None` is chosen at dispatch.
pub type Target = [Option<u8>; 4];

pub trait Load {
    /// For each of the drive's channels, chips, dies or planes: the flash operations that run on it,
    /// or that wait and can go to no other.
    fn operations(&self, level: Level) -> Vec<u32>;
}

/// Chooses the target of each write. Each run makes its own instance, so a policy may keep state.
pub trait AllocationPolicy: DynClone + Send {
    /// The target must lie inside the drive. There is no load while the initial state is written.
    fn allocate(&mut self, lpn: Lpn, load: Option<&dyn Load>) -> Target;

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

dyn_clone::clone_trait_object!(AllocationPolicy);

#[derive(Clone)]
pub struct Allocator {
    pub policy: Box<dyn AllocationPolicy>,
    pub assignments: Assignments,
}

/// The targets that a policy has chosen so far, and the classes that they need.
#[derive(Clone)]
pub struct Assignments {
    geometry: Geometry,
    /// Each page's last target: a byte a level, 1 for `None`. 0 if it has had none.
    targets: LpnTable,
    /// The levels that the first target named, and whether a later one named others.
    named: Option<[bool; 4]>,
    is_mixed: bool,
    /// The levels that have been left open, or have differed between two writes of a page.
    varies: [bool; 4],
}

impl Allocator {
    pub fn new(
        policy: Box<dyn AllocationPolicy>,
        geometry: Geometry,
        pages: u64,
        requests: u64,
    ) -> Result<Allocator, Error> {
        let targets = LpnTable::new(pages, u64::from(u32::MAX >> 1), requests)?;
        let assignments =
            Assignments { geometry, targets, named: None, is_mixed: false, varies: [false; 4] };
        Ok(Allocator { policy, assignments })
    }
}

impl Assignments {
    pub fn last_target(&self, lpn: Lpn) -> Option<Target> {
        let bytes = (self.targets.get(lpn) as u32).to_le_bytes();
        (bytes != [0; 4]).then(|| bytes.map(|it| it.checked_sub(2)))
    }

    /// Sends a page to a target. Returns whether that has changed the classes.
    pub fn assign(&mut self, lpn: Lpn, target: Target) -> bool {
        let last = self.last_target(lpn).unwrap_or(target);
        for ((varies, now), last) in self.varies.iter_mut().zip(target).zip(last) {
            *varies |= now.is_none() || now != last;
        }
        let bytes = target.map(|it| it.map_or(1, |at| at + 2));
        self.targets.set(lpn, u32::from_le_bytes(bytes).into());
        let (named, before) = (target.map(|it| it.is_some()), (self.named, self.is_mixed));
        self.is_mixed |= *self.named.get_or_insert(named) != named;
        before != (self.named, self.is_mixed)
    }

    /// The class of a page that has been assigned a target.
    pub fn class_of(&self, lpn: Lpn) -> u32 {
        let target = self.last_target(lpn).unwrap_or_default();
        Level::ALL.iter().zip(target).fold(0, |class, (level, at)| {
            let size = level.size(&self.geometry);
            match at.map(u32::from) {
                at if self.is_mixed => class * (size + 1) + at.unwrap_or(size),
                Some(at) => class * size + at,
                None => class,
            }
        })
    }

    /// The strategy that leaves the same levels to dispatch.
    pub fn strategy(&self) -> Strategy {
        Strategy::fixing(self.named.filter(|_| !self.is_mixed).unwrap_or_default())
    }

    /// The strategy whose map entries are as wide as this policy has needed.
    pub fn mapped_like(&self) -> Strategy {
        Strategy::fixing(self.varies.map(|it| !it))
    }

    pub fn classes(&self) -> Classes {
        let classes = Classes::new(&self.geometry, &self.strategy());
        if self.is_mixed { classes.with_every_target() } else { classes }
    }
}
