//! The executor: it queues the work that an FTL submits, and decides when each command starts.
//!
//! An FTL sees only a [`FlashPort`]. The [`Executor`] is the port with a clock, and [`Untimed`] is
//! the one without. A [`Probe`] watches either of them.

mod events;
mod executor;
mod late_binding;
mod port;
mod probe;
mod settings;
mod untimed;
mod work;

pub use events::Lane;
pub use executor::{Due, Ended, Executor, ExecutorCounters, Finishing};
pub use late_binding::{GcStep, LateBinding, NoLateBinding, Urgency};
pub use port::{Answer, FlashPort};
pub use probe::{Issued, Part, Probe, Probes, Wait};
pub use settings::{ExecutorSetup, SchedulerPolicy, SchedulerSettings};
pub use untimed::Untimed;
pub use work::{Cause, Data, PageRead, PageWrite, Ticket, Work};
