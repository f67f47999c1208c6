//! The DRAM that a page map takes.

use flashlane_policy::allocation::{Level, Strategy};
use serde::Serialize;

use crate::spec::DriveSpec;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct MapSize {
    pub entry_bits: u32,
    pub bytes: u64,
}

/// The bits that tell `count` things apart.
pub fn bits_to_name(count: u64) -> u32 {
    count.next_power_of_two().ilog2()
}

/// An entry names a block, a page and each dynamic level, and takes whole bytes.
pub fn page_map_size(spec: &DriveSpec<'_>, strategy: &Strategy) -> MapSize {
    let geometry = &spec.geometry;
    let dynamic = Level::ALL.into_iter().filter(|&level| strategy.is_dynamic(level));
    let fields = [geometry.blocks_per_plane, geometry.pages_per_block];
    let fields = fields.into_iter().chain(dynamic.map(|level| level.size(geometry)));
    let entry_bits: u32 = fields.map(|count| bits_to_name(count.into())).sum();
    MapSize { entry_bits, bytes: spec.user_pages() * u64::from(entry_bits.div_ceil(8)) }
}
