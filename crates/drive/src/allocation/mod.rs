//! Which plane a write goes to.

mod classes;
mod cursors;
mod dealer;
mod map_size;
mod strategy;

pub(crate) use classes::Classes;
pub(crate) use cursors::Cursors;
pub(crate) use dealer::Dealer;
pub use map_size::{MapSize, bits_to_name, map_size};
pub use strategy::{Level, Priority, Strategy};
