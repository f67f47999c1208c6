//! The host's side of a run with tenants: a submission queue for each job, and each tenant's counts.
//!
//! A request costs the same however many jobs there are, but for one heap of the times at which
//! they next submit.

mod feed;
mod owners;
mod statistics;
mod submission;

pub use feed::Queues;
