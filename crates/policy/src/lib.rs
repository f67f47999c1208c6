//! The choices that researchers vary: such as which block GC takes, or which page leaves the cache.
//!
//! A policy sees a read-only view and returns a choice. It changes no state but its own.

pub mod allocation;
pub mod cache;
pub mod map;
pub mod placement;
pub mod plugin;
pub mod report;
pub mod scheduling;
pub mod settings;
pub mod victim;
