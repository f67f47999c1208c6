//! A map that lies on flash, under either of its organisations.

use std::ops::Range;

use flashlane_base::{Error, Fault, Lpn};
use flashlane_policy::map::MapSetup;
use flashlane_policy::report::Reporter;
use serde_json::Value;

use super::by_policy::PolicyMap;
use super::log::MapLog;
use super::settings::MapSizes;
use super::state::CachedMap;
use crate::kind::Setup;
use crate::superblock::sizes::logical_units;
use crate::superblock::space::Space;

#[derive(Clone)]
pub enum MapOnFlash {
    Table(Box<CachedMap>),
    Policy(Box<PolicyMap>),
}

impl MapOnFlash {
    /// Takes the superblocks of its log out of `space`.
    pub fn new(sizes: MapSizes, setup: &Setup<'_>, space: &mut Space) -> Result<Self, Error> {
        let (spec, program_unit) = (setup.spec, space.shape.program_unit);
        let Some(plugin) = spec.ftl.map_plugin() else {
            return Ok(MapOnFlash::Table(Box::new(CachedMap::new(sizes, space)?)));
        };
        let policy = plugin.factory.map(
            &plugin.setup(spec.geometry, logical_units(spec), setup.seed),
            &MapSetup { program_unit, page_bytes: spec.geometry.page_bytes, pages: sizes.pages },
        );
        Ok(MapOnFlash::Policy(Box::new(PolicyMap::new(policy, sizes, space))))
    }

    pub(super) fn log(&mut self) -> &mut MapLog {
        match self {
            MapOnFlash::Table(map) => &mut map.log,
            MapOnFlash::Policy(map) => &mut map.log,
        }
    }

    pub fn rows(&self) -> u32 {
        match self {
            MapOnFlash::Table(map) => map.sizes.rows,
            MapOnFlash::Policy(map) => map.sizes.rows,
        }
    }

    /// The initial state has data at these LPNs.
    pub fn note_initial(&mut self, lpns: Range<Lpn>) {
        if let MapOnFlash::Table(map) = self {
            map.note_initial(lpns);
        }
    }

    /// The initial state has had uniform writes over so many units.
    pub fn age(&mut self, units: u64) {
        if let MapOnFlash::Table(map) = self {
            map.age(units);
        }
    }

    /// A superblock of the log has been read too often, or its data is too old.
    pub fn reclaim(&mut self, superblock: u32) {
        self.log().clean_up_to(superblock);
    }

    pub fn reset_counters(&mut self) {
        match self {
            MapOnFlash::Table(map) => map.counters = Default::default(),
            MapOnFlash::Policy(map) => map.counters = Default::default(),
        }
    }

    pub fn figures(&self) -> Option<Value> {
        match self {
            MapOnFlash::Table(map) => map.counters.figures(),
            MapOnFlash::Policy(map) => map.counters.figures(),
        }
    }

    /// The memory that a policy says it takes.
    pub fn declared_bytes(&self) -> Option<u64> {
        let MapOnFlash::Policy(map) = self else { return None };
        map.policy.memory_bytes()
    }

    pub fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        let MapOnFlash::Policy(map) = self else { return None };
        map.policy.reporter()
    }

    pub fn audit(&self) -> Result<(), Fault> {
        match self {
            MapOnFlash::Table(map) => map.audit(),
            MapOnFlash::Policy(map) => map.audit(),
        }
    }
}
