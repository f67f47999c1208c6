//! Which plane a write goes to.

mod classes;
mod confinement;
mod cursors;
mod round_robin;
mod settings;
mod strategy;
mod striping;

pub use classes::Classes;
pub use confinement::{Chips, Claim, Confinement};
pub use cursors::Cursors;
pub use round_robin::RoundRobin;
pub use settings::{AllocationSettings, BlockChoice};
pub use strategy::{Level, Priority, Strategy};
pub use striping::{Striping, Units};
