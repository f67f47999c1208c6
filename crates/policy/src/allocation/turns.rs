//! Dynamic allocation from its cursors, while the clock is stopped.
//!
//! With a clock, a cursor now and then passes over something that is busy. Without that, the planes
//! that share each request's pages would be exact twins, and would always collect at the same time.

use flashlane_base::PlaneId;
use flashlane_base::random::Rng;
use flashlane_base::store::ones_from;
use flashlane_nand::{Geometry, Layout};
use rand::{Rng as _, SeedableRng};

use super::classes::Classes;
use super::cursors::Cursors;
use super::strategy::Level;

/// The mean writes between two slips of a cursor.
const WRITES_PER_SLIP: u32 = 128;

#[derive(Clone)]
pub struct Turns {
    geometry: Geometry,
    rng: Option<Rng>,
    until_slip: u32,
}

impl Turns {
    /// Without a seed no cursor slips, as nothing is ever busy before a run.
    pub fn new(geometry: Geometry, seed: Option<u64>) -> Turns {
        Turns { geometry, rng: seed.map(Rng::seed_from_u64), until_slip: 0 }
    }

    /// The plane that the cursors point to, which they then leave. `None` under a static strategy.
    #[inline]
    pub fn next_plane(
        &mut self,
        class: u32,
        classes: &Classes,
        cursors: &mut Cursors,
        layout: &Layout,
    ) -> Option<PlaneId> {
        if classes.are_planes() {
            return None;
        }
        let slipping = self.slipping_level();
        let allowed = classes.allowed(class);
        let next = |level: Level, parent| {
            let from = cursors.at(level, parent) + u32::from(slipping == Some(level));
            ones_from(allowed[level as usize], from % 64).next()
        };
        let Geometry { chips_per_channel: ways, dies_per_chip, .. } = self.geometry;
        let pool =
            cursors.pool_of(allowed[0].trailing_zeros() * ways + allowed[1].trailing_zeros());
        let channel = next(Level::Channel, pool)?;
        let way = next(Level::Way, cursors.channel_in(pool, channel))?;
        let die = next(Level::Die, channel * ways + way)?;
        let plane = next(Level::Plane, (channel * ways + way) * dies_per_chip + die)?;
        let plane = self.geometry.plane_at(channel, way, die, plane);
        cursors.advance(layout.of_plane(plane));
        Some(plane)
    }

    /// A plane is never busy without its die, so its cursor never slips.
    #[inline]
    fn slipping_level(&mut self) -> Option<Level> {
        if let Some(left) = self.until_slip.checked_sub(1) {
            self.until_slip = left;
            return None;
        }
        let rng = self.rng.as_mut()?;
        self.until_slip = rng.random_range(0..2 * WRITES_PER_SLIP);
        Some([Level::Channel, Level::Way, Level::Die][rng.random_range(0..3)])
    }
}
