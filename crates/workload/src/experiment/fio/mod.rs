//! fio job files, read as fio's HOWTO describes them. Nothing in one is executed or opened, but for
//! the files that `include` and `dp_scheme` name.

mod arithmetic;
mod blocks;
mod cursor;
mod file;
mod ini;
mod offsets;
mod options;
mod pace;
mod placement;
mod plan;
mod spec;
mod stream;
mod values;
mod vocabulary;
mod zones;

pub use file::JobFile;
pub use plan::tenants;
