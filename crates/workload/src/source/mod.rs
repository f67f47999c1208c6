//! The bytes of a trace: a file or a pipe, with compression and a tar wrapper taken off.

mod archive;
mod bytes;
mod encoding;
mod layers;
mod pipe;

pub use archive::TraceTest;
pub use bytes::{Bytes, fill, read_diagnostic, read_error, refusal};
pub use layers::Source;
