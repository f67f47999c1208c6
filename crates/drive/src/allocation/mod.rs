//! Which plane a write goes to.

mod strategy;

pub use strategy::{Level, Priority, Strategy};
