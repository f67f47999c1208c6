//! A run of a workload that has tenants: its phases, and each tenant's run alone.

mod alone;
mod caveats;
mod phases;
mod rounds;
mod run;

pub(crate) use rounds::TenantRounds;
pub(crate) use run::run_tenants;
