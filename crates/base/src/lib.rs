//! What every other crate builds on. Nothing here knows how a drive works.

mod address;
pub mod decimal;
mod diagnostic;
mod error;
pub mod keys;
mod permutation;
pub mod random;
mod rare;
mod statistics;
pub mod store;
mod suggest;
pub mod text;
mod time;
pub mod units;
pub mod xml;

pub use address::{DieId, Lpn, Pba, PlaneId, Ppa, Ppn};
pub use diagnostic::{Diagnostic, Place, RemedyPart, Setting, printable};
pub use error::{Error, Fault, ensure};
pub use permutation::Permutation;
pub use rare::{paths_reached, reached};
pub use statistics::{ratio, spread, weighted_spread};
pub use suggest::{divisors, nearest};
pub use time::{MAX_TIME_NS, NEVER};
