//! The port with a clock. It decides which waiting work starts, and turns it into flash commands.
//!
//! Work queues by its physical target, so what is blocked holds up nothing else. Only channels
//! whose state changed are looked at, and a wake-up is posted only when something waits for it.
//!
//! Invariants, asserted where they could break, and as a whole by `Executor::audit`:
//!
//! - Time never runs backwards, and never passes an event that is pending.
//! - `Executor::issue` alone hands a command to the array, and so alone counts and shows one.
//! - An operation is in one list at a time: a queue, or the command of its die.
//! - A die is `busy` from the start of its command until its last operation ends, and only a die
//!   that is not takes a command. The exception is the read of a free group, on a die that is only
//!   reading or is suspended.
//! - A die stays suspended only while a host read runs or waits there.
//! - A channel that has work which could start is `dirty`, or has a wake-up pending. So when no
//!   event is pending, no work is left.

mod allocated;
mod audit;
mod clock;
mod dispatch;
mod gc_steps;
mod group_reads;
mod launch;
mod one_shot;
mod reads;
mod records;
mod row_index;
mod state;
mod submit;
mod suspension;
mod write_pass;
mod write_queues;

pub use clock::{Due, Ended, Finishing};
pub use records::ExecutorCounters;
pub use state::Executor;
