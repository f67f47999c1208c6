//! Containers for the hot paths: nothing here allocates for each operation.

mod bits;
mod fifo;
mod lpn_map;
mod lpn_table;
mod slab;
mod small_table;
mod stretches;
mod table;
mod timers;
mod wide_table;

pub use bits::{Bits, low_bits, ones, ones_from, set_bit};
pub use fifo::Fifo;
pub use lpn_map::LpnMap;
pub use lpn_table::{LpnTable, Prefetch};
pub use slab::{List, Slab};
pub use small_table::{MAX_FAN_OUT, PerChannel, PerDie, PerPlane, SmallTable};
pub use stretches::Stretches;
pub use table::{Density, Table, touched_bytes};
pub use timers::Timers;
pub use wide_table::WideTable;
