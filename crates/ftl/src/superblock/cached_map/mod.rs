//! A map that does not fit in the controller: its pages lie on flash, and some of them are cached.
//!
//! `UnitMap` still knows every address. This module adds the waits and the transactions that a drive
//! would need to know them too. `lookups.rs` decides what an access waits for, and `write_backs.rs` which
//! pages are written. Only those two know how the map is organised, and `log.rs` just stores its pages.
//! A `MapPolicy` takes the place of both, in `by_policy.rs`, and hears of the true map from `updates.rs`.
//!
//! Invariants:
//!
//! - The accesses of one unit go on in order of arrival, but for reads among themselves.
//! - Only writes wait for write-backs, and write-backs wait for nothing but the map's own log.
//! - The log has superblocks of its own, so writing the map never starts GC.

mod accesses;
mod by_policy;
mod log;
mod lookups;
mod on_flash;
mod settings;
mod state;
mod updates;
mod write_backs;

pub use log::MAP_TAG;
pub use lookups::Access;
pub use on_flash::MapOnFlash;
pub use settings::{MapOptions, MapSizes, check_map_cache};
