//! fio job files, read as fio 3.33 runs them. Nothing in one is executed or opened, but for the files
//! that `include`, `dp_scheme` and `read_iolog` name.

mod arithmetic;
mod blocks;
mod course;
mod cursor;
mod file;
mod ini;
mod layout;
mod log;
mod names;
mod offsets;
mod options;
mod order;
mod outline;
mod pace;
mod placement;
mod plan;
mod pointers;
mod random_map;
mod remarks;
mod section;
mod sharing;
mod spec;
mod stream;
mod values;
mod verify;
mod vocabulary;
mod walk;
mod zoned;

pub use file::JobFile;
pub use outline::outline;
pub use plan::tenants;
