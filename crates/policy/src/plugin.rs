//! Policies that are registered while the program runs, and how a device key names one.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use flashlane_base::keys::Codec;
use flashlane_nand::Geometry;
use serde_json::Value;

use crate::allocation::AllocationPolicy;
use crate::cache::CachePolicy;
use crate::map::{MapPolicy, MapSetup};
use crate::placement::PlacementPolicy;
use crate::scheduling::SchedulerPolicy;
use crate::victim::VictimPolicy;

/// Flags, numbers and text, by name.
pub type Parameters = BTreeMap<String, Value>;

/// What a run's own instance of a plug-in is made from.
pub struct PluginSetup<'a> {
    pub parameters: &'a Parameters,
    pub geometry: Geometry,
    pub logical_pages: u64,
    pub seed: u64,
}

pub trait Factory: Send + Sync {
    fn victim(&self, setup: &PluginSetup<'_>) -> Box<dyn VictimPolicy>;
    fn placement(&self, setup: &PluginSetup<'_>) -> Box<dyn PlacementPolicy>;
    fn allocation(&self, setup: &PluginSetup<'_>) -> Box<dyn AllocationPolicy>;
    fn scheduler(&self, setup: &PluginSetup<'_>) -> Box<dyn SchedulerPolicy>;
    /// For a cache of so many pages.
    fn cache(&self, setup: &PluginSetup<'_>, capacity: u64) -> Box<dyn CachePolicy>;
    fn map(&self, setup: &PluginSetup<'_>, map: &MapSetup) -> Box<dyn MapPolicy>;
    /// How many streams a placement policy has.
    fn streams(&self, parameters: &Parameters) -> u32;
}

#[derive(Clone)]
pub struct Plugin {
    pub name: String,
    /// The device key that selects this plug-in by its name.
    pub key: String,
    /// The plug-in's parameters: the defaults in the registry, and the values in force in a drive.
    pub parameters: Parameters,
    /// Whether the plug-in declares what the superblock FTL needs for analytic preconditioning.
    pub has_analytic_model: bool,
    pub factory: Arc<dyn Factory>,
}

static PLUGINS: Mutex<BTreeMap<String, Plugin>> = Mutex::new(BTreeMap::new());

impl Plugin {
    /// Registers the plug-in. Returns the one of the same name that it replaces.
    pub fn register(self) -> Option<Plugin> {
        PLUGINS.lock().unwrap_or_else(PoisonError::into_inner).insert(self.name.clone(), self)
    }

    pub fn all() -> Vec<Plugin> {
        PLUGINS.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    pub fn find(name: &str) -> Option<Plugin> {
        Plugin::all().into_iter().find(|it| it.name.eq_ignore_ascii_case(name))
    }

    pub fn setup(&self, geometry: Geometry, logical_pages: u64, seed: u64) -> PluginSetup<'_> {
        PluginSetup { parameters: &self.parameters, geometry, logical_pages, seed }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} = \"{}\"", self.key, self.name)
    }
}

/// The value of a key that names a policy.
#[derive(Debug, Clone)]
pub enum Chosen<T> {
    BuiltIn(T),
    Plugin(Plugin),
}

impl<T: Default> Default for Chosen<T> {
    fn default() -> Self {
        Chosen::BuiltIn(T::default())
    }
}

impl<T: 'static> Chosen<T> {
    pub fn built_in(&self) -> Option<&T> {
        if let Chosen::BuiltIn(it) = self { Some(it) } else { None }
    }

    pub fn plugin(&self) -> Option<&Plugin> {
        if let Chosen::Plugin(it) = self { Some(it) } else { None }
    }

    pub fn plugin_mut(&mut self) -> Option<&mut Plugin> {
        if let Chosen::Plugin(it) = self { Some(it) } else { None }
    }

    /// The built-in values of `key`, and the plug-ins that are registered for it when it is set.
    pub fn codec(key: &'static str, built_in: Codec<T>) -> Codec<Chosen<T>> {
        let Codec { accepts, choices, parse, show } = built_in;
        let parse = move |text: &str| match Plugin::find(text).filter(|it| it.key == key) {
            Some(plugin) => Ok(Chosen::Plugin(plugin)),
            None => parse(text).map(Chosen::BuiltIn).map_err(|error| {
                let loaded = Plugin::all().into_iter().filter(|it| it.key == key);
                let loaded: String = loaded.map(|it| format!(" {},", it.name)).collect();
                error.remedy(format!(" (or{loaded} a policy that --plugin or an import loads)"))
            }),
        };
        let show = move |chosen: &Chosen<T>| match chosen {
            Chosen::BuiltIn(it) => show(it),
            Chosen::Plugin(it) => it.name.as_str().into(),
        };
        Codec { accepts, choices, parse: Box::new(parse), show: Box::new(show) }
    }
}
