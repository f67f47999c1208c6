//! What the host sees of a device that has layers, such as an array, above its drives.
//!
//! The keys describe one drive. The capacity and the addresses here are those of the top layer.

use flashlane_ftl::ZoneLayout;

use crate::array::ArraySettings;
use crate::device::Device;

impl Device {
    /// The description of what lies below the top layer. `None` for a drive by itself.
    pub fn member(&self) -> Option<Device> {
        match self.array.drives {
            1 => self.has_host_layer().then(|| self.without_host_layer()),
            _ => Some(Device { array: ArraySettings::default(), ..self.clone() }),
        }
    }

    /// The logical pages that the host can fill.
    pub fn user_pages(&self) -> u64 {
        self.member_pages() * u64::from(self.array.data_drives())
    }

    /// The logical pages that each member of an array offers.
    pub fn member_pages(&self) -> u64 {
        let zones = self.drive_zones().filter(|_| self.has_host_layer());
        zones.map_or_else(|| self.drive_pages(), |zones| self.host_layer().blocks(&zones))
    }

    /// The zones that the host sees.
    pub fn zones(&self) -> Option<ZoneLayout> {
        self.drive_zones().filter(|_| !self.has_host_layer())
    }

    /// The blocks of all drives.
    pub fn all_blocks(&self) -> u64 {
        self.geometry.blocks() * u64::from(self.array.drives)
    }

    /// The factory bad blocks of all drives.
    pub fn all_bad_blocks(&self) -> u64 {
        self.geometry.bad_blocks() * u64::from(self.array.drives)
    }
}
