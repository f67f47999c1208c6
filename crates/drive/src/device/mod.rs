//! The description of a drive: its settings, the schema that declares them, and the files and
//! presets that they come from.

mod blank;
mod codec;
mod files;
mod key;
mod load;
mod presets;
mod reference;
mod schema;
mod settings;
mod show;
#[cfg(test)]
mod tests;

pub use key::Key;
pub use load::{DeviceError, Loaded};
pub use presets::{PRESETS, Preset};
pub use reference::reference_page;
pub use schema::keys;
pub use settings::*;
