//! The description of a drive.

mod settings;

pub use settings::*;
