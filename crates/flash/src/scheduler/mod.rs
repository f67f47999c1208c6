//! The scheduler, which picks the waiting transactions that start next and changes nothing else.
//!
//! Under `read-first` with a static strategy, each transaction waits at its own plane, and the
//! channel picks. The queues here hold those that are not tied to one plane, or must keep one order.

mod class_queues;
mod pick;
mod policy;

pub use class_queues::ClassQueues;
pub use pick::Scheduler;
