//! Device files, in our format and in other simulators'. A reader turns text into assignments.

mod document;
mod entry;
mod femu;
mod femu_zoned;
mod flashsim;
mod foreign;
mod format;
mod mqsim;
mod peer;
mod shell;
mod simplessd;
mod ssdsim;
#[cfg(test)]
mod tests;
mod toml;

pub use document::{Assignment, Document, NO_EFFECT};
pub use format::{parse_file, read_file};
