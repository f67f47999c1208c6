//! Which plane a write goes to.

mod classes;
mod cursors;
mod round_robin;
mod settings;
mod strategy;

pub use classes::Classes;
pub use cursors::Cursors;
pub use round_robin::RoundRobin;
pub use settings::{AllocationSettings, BlockChoice};
pub use strategy::{Level, Priority, Strategy};
