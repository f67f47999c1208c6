//! `ftl.capacity`: the drive that was described, with another number of blocks a plane.
//!
//! The WAF follows the flash that GC can leave invalid data in, for each byte of capacity. Sizing
//! keeps that ratio, and adds the FTL's reserve on top. Rounding up to whole blocks leaves some
//! flash over, which `gc.threshold` keeps erased, so the capacity and the ratio are both exact.

use flashlane_base::units::{format_bytes, rough_bytes};
use flashlane_base::{Diagnostic, Setting};
use flashlane_ftl::{Capacity, Reserve, reserve};

use crate::array::ArraySettings;
use crate::device::Device;
use crate::effects::no_effect_because;
use crate::rules::check;
use crate::schema::find_key;

/// With data in fewer blocks a plane, a victim policy has too little choice to show what it does.
const LEAST_DATA_BLOCKS: u64 = 16;
/// How many blocks a plane are added, one by one, for an FTL that needs more than its reserve says.
const MOST_EXTRA_BLOCKS: u32 = 1024;
const MAP_CACHES: [&str; 2] = ["ftl.dftl.cache_size", "ftl.superblock.map_cache"];

/// The settings that sizing replaces, as they were given.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Described {
    blocks_per_plane: u32,
    spare_factor: f64,
    gc_threshold: Option<f64>,
    host_spare: f64,
}

impl Device {
    pub fn follows_workload(&self) -> bool {
        self.ftl.capacity == Capacity::Workload
    }

    /// The drive that a workload gets under `ftl.capacity = "workload"`, and otherwise this one.
    ///
    /// `reach_bytes` is how far its addresses go, or `None` if they follow the drive. A tiled
    /// workload gets room for a whole number of copies.
    pub fn sized_for(
        &self,
        reach_bytes: Option<u64>,
        is_tiled: bool,
    ) -> Result<Device, Diagnostic> {
        let mut device = self.as_described();
        if self.follows_workload() {
            // The addresses of a zoned drive include the gap that ends each zone.
            let needed = reach_bytes.map(|bytes| match self.zones() {
                Some(zones) => bytes.div_ceil(zones.size).saturating_mul(zones.capacity),
                None => bytes,
            });
            let data_drives = u64::from(self.array.data_drives());
            let least = self.least_faithful_bytes() * data_drives;
            let bytes = match needed {
                Some(bytes) if is_tiled => least.next_multiple_of(bytes.max(1)),
                _ => least.max(needed.unwrap_or(0)),
            };
            device.ftl.capacity = Capacity::Bytes(bytes.div_ceil(data_drives));
        }
        device.sized()
    }

    /// The drive before `ftl.capacity` was applied.
    pub(crate) fn as_described(&self) -> Device {
        let mut device = self.clone();
        if let Some(it) = device.described.take() {
            device.geometry.blocks_per_plane = it.blocks_per_plane;
            (device.ftl.spare_factor, device.gc.threshold) = (it.spare_factor, it.gc_threshold);
            device.host_layer_mut().spare = it.host_spare;
        }
        device
    }

    /// Applies `ftl.capacity`, if that is a size, to a drive that has passed its checks.
    pub(crate) fn sized(self) -> Result<Device, Diagnostic> {
        let Capacity::Bytes(bytes) = self.ftl.capacity else { return Ok(self) };
        let pages = bytes
            .div_ceil(self.logical_page_bytes().into())
            .next_multiple_of(self.zones().map_or(1, |it| it.capacity));
        if pages == self.member_pages() {
            return Ok(self);
        }
        if bytes < self.block_row_bytes() {
            let problem = format!(
                "ftl.capacity is under {}, which is one block on every plane",
                rough_bytes(self.block_row_bytes() as f64)
            );
            return Err(self.suggest_larger(Diagnostic::new("capacity-too-small", problem)));
        }
        let sized = match self.host_log() {
            Some(log) => log.with_user_pages(pages).and_then(|log| self.with_log(&log)),
            None => self.with_user_pages(pages),
        };
        sized.map_err(|refusal| {
            refusal.about(format!("with ftl.capacity at {}", rough_bytes(bytes as f64)))
        })
    }

    /// The drive with as many zones as its host layer's log has after sizing.
    fn with_log(&self, log: &Device) -> Result<Device, Diagnostic> {
        let mut drive = Device { array: ArraySettings::default(), ..self.clone() };
        drive.host_layer_mut().is_on = false;
        let zone_pages = log.geometry.pages() * u64::from(self.units_per_page());
        let mut device = Device { array: self.array, ..drive.with_user_pages(zone_pages)? };
        let layer = device.host_layer_mut();
        (layer.is_on, layer.spare) = (true, log.ftl.spare_factor);
        device.gc.threshold = log.gc.threshold;
        Ok(device)
    }

    /// Sets the spare factor that leaves the host so many logical pages.
    pub(crate) fn set_spare_for(&mut self, pages: u64) {
        let raw_pages = self.geometry.pages() as f64 * f64::from(self.units_per_page());
        // The capacity is rounded down from the spare factor, so aim at the middle of a page.
        self.ftl.spare_factor = (1.0 - (pages as f64 + 0.5) / raw_pages).max(0.0);
    }

