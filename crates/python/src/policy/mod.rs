//! Policies written in Python, behind the engine's own traits.

mod allocation;
mod instance;
mod placement;
mod registry;
mod victim;

pub use allocation::Drive;
pub use registry::register_policy;
pub use victim::Blocks;
