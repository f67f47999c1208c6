//! The choices that researchers vary: which block GC takes, and which stream or plane data goes to.
//!
//! A policy sees a read-only view and returns a choice. It changes no state but its own.

pub mod allocation;
pub mod placement;
pub mod plugin;
pub mod report;
pub mod settings;
pub mod victim;
