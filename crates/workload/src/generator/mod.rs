//! Generated workloads: `synthetic:KEY=VALUE,...` and the stand-ins `like:PAPER/NAME`.

mod arrivals;
mod coverage;
mod description;
mod locality;
mod pattern;
mod random;
mod size;
mod spec;
mod stand_in;
mod stream;
mod values;

pub use description::parse;
pub use random::Random;
pub use spec::Spec;
pub use stand_in::{StandIn, stand_ins};
pub use stream::Stream;
