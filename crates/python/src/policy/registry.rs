//! A class of Python, as a value of a device key.

use std::sync::Arc;

use flashlane_policy::allocation::AllocationPolicy;
use flashlane_policy::cache::CachePolicy;
use flashlane_policy::map::{MapPolicy, MapSetup};
use flashlane_policy::placement::PlacementPolicy;
use flashlane_policy::plugin::{Factory, Parameters, Plugin, PluginSetup};
use flashlane_policy::scheduling::SchedulerPolicy;
use flashlane_policy::victim::VictimPolicy;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;

use super::allocation::Allocation;
use super::cache::Cache;
use super::instance::Instance;
use super::map::Map;
use super::placement::Placement;
use super::scheduler::Scheduler;
use super::victim::Victim;

struct Class {
    class: Py<PyAny>,
    name: String,
    streams: u32,
}

impl Class {
    fn instance(&self, setup: &PluginSetup<'_>) -> Instance {
        Instance::new(&self.class, &self.name, setup, json!({}))
    }
}

impl Factory for Class {
    fn victim(&self, setup: &PluginSetup<'_>) -> Box<dyn VictimPolicy> {
        Box::new(Victim::new(self.instance(setup)))
    }

    fn placement(&self, setup: &PluginSetup<'_>) -> Box<dyn PlacementPolicy> {
        Box::new(Placement::new(self.instance(setup), self.streams(setup.parameters)))
    }

    fn allocation(&self, setup: &PluginSetup<'_>) -> Box<dyn AllocationPolicy> {
        Box::new(Allocation::new(self.instance(setup), &setup.geometry))
    }

    fn scheduler(&self, setup: &PluginSetup<'_>) -> Box<dyn SchedulerPolicy> {
        Box::new(Scheduler::new(self.instance(setup)))
    }

    fn cache(&self, setup: &PluginSetup<'_>, capacity: u64) -> Box<dyn CachePolicy> {
        let facts = json!({"capacity": capacity});
        Box::new(Cache::new(Instance::new(&self.class, &self.name, setup, facts)))
    }

    fn map(&self, setup: &PluginSetup<'_>, map: &MapSetup) -> Box<dyn MapPolicy> {
        let facts = json!({"program_unit": map.program_unit, "page_bytes": map.page_bytes});
        Box::new(Map::new(Instance::new(&self.class, &self.name, setup, facts), map))
    }

    fn streams(&self, parameters: &Parameters) -> u32 {
        let count = |it: &serde_json::Value| it.as_u64()?.try_into().ok();
        parameters.get("streams").map_or(self.streams, |it| count(it).unwrap_or(0))
    }
}

/// `defaults` is a JSON object.
#[pyfunction]
pub fn register_policy(
    class: Py<PyAny>,
    name: String,
    key: String,
    defaults: &str,
    streams: u32,
    has_analytic_model: bool,
) -> PyResult<()> {
    let parameters =
        serde_json::from_str(defaults).map_err(|it| PyValueError::new_err(it.to_string()))?;
    let factory = Arc::new(Class { class, name: name.clone(), streams });
    Plugin { name, key, parameters, has_analytic_model, factory }.register();
    Ok(())
}
