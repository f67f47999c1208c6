//! What a run measures: raw counters, and the figures that users see.

mod array;
mod arrivals;
mod blocks;
mod by_op;
mod detail;
mod energy;
mod period;
mod profile;
mod reliability;
mod stepped_tenants;
mod summary;
mod tenant_counters;
mod tenants;
mod throughput;

pub use array::ArrayFigures;
pub use arrivals::Arrivals;
pub(crate) use arrivals::{LastArrival, Offer};
pub use blocks::BlockStatistics;
pub(crate) use blocks::{BlockSampler, Counts};
pub use detail::Detail;
pub(crate) use period::Period;
pub use profile::{Profile, Profiler};
pub use stepped_tenants::SteppedTenants;
pub use summary::{
    Ageing, Curves, EraseCounts, Figures, Flash, Lifetime, SteadyState, Summary, WearCurve,
};
pub(crate) use tenant_counters::TenantCounters;
pub use tenants::{TenantFigures, Tenants};
