//! What a run measures: raw counters, and the figures that users see.

mod detail;
mod period;
mod profile;
mod summary;

pub use detail::Detail;
pub(crate) use period::Period;
pub use profile::{Profile, Profiler};
pub use summary::{
    Ageing, Arrivals, Curves, EraseCounts, Figures, Flash, Lifetime, SteadyState, Summary,
};
