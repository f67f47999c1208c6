//! Makes a trace of a file, a data frame or a list of requests.

mod cells;
mod detect;
mod file;
mod frame;
mod non_traces;
mod requests;

pub use cells::{Cell, Frame, FrameBatch};
pub use file::{Decoded, read_file};
pub use frame::read_frame;
pub use requests::read_requests;
