//! Runs plans as flash commands, each as soon as all that it depends on has ended.
//!
//! - A job starts after the earlier writes and jobs of its logical block. It reads all its pages,
//!   then programs them, then erases.
//! - A merge's jobs also need one of `ftl.concurrent_merges` places, which go in order of planning.
//! - A block's programs are submitted in order, after its erase. The erase waits for the block's
//!   programs, its reads, and the copies out of it.
//! - A write to a log waits for the merge that made room for that log, and any write for the
//!   earlier ones of its page.
//!
//! Everything waits only for what was planned before it, so nothing can deadlock.

mod accept;
mod jobs;
mod operations;
mod records;
mod ring;
mod turns;

pub use operations::Sequencer;
