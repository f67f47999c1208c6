//! The flash back end: it queues an FTL's transactions, and decides when each command starts.
//!
//! [`Flash`] is all that an FTL sees. Under it, each channel owns the state of its dies, and the
//! scheduler picks the waiting writes. In functional mode the same calls run without a clock.
//!
//! Invariants, which `--check` proves from the log of commands:
//!
//! - A channel carries one transfer at a time, and a die runs one program or erase at a time.
//! - An erase never passes a queued read of its block.
//! - A scheduler policy is offered only what keeps these rules, and the order of each block and LPN.
//! - A die stays suspended only while a host read runs or waits there.
//! - A channel with work that could start is dirty or has its timer set, so no work is left once
//!   no timer is.

mod agenda;
mod allocation;
mod channel;
mod channel_order;
mod chooser;
mod counters;
mod dispatch;
mod errors;
mod flash;
mod functional;
mod power;
mod probe;
mod reservation;
mod scheduler;
mod settings;
#[cfg(test)]
mod tests;
mod transaction;

pub use allocation::{DynamicAllocation, GcStep, Urgency};
pub use counters::{BusyTime, FlashCounters, MediaCounters, Mix};
pub use flash::Flash;
pub use flashlane_workload::NO_TENANT;
pub use power::Work;
pub use probe::{CommandKind, Issued, Part, Probe, Probes, Span, Wait};
pub use reservation::Reservations;
pub use settings::{FlashSetup, SchedulerKind, SchedulerSettings};
pub use transaction::{Cause, Data, Ended, HostRead, HostWrite, MapKey, Outcome, Tag, Transaction};
