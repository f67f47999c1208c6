//! The keys of the cached map, and the sizes that follow from them.

use flashlane_base::keys::{Key, Options, delay, key, named, size, within};
use flashlane_base::units::format_bytes;
use flashlane_base::{Diagnostic, Setting};
use flashlane_policy::plugin::{Chosen, Plugin};

use crate::map_size::MapSize;
use crate::settings::FtlSettings;
use crate::spec::DriveSpec;
use crate::superblock::sizes::{logical_units, shape_of};

const ENTRY_BYTES: u64 = 4;
/// The simulator's own memory for a page of the map, with its slots in the log.
const SIMULATOR_BYTES_PER_PAGE: u64 = 96;

#[derive(Debug, Clone, Default)]
pub struct MapOptions {
    /// The table, or a policy in its place.
    map: Chosen<()>,
    /// `None` is the whole map.
    cache_bytes: Option<u64>,
    hmb_bytes: u64,
    hmb_latency_ns: u64,
}

impl MapOptions {
    pub fn keys() -> Vec<Key<Options>> {
        let table = named(&[("table", (), "an entry for each unit")]);
        let keys = vec![
            key(
                "ftl.superblock.map",
                Chosen::codec("ftl.superblock.map", table),
                |it: &mut Self| &mut it.map,
            )
            .default("table")
            .help("How the map is organised."),
            key("ftl.superblock.map_cache", size(0..=1 << 40).or("all"), |it: &mut Self| {
                &mut it.cache_bytes
            })
            .default("all")
            .only_if(|it| it.map.plugin().is_none(), "ftl.superblock.map is a policy")
            .help("The controller's memory for the map, at 4 bytes a unit. The rest is on flash."),
            key("ftl.superblock.hmb", size(0..=1 << 40), |it: &mut Self| &mut it.hmb_bytes)
                .default("0B")
                .only_if(
                    |it| it.cached_bytes().is_some(),
                    "ftl.superblock.map_cache is \"all\", or not in use",
                )
                .help("The host memory buffer, which holds that much more of the map."),
            key("ftl.superblock.hmb_latency", delay(), |it: &mut Self| &mut it.hmb_latency_ns)
                .default("1us")
                .only_if(
                    |it| it.cached_bytes().is_some() && it.hmb_bytes > 0,
                    "there is no host memory buffer in use",
                )
                .help("The time of a lookup in the host memory buffer."),
        ];
        within(Options::get_mut, keys)
    }

    /// The size of the table's cache, if it has one.
    fn cached_bytes(&self) -> Option<u64> {
        self.map.built_in().and(self.cache_bytes)
    }
}

impl FtlSettings {
    /// The policy that `ftl.superblock.map` names.
    pub fn map_plugin(&self) -> Option<&Plugin> {
        self.options.get::<MapOptions>().map.plugin()
    }

    pub fn map_plugin_mut(&mut self) -> Option<&mut Plugin> {
        self.options.get_mut::<MapOptions>().map.plugin_mut()
    }
}

/// A page of the map is a page of the flash.
#[derive(Debug, Clone, Copy)]
pub struct MapSizes {
    pub pages: u64,
    pub entries_per_page: u64,
    pub controller_pages: u64,
    pub hmb_pages: u64,
    pub hmb_latency_ns: u64,
    /// The rows of superblocks that its log takes.
    pub rows: u32,
}

impl MapSizes {
    /// `None` if the controller holds the whole table.
    pub fn of(spec: &DriveSpec<'_>) -> Option<MapSizes> {
        let MapOptions { cache_bytes, hmb_bytes, hmb_latency_ns, .. } = *spec.ftl.options.get();
        let (shape, page_bytes) = (shape_of(spec), u64::from(spec.geometry.page_bytes));
        let map_bytes = logical_units(spec) * ENTRY_BYTES;
        let table_pages = map_bytes.div_ceil(page_bytes);
        let (pages, cache_bytes) = match spec.ftl.map_plugin() {
            // However small the drive, some pages must be on flash while a program unit fills.
            Some(_) => (table_pages.max((2 * shape.program_unit / shape.units_per_page).into()), 0),
            None => (table_pages, cache_bytes.filter(|&bytes| bytes < map_bytes)?),
        };
        let row_pages = u64::from(shape.groups) * shape.units / u64::from(shape.units_per_page);
        Some(MapSizes {
            pages,
            entries_per_page: page_bytes / ENTRY_BYTES,
            controller_pages: cache_bytes / page_bytes,
            hmb_pages: (hmb_bytes / page_bytes).min(pages),
            hmb_latency_ns,
            // Half as much again keeps cleaning cheap. One more row is being written, and one cleaned.
            rows: (pages + pages.div_ceil(2)).div_ceil(row_pages) as u32 + 2,
        })
    }

    /// The controller has its cache, and the address of each page.
    pub fn in_controller(self) -> MapSize {
        let entries = self.controller_pages * self.entries_per_page + self.pages;
        MapSize { entry_bits: 8 * ENTRY_BYTES as u32, bytes: entries * ENTRY_BYTES }
    }

    pub fn simulator_bytes(self) -> u64 {
        self.pages * SIMULATOR_BYTES_PER_PAGE
    }
}

pub fn check_map_cache(spec: &DriveSpec<'_>) -> Result<(), Diagnostic> {
    let options: &MapOptions = spec.ftl.options.get();
    let (cache_bytes, hmb_bytes) = (options.cached_bytes(), options.hmb_bytes);
    let page_bytes = u64::from(spec.geometry.page_bytes);
    let hmb_bytes = cache_bytes.and(Some(hmb_bytes)).filter(|&bytes| bytes > 0);
    for (key, bytes, otherwise) in
        [("ftl.superblock.map_cache", cache_bytes, "all"), ("ftl.superblock.hmb", hmb_bytes, "0B")]
    {
        if let Some(bytes) = bytes.filter(|&bytes| bytes < page_bytes) {
            let [size, page] = [bytes, page_bytes].map(format_bytes);
            let problem =
                format!("{key} = {size} cannot hold one page of the map, which is {page}");
            let settings = [Setting::to(key, page), Setting::to(key, otherwise)];
            return Err(Diagnostic::new("map-cache-too-small", problem)
                .suggest("use {} or more, or {}", settings));
        }
    }
    Ok(())
}
