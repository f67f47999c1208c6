//! The dynamic half of a strategy: a round-robin cursor for each parent of each dynamic level.

use flashlane_nand::{Geometry, Location};

use super::strategy::{Level, Priority, Strategy};

#[derive(Clone, Copy, Default)]
struct Cursor {
    at: u32,
    /// Pages placed since it last moved.
    pages: u32,
}

#[derive(Clone)]
struct LevelCursors {
    by_parent: Vec<Cursor>,
    size: u32,
    /// The pages after which a cursor moves on; 0 for a static level, whose cursors stay put.
    quota: u32,
}

#[derive(Clone)]
pub struct Cursors([LevelCursors; 4]);

impl Cursors {
    pub fn new(geometry: &Geometry, strategy: &Strategy, priority: &Priority) -> Cursors {
        let parents = [1, geometry.channels, geometry.chips(), geometry.dies()];
        Cursors(Level::ALL.map(|level| {
            let outranking = priority.levels().iter().take_while(|&&other| other != level);
            let inside = outranking.filter(|&&other| other > level);
            let quota = inside.map(|other| other.size(geometry)).product();
            LevelCursors {
                by_parent: vec![Cursor::default(); parents[level as usize] as usize],
                size: level.size(geometry),
                quota: if strategy.is_dynamic(level) { quota } else { 0 },
            }
        }))
    }

    /// Where the search starts among the children of a channel, chip or die (0 for the drive).
    #[inline]
    pub fn at(&self, level: Level, parent: u32) -> u32 {
        self.0[level as usize].by_parent[parent as usize].at
    }

    /// Moves the cursors past whatever was passed over on the way to this plane, and counts its page.
    #[inline]
    pub fn advance(&mut self, location: Location) {
        let parents = [0, location.channel.into(), location.chip, location.die.0];
        let chosen = [
            location.channel,
            location.chip_in_channel,
            location.die_in_chip,
            location.plane_in_die,
        ];
        for ((level, parent), chosen) in self.0.iter_mut().zip(parents).zip(chosen.map(u32::from)) {
            if level.quota == 0 {
                continue;
            }
            let cursor = &mut level.by_parent[parent as usize];
            let pages = if cursor.at == chosen { cursor.pages + 1 } else { 1 };
            *cursor = if pages < level.quota {
                Cursor { at: chosen, pages }
            } else {
                Cursor { at: if chosen + 1 == level.size { 0 } else { chosen + 1 }, pages: 0 }
            };
        }
    }
}
