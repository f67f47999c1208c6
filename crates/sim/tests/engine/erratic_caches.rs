//! The soak's plug-ins for the cache and the map. Each also checks what the drive tells it.

use std::collections::BTreeSet;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_policy::cache::{CachePolicy, PageUse};
use flashlane_policy::map::{MapPolicy, MapSetup, Mappings};
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

#[derive(Clone)]
pub struct ErraticCache {
    rng: Rng,
    capacity: u64,
    pages: Vec<Lpn>,
}

impl ErraticCache {
    pub fn new(seed: u64, capacity: u64) -> ErraticCache {
        ErraticCache { rng: Rng::seed_from_u64(seed), capacity, pages: Vec::new() }
    }
}

impl CachePolicy for ErraticCache {
    fn on_insert(&mut self, used: PageUse) {
        assert!(!self.pages.contains(&used.lpn) && (self.pages.len() as u64) < self.capacity);
        self.pages.push(used.lpn);
    }

    fn on_hit(&mut self, used: PageUse) {
        assert!(self.pages.contains(&used.lpn));
    }

    fn on_remove(&mut self, lpn: Lpn) {
        self.pages.swap_remove(self.pages.iter().position(|&it| it == lpn).unwrap());
    }

    fn evict(&mut self) -> Lpn {
        self.pages.swap_remove(self.rng.random_range(0..self.pages.len()))
    }
}

#[derive(Clone)]
pub struct ErraticMap {
    rng: Rng,
    program_unit: u64,
    mapped: BTreeSet<u64>,
}

impl ErraticMap {
    pub fn new(seed: u64, setup: &MapSetup) -> ErraticMap {
        let (rng, program_unit) = (Rng::seed_from_u64(seed), setup.program_unit.into());
        ErraticMap { rng, program_unit, mapped: BTreeSet::new() }
    }
}

impl MapPolicy for ErraticMap {
    fn on_load(&mut self, mappings: &Mappings) {
        assert!(
            mappings.ppns.is_sorted() && mappings.lpns.iter().all(|&it| self.mapped.insert(it))
        );
    }

    fn on_update(&mut self, Mappings { lpns, ppns }: &Mappings) -> u32 {
        assert!(ppns.iter().all(|it| it / self.program_unit == ppns[0] / self.program_unit));
        self.mapped.extend(lpns);
        *[0, 0, 0, 0, 1, 1, 2, 9].choose(&mut self.rng).unwrap()
    }

    fn on_trim(&mut self, lpns: Range<Lpn>) {
        (lpns.start.0..lpns.end.0).for_each(|lpn| _ = self.mapped.remove(&lpn));
    }

    fn lookup(&mut self, lpn: Lpn) -> u32 {
        assert!(self.mapped.contains(&lpn.0));
        self.rng.random_range(0..3)
    }
}
