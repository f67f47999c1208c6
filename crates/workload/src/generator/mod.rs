//! Generated workloads: `synthetic:KEY=VALUE,...` and the substitutes `like:PAPER/NAME`.

mod arrivals;
mod coverage;
mod description;
mod locality;
mod pattern;
mod random;
mod size;
mod spec;
mod stream;
mod substitute;
mod values;

pub use description::parse;
pub use random::Random;
pub use spec::Spec;
pub use stream::Stream;
pub use substitute::{Substitute, substitutes};
