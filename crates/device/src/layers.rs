//! What the host sees of a device that has layers, such as an array, above its drives.
//!
//! The keys describe one drive. The capacity and the addresses here are those of the top layer.

use flashlane_ftl::ZoneLayout;

use crate::array::ArraySettings;
use crate::device::Device;

impl Device {
    /// The description of what lies below the top layer. `None` for a drive by itself.
    pub fn member(&self) -> Option<Device> {
        (self.array.drives > 1).then(|| Device { array: ArraySettings::default(), ..self.clone() })
    }

    /// The logical pages that the host can fill.
    pub fn user_pages(&self) -> u64 {
        self.member_pages() * u64::from(self.array.data_drives())
    }

    /// The logical pages that each member of an array offers.
    pub fn member_pages(&self) -> u64 {
        self.drive_pages()
    }

    /// The zones that the host sees.
    pub fn zones(&self) -> Option<ZoneLayout> {
        self.drive_zones()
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
