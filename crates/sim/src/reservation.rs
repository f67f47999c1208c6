//! Which runs the flash's reservation scheduler takes. It gives the same results, in less time.

use flashlane_device::{Device, DeviceKey, keys};
use flashlane_host::Drive;
use flashlane_nand::Use;
use flashlane_workload::Workload;

use crate::simulation::Simulation;

/// The keys and tables whose values it can follow. Every other key must have its default, so a new
/// feature never reaches it by accident.
const FOLLOWED: [&str; 29] = [
    "geometry",
    "timing.read",
    "timing.program",
    "timing.erase",
    "timing.bus_rate",
    "timing.bus_width",
    "timing.command_cycles",
    "commands.multiplane_write",
    "commands.multiplane_read",
    "commands.multiplane_erase",
    "commands.multiplane_same_block",
    "commands.partial_read",
    "host.queue_depth",
    "host.fetch_size",
    "host.link_rate",
    "ftl.capacity",
    "ftl.spare_factor",
    "allocation",
    "gc.policy",
    "gc.threshold",
    "gc.choices",
    "gc.separate_block",
    "wear.static_threshold",
    "wear.rated_cycles",
    "policy",
    "initial",
    "array.drives",
    "array.level",
    "array.chunk",
];

pub fn is_followed(key: &DeviceKey) -> bool {
    FOLLOWED.iter().any(|name| key.is_within(name))
}

fn has_default(key: &DeviceKey, device: &Device) -> bool {
    let mut reset = device.clone();
    key.default.is_some_and(|text| key.set(&mut reset, text).is_ok())
        && key.get(&reset) == key.get(device)
}

/// Whether the reservation scheduler knows all that this drive does.
pub fn can_reserve(device: &Device) -> bool {
    let (geometry, media) = (&device.geometry, device.media());
    keys().iter().all(|key| is_followed(key) || has_default(key, device))
        && device.commands.multiplane_write != Use::Blind
        && device.allocation.strategy.plugin().is_none()
        && geometry.dies_per_chip * geometry.planes_per_die <= u64::BITS
        && media.command_ns > 0
        && !media.has_instant_transfers
}

impl Simulation {
    /// For a drive that will replay this workload and nothing else.
    pub(crate) fn choose_scheduler(&mut self, workload: &Workload) {
        let mut drives = self.drive.drives_mut();
        let is_watched = !drives[0].ftl_and_flash().1.probes().is_empty() || self.sampler.is_some();
        if !is_watched && workload.is_plain() && can_reserve(&self.device) {
            drives.into_iter().for_each(Drive::reserve);
        }
    }
}
