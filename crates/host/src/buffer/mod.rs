//! The write buffer, in front of any FTL.

mod any;
mod counters;
mod eager;
mod order;
mod write_back;

pub use any::Buffer;
pub use counters::{BufferCounters, BufferFigures};
