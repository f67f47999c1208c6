//! The dynamic half of a strategy: a round-robin cursor for each parent of each dynamic level.
//!
//! A cursor moves past whatever the search passed over. It moves on after each page, unless
//! `allocation.priority` ranks some levels inside it higher. It then stays for as many pages as
//! those levels hold.

use flashlane_nand::{Geometry, Location};

use super::partitioning::Chips;
use super::strategy::{Level, Priority, Strategy};

#[derive(Clone, Copy, Default)]
struct Cursor {
    at: u32,
    /// The pages placed since the cursor last moved.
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
pub struct Cursors {
    levels: [LevelCursors; 4],
    /// The pool of each chip, or empty if there is one pool. Each pool has its own cursors, or one
    /// tenant would steer another.
    pool_of_chip: Vec<u32>,
    channels: u32,
}

impl Cursors {
    pub fn new(
        geometry: &Geometry,
        strategy: &Strategy,
        priority: &Priority,
        pools: &[Chips],
    ) -> Cursors {
        let (count, ways) = (pools.len() as u32, geometry.chips_per_channel);
        let parents = [count, count * geometry.channels, geometry.chips(), geometry.dies()];
        let pool_of = |chip| {
            pools.iter().take_while(|it| !it.contains(Chips::one(chip / ways, chip % ways))).count()
        };
        let chips = 0..if count > 1 { geometry.chips() } else { 0 };
        let levels = Level::ALL.map(|level| {
            let outranking = priority.levels().iter().take_while(|&&other| other != level);
            let inside = outranking.filter(|&&other| other > level);
            let quota = inside.map(|other| other.size(geometry)).product();
            LevelCursors {
                by_parent: vec![Cursor::default(); parents[level as usize] as usize],
                size: level.size(geometry),
                quota: if strategy.is_dynamic(level) { quota } else { 0 },
            }
        });
        let pool_of_chip = chips.map(|chip| pool_of(chip) as u32).collect();
        Cursors { levels, pool_of_chip, channels: geometry.channels }
    }

    /// The pool of a chip, which is the parent of its channel.
    #[inline]
    pub fn pool_of(&self, chip: u32) -> u32 {
        self.pool_of_chip.get(chip as usize).copied().unwrap_or(0)
    }

    /// The parent of a pool's ways on one channel.
    #[inline]
    pub fn channel_in(&self, pool: u32, channel: u32) -> u32 {
        pool * self.channels + channel
    }

    /// Where the search starts among the children of a pool, channel, chip or die.
    #[inline]
    pub fn at(&self, level: Level, parent: u32) -> u32 {
        self.levels[level as usize].by_parent[parent as usize].at
    }

    /// Moves the cursors past whatever was passed over on the way to this plane, and counts its page.
    #[inline]
    pub fn advance(&mut self, location: Location) {
        let pool = self.pool_of(location.chip);
        let parents =
            [pool, self.channel_in(pool, location.channel.into()), location.chip, location.die.0];
        let chosen = [
            location.channel,
            location.chip_in_channel,
            location.die_in_chip,
            location.plane_in_die,
        ];
        for ((level, parent), chosen) in
            self.levels.iter_mut().zip(parents).zip(chosen.map(u32::from))
        {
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
