//! Allocation for the initial state, when nothing is busy.

use flashlane_base::store::ones;
use flashlane_base::{Lpn, PlaneId};
use flashlane_nand::Geometry;

use super::classes::Classes;
use super::strategy::Priority;

/// A class's stretch of `planes`, and whose turn it is there.
#[derive(Clone)]
struct Turn {
    first: u32,
    end: u32,
    next: u32,
}

/// Spreads each class's pages over its planes in turn, in priority order.
#[derive(Clone)]
pub struct RoundRobin {
    classes: Classes,
    turns: Vec<Turn>,
    planes: Vec<PlaneId>,
    priority: Priority,
}

impl RoundRobin {
    pub fn new(geometry: &Geometry, classes: Classes, priority: &Priority) -> RoundRobin {
        let mut planes = Vec::new();
        let mut turn_of = |class| {
            let (allowed, first) = (classes.allowed(class), planes.len() as u32);
            for mut turn in 0..allowed.iter().map(|set| set.count_ones()).product() {
                let mut at = [0; 4];
                for level in priority.levels().iter().map(|&level| level as usize) {
                    let size = allowed[level].count_ones();
                    at[level] = ones(allowed[level]).nth((turn % size) as usize).unwrap_or(0);
                    turn /= size;
                }
                planes.push(geometry.plane_at(at[0], at[1], at[2], at[3]));
            }
            Turn { first, end: planes.len() as u32, next: first }
        };
        let turns = (0..classes.count()).map(&mut turn_of).collect();
        RoundRobin { classes, turns, planes, priority: priority.clone() }
    }

    pub fn start_over(&mut self, geometry: &Geometry, classes: Classes) {
        *self = RoundRobin::new(geometry, classes, &self.priority);
    }

    #[inline]
    pub fn class_of(&self, lpn: Lpn) -> u32 {
        self.classes.of(lpn)
    }

    /// The next plane for this class, passing over those without room.
    #[inline]
    pub fn next_plane(
        &mut self,
        class: u32,
        has_room: impl Fn(PlaneId) -> bool,
    ) -> Option<PlaneId> {
        let Turn { first, end, next } = &mut self.turns[class as usize];
        (*first..*end).find_map(|_| {
            let plane = self.planes[*next as usize];
            *next = if *next + 1 == *end { *first } else { *next + 1 };
            has_room(plane).then_some(plane)
        })
    }
}
