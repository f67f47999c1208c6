//! The write buffer, in front of any FTL.

mod counters;
mod order;
mod write_back;

pub use counters::{BufferCounters, BufferFigures};
pub use write_back::Buffer;