    fn with_user_pages(&self, pages: u64) -> Result<Device, Diagnostic> {
        let Reserve { threshold, least_threshold, working, unused, headroom } =
            reserve(self.ftl_kind, &self.spec());
        let scale = pages as f64 / self.drive_pages() as f64;
        // A threshold that was more than the drive could keep free gives way to the data.
        let data_blocks = f64::from(self.geometry.blocks_per_plane) * (1.0 - self.ftl.spare_factor);
        let usable = scale * (self.good_blocks() - threshold - working + unused).max(data_blocks);
        let erased = headroom + least_threshold + scale * (threshold - least_threshold);
        let needed = usable + working + erased;

        let mut device = self.clone();
        device.described = Some(Described {
            blocks_per_plane: self.geometry.blocks_per_plane,
            spare_factor: self.ftl.spare_factor,
            gc_threshold: self.gc.threshold,
            host_spare: self.host_layer().spare,
        });
        let (key, first) = (find_key("geometry.blocks_per_plane")?, needed.ceil() as u64);
        let mut refused = 0;
        for blocks in first.. {
            key.set(&mut device, &blocks.to_string()).map_err(|it| it.about(key.name))?;
            if device.good_blocks() < needed {
                continue;
            }
            device.set_spare_for(pages);
            // A map on flash grows and shrinks with the capacity.
            let left =
                device.good_blocks() - usable - reserve(self.ftl_kind, &device.spec()).working;
            if left < erased - 1e-9 {
                continue;
            }
            if threshold > 0.0 {
                device.gc.threshold = Some(left / device.threshold_blocks());
            }
            match check(&device) {
                Ok(()) => break,
                Err(it) if it.code == "geometry-too-large" || refused == MOST_EXTRA_BLOCKS => {
                    return Err(it);
                }
                Err(_) => refused += 1,
            }
        }
        Ok(device)
    }

    /// The blocks of a plane that are not bad. The plane with the fewest limits a striped FTL.
    fn good_blocks(&self) -> f64 {
        let bad = self.geometry.bad_blocks() as f64 / f64::from(self.geometry.planes());
        let lost = if self.ftl_kind.striped.is_some() { bad.ceil() } else { bad };
        f64::from(self.geometry.blocks_per_plane) - lost
    }

    /// The blocks of a plane that `gc.threshold` is a share of.
    fn threshold_blocks(&self) -> f64 {
        match self.ftl_kind.striped {
            Some(_) => self.good_blocks(),
            None => self.geometry.blocks_per_plane.into(),
        }
    }

    fn drive_bytes(&self) -> u64 {
        self.member_pages() * u64::from(self.logical_page_bytes())
    }

    /// One block on every plane.
    fn block_row_bytes(&self) -> u64 {
        let geometry = &self.geometry;
        u64::from(geometry.planes())
            * u64::from(geometry.pages_per_block)
            * u64::from(geometry.page_bytes)
    }

    /// The least capacity at which the drive still behaves like a large one.
    fn least_faithful_bytes(&self) -> u64 {
        LEAST_DATA_BLOCKS * self.block_row_bytes()
    }

    fn suggest_larger(&self, diagnostic: Diagnostic) -> Diagnostic {
        let least = format_bytes(self.least_faithful_bytes());
        diagnostic.suggest("use {} or more", [Setting::to("ftl.capacity", least)])
    }

    /// The warning about a cache of the map that sizing has left at its size, unless `is_given` says
    /// that the user has just set that too.
    pub(crate) fn unscaled_map_cache(&self, is_given: impl Fn(&str) -> bool) -> Option<Diagnostic> {
        let scale = self.drive_bytes() as f64 / self.as_described().drive_bytes() as f64;
        if (scale - 1.0).abs() < 0.1 && !self.follows_workload() {
            return None;
        }
        let key = MAP_CACHES.iter().filter_map(|name| find_key(name).ok()).find(|key| {
            no_effect_because(key, self).is_none() && key.get(self) != "all" && !is_given(key.name)
        })?;
        let problem = format!(
            "{} does not change with ftl.capacity, so the cache holds another share of the map \
             than on the whole drive",
            key.name
        );
        let remedy = "For a workload that fills the drive, scale {} with the capacity";
        Some(
            Diagnostic::new("map-cache-unscaled", problem)
                .suggest(remedy, [Setting::named(key.name)]),
        )
    }

    /// The warning about a drive that sizing has left with very few blocks.
    pub(crate) fn too_few_blocks(&self) -> Option<Diagnostic> {
        let blocks = self.drive_bytes() as f64 / self.block_row_bytes() as f64;
        let is_shrunk = self.described?.blocks_per_plane > self.geometry.blocks_per_plane;
        (is_shrunk && self.drive_bytes() < self.least_faithful_bytes()).then(|| {
            let problem = format!(
                "ftl.capacity fills only {blocks:.1} blocks a plane, so GC has little to choose \
                 from, and its figures may differ from the whole drive's"
            );
            self.suggest_larger(Diagnostic::new("few-blocks", problem))
        })
    }
}
