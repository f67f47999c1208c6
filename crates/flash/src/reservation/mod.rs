//! The reservation scheduler: a second, faster way to run page mapping on the papers' flash.
//!
//! Without suspension, a command's end is known when it starts. So a command reserves its channel and
//! its chip up to that time, and needs no event for its end. A channel wakes only when something that
//! waits can start.
//!
//! It knows dies that work in batches, reads before writes, and GC that holds its chip. On such a
//! drive it starts the same commands at the same times as [`Flash`](crate::Flash)'s own channels, which
//! the soak checks. It uses that flash's clock, times, cursors and counters, and tells no probe.

mod clock;
mod dynamic;
mod gc;
mod lone;
mod reads;
mod state;
mod writes;

pub use state::Reservations;
