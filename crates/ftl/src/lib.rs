//! Flash translation layers, which turn logical pages into flash transactions.
//!
//! A kind of FTL is one folder or file that implements [`Ftl`], and one line in [`KINDS`].

mod aged;
mod capacity;
mod dftl;
mod ftl;
mod gc_mode;
mod hybrid;
mod kind;
mod map_cache;
mod map_size;
mod page;
mod registry;
mod settings;
mod spec;
mod stripes;
mod superblock;
#[cfg(test)]
mod test_rig;
mod trial;
mod zoned;

pub use capacity::{Capacity, Reserve, reserve};
pub use dftl::map_pages;
pub use ftl::{
    BlockUse, DataPath, Ftl, FtlCounters, Inspection, Merges, Preconditioning, Statistics,
    StreamUse, ZoneCommands,
};
pub use gc_mode::GcMode;
pub use kind::{FtlKind, Setup, Striped, ZoneLayout};
pub use map_size::{MapSize, page_map_size};
pub use registry::{KINDS, ftl_keys, plane_floor_blocks};
pub use settings::{FtlSettings, GcSettings, WearSettings};
pub use spec::DriveSpec;
pub use superblock::{SlcSettings, Work, WorkId, ZoneLog};
pub use trial::LEAST_TRIED_PAGES;
pub use zoned::{HostLayerOptions, LogShape, MOVED_HINT};
