//! Which plane a write goes to.

mod allocator;
mod block_choice;
mod classes;
mod cursors;
mod partitioning;
mod round_robin;
mod sampled;
mod strategy;
mod striping;
mod turns;

pub use allocator::{AllocationPolicy, Allocator, Assignments, Load, Target};
pub use block_choice::BlockChoice;
pub use classes::Classes;
pub use cursors::Cursors;
pub use partitioning::{Chips, Claim, Partitioning};
pub use round_robin::RoundRobin;
pub use sampled::sampled_if_large;
pub use strategy::{Level, Priority, Strategy};
pub use striping::{Striping, Units};
pub use turns::Turns;
