//! Plug-ins whose answers are legal and follow no plan, for the soak.

use std::sync::{Arc, Once};

use flashlane_base::Lpn;
use flashlane_nand::Geometry;
use flashlane_policy::allocation::{AllocationPolicy, Load, Target};
use flashlane_policy::cache::CachePolicy;
use flashlane_policy::map::{MapPolicy, MapSetup};
use flashlane_policy::placement::{PlacementPolicy, UnitWrite};
use flashlane_policy::plugin::{Factory, Parameters, Plugin, PluginSetup};
use flashlane_policy::scheduling::{SchedulerPolicy, Waiting};
use flashlane_policy::victim::{Candidates, VictimPolicy};
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::erratic_caches::{ErraticCache, ErraticMap};
use crate::support::try_device;

const KEYS: [&str; 6] = [
    "gc.policy",
    "gc.placement",
    "allocation.strategy",
    "buffer.policy",
    "ftl.superblock.map",
    "scheduler.policy",
];
const STREAMS: u8 = 3;

/// These settings of `hu2013`, and each plug-in that such a drive accepts.
pub fn with_plugins(settings: &str) -> String {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        for key in KEYS {
            let (name, parameters) = (format!("erratic-{key}"), Parameters::new());
            let factory = Arc::new(Maker);
            Plugin { name, key: key.into(), parameters, has_analytic_model: false, factory }
                .register();
        }
    });
    // The other plug-ins must also meet `fifo`, and the scheduler must meet the static strategies.
    let skipped = match settings.len() % 4 {
        _ if settings.contains("scheduler.policy=fifo") => "scheduler.policy",
        0 | 1 => "allocation.strategy",
        _ => "",
    };
    KEYS.iter().filter(|&&key| key != skipped).fold(settings.into(), |settings, key| {
        let changed = format!("{settings} {key}=erratic-{key}");
        if try_device("hu2013", &changed).is_ok() { changed } else { settings }
    })
}

struct Maker;

impl Factory for Maker {
    fn victim(&self, setup: &PluginSetup<'_>) -> Box<dyn VictimPolicy> {
        Erratic::boxed(setup)
    }

    fn placement(&self, setup: &PluginSetup<'_>) -> Box<dyn PlacementPolicy> {
        Erratic::boxed(setup)
    }

    fn allocation(&self, setup: &PluginSetup<'_>) -> Box<dyn AllocationPolicy> {
        Erratic::boxed(setup)
    }

    fn scheduler(&self, setup: &PluginSetup<'_>) -> Box<dyn SchedulerPolicy> {
        Erratic::boxed(setup)
    }

    fn cache(&self, setup: &PluginSetup<'_>, capacity: u64) -> Box<dyn CachePolicy> {
        Box::new(ErraticCache::new(setup.seed, capacity))
    }

    fn map(&self, setup: &PluginSetup<'_>, map: &MapSetup) -> Box<dyn MapPolicy> {
        Box::new(ErraticMap::new(setup.seed, map))
    }

    fn streams(&self, _: &Parameters) -> u32 {
        STREAMS.into()
    }
}

#[derive(Clone)]
struct Erratic {
    rng: Rng,
    geometry: Geometry,
}

impl Erratic {
    fn boxed(setup: &PluginSetup<'_>) -> Box<Erratic> {
        Box::new(Erratic { rng: Rng::seed_from_u64(setup.seed), geometry: setup.geometry })
    }
}

impl VictimPolicy for Erratic {
    fn choose(&mut self, candidates: &mut Candidates<'_>) -> u32 {
        if self.rng.random() { candidates.draw() } else { candidates.most_invalid() }
    }
}

impl SchedulerPolicy for Erratic {
    fn choose(&mut self, Waiting { candidates, now_ns, .. }: Waiting<'_>) -> usize {
        assert!(candidates.len() > 1 && candidates.is_sorted_by_key(|it| it.arrival_ns));
        assert!(candidates.iter().all(|it| it.arrival_ns <= now_ns));
        self.rng.random_range(0..candidates.len())
    }
}

impl PlacementPolicy for Erratic {
    fn on_write(&mut self, _: UnitWrite) -> u8 {
        self.rng.random_range(0..STREAMS - 1)
    }

    fn on_move(&mut self, _: Lpn, _: u64, _: u8) -> u8 {
        self.rng.random_range(0..STREAMS)
    }
}

impl AllocationPolicy for Erratic {
    fn allocate(&mut self, _: Lpn, _: Option<&dyn Load>) -> Target {
        let Geometry { channels, chips_per_channel, dies_per_chip, planes_per_die, .. } =
            self.geometry;
        [channels, chips_per_channel, dies_per_chip, planes_per_die]
            .map(|count| self.rng.random_bool(0.3).then(|| self.rng.random_range(0..count) as u8))
    }
}
