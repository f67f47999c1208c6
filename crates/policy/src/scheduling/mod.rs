//! Scheduler policies, which choose what a die starts next.

mod fair;
mod policy;

pub use fair::Fair;
pub use policy::{Candidate, OldestFirst, SchedulerPolicy, Waiting};
