//! Containers for the hot paths: nothing here allocates for each operation.

mod bits;
mod page_set;
mod page_table;
mod slab;
mod table;

pub use bits::{Bits, low_bits, ones, ones_from, set_bit};
pub use page_set::PageSet;
pub use page_table::{Lead, PageTable};
pub use slab::{List, Slab};
pub use table::{Table, Touch, touched_bytes};
