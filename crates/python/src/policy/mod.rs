//! Policies written in Python, behind the engine's own traits.

mod allocation;
mod cache;
mod instance;
mod map;
mod placement;
mod registry;
mod scheduler;
mod victim;

pub use allocation::Drive;
pub use registry::register_policy;
pub use scheduler::Waiting;
pub use victim::Blocks;
