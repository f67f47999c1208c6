//! What a run measures: raw counters, and the figures that users see.

mod account;
mod arrivals;
mod by_op;
mod detail;
mod inside;
mod period;
mod profile;
mod summary;
mod tenants;

pub(crate) use account::Account;
pub use arrivals::Arrivals;
pub(crate) use arrivals::{LastArrival, Offer};
pub use detail::Detail;
pub use inside::Inside;
pub(crate) use inside::{Counts, Stocktaker};
pub(crate) use period::Period;
pub use profile::{Profile, Profiler};
pub use summary::{
    Ageing, Curves, EraseCounts, Figures, Flash, Lifetime, SteadyState, Summary, WearCurve,
};
pub use tenants::{TenantFigures, Tenants};
