//! What every other crate builds on. Nothing here knows how a drive works.

pub mod decimal;
mod diagnostic;
mod error;
mod suggest;
pub mod units;

pub use diagnostic::{Diagnostic, Place, RemedyPart, Setting};
pub use error::{Error, Fault};
pub use suggest::nearest;
