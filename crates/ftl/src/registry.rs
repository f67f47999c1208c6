//! Every kind of FTL.

use flashlane_base::keys::{Key, within};

use crate::hybrid::LogOptions;
use crate::kind::FtlKind;
use crate::settings::FtlSettings;

pub const KINDS: &[&FtlKind] = &[
    &crate::page::KIND,
    &crate::dftl::KIND,
    &crate::hybrid::block::KIND,
    &crate::hybrid::bast::KIND,
    &crate::hybrid::fast::KIND,
    &crate::hybrid::kast::KIND,
    &crate::hybrid::vbp_fast::KIND,
    &crate::superblock::KIND,
    &crate::zoned::KIND,
];

/// The keys of all kinds, with those of the table `ftl` itself first.
pub fn ftl_keys() -> Vec<Key<FtlSettings>> {
    let of_kinds = KINDS.iter().flat_map(|kind| (kind.keys)());
    let own = LogOptions::keys().into_iter().chain(of_kinds).collect();
    let mut keys = FtlSettings::keys();
    keys.extend(within(|it: &mut FtlSettings| &mut it.options, own));
    keys
}

/// The erased blocks below which a plane's GC does not yield, under a kind that collects by plane.
pub fn plane_floor_blocks(kind: &FtlKind, spec: &crate::spec::DriveSpec<'_>) -> u32 {
    let keeps_map_on_flash = kind.name == crate::dftl::KIND.name;
    crate::page::floor_blocks(
        spec,
        if keeps_map_on_flash { crate::dftl::map_pages(spec) } else { 0 },
    )
}
