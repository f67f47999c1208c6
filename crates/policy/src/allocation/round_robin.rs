//! Allocation for the initial state, when nothing is busy.

use flashlane_base::{Lpn, PlaneId};
use flashlane_nand::Geometry;

use super::classes::Classes;
use super::strategy::{Priority, Strategy};

/// Spreads each class's pages over its planes in turn, in priority order.
pub struct RoundRobin {
    classes: Classes,
    /// For each class, its lowest plane and its place in `offsets`.
    turns: Vec<(PlaneId, u32)>,
    /// The planes of any class, as distances from its lowest.
    offsets: Vec<u32>,
}

impl RoundRobin {
    pub fn new(geometry: &Geometry, strategy: &Strategy, priority: &Priority) -> RoundRobin {
        let plane_at =
            |[channel, way, die, plane]: [u32; 4]| geometry.plane_at(channel, way, die, plane);
        let classes = Classes::new(geometry, strategy);
        let lowest = |class| (plane_at(classes.allowed(class).map(u64::trailing_zeros)), 0);
        let turns = (0..classes.count()).map(lowest).collect();
        let offset = |mut turn: u32| {
            let mut at = [0; 4];
            for &level in priority.levels().iter().filter(|&&level| strategy.is_dynamic(level)) {
                at[level as usize] = turn % level.size(geometry);
                turn /= level.size(geometry);
            }
            plane_at(at).0
        };
        let offsets = (0..geometry.planes() / classes.count()).map(offset).collect();
        RoundRobin { classes, turns, offsets }
    }

    /// The next plane for this page, passing over those without room.
    #[inline]
    pub fn next_plane(&mut self, lpn: Lpn, has_room: impl Fn(PlaneId) -> bool) -> Option<PlaneId> {
        let (lowest, turn) = &mut self.turns[self.classes.of(lpn) as usize];
        let planes = self.offsets.len() as u32;
        (0..planes).find_map(|_| {
            let plane = *lowest + self.offsets[*turn as usize];
            *turn = if *turn + 1 == planes { 0 } else { *turn + 1 };
            has_room(plane).then_some(plane)
        })
    }
}
