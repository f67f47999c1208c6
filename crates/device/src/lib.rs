//! The description of a drive: the schema that gathers every component's keys, and the files and
//! presets that a drive is loaded from.

mod array;
mod caches;
mod device;
mod effects;
mod files;
mod host_layer;
mod initial;
mod layers;
mod load;
mod parameters;
mod presets;
mod reference;
mod rules;
mod schema;
mod show;
mod sizing;
#[cfg(test)]
mod tests;

pub use array::ArraySettings;
pub use caches::PoolSizes;
pub use device::Device;
pub use initial::{AgeingMethod, InitialSettings, InitialState};
pub use load::Loaded;
pub use parameters::parameter_default;
pub use presets::{PRESETS, Preset};
pub use reference::reference_page;
pub use schema::{DeviceKey, find_key, keys};
