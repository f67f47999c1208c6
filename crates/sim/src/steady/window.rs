//! How long a window of a replay is, and how finely it can measure.

use flashlane_device::Device;
use flashlane_ftl::Capacity;

/// A window on a drive of few superblocks is longer, so that the host fills so many of them.
const LEAST_SUPERBLOCKS: u64 = 32;
const MOST_DRIVE_WRITES: u64 = 2;

#[derive(Clone, Copy)]
pub struct Window {
    /// The host's writes, in logical pages.
    pub pages: u64,
    /// The share by which one superblock more or less changes a window's figures, on a drive that
    /// `ftl.capacity` has sized. No agreement can be closer, so it adds to each tolerance.
    pub grain: f64,
}

impl Window {
    pub fn of(device: &Device) -> Window {
        let half_drive = device.user_pages().div_ceil(2);
        if device.ftl.capacity == Capacity::Auto || device.ftl_kind.striped.is_none() {
            return Window { pages: half_drive, grain: 0.0 };
        }
        let block_pages = u64::from(device.geometry.pages_per_block * device.units_per_page());
        let row_pages = u64::from(device.geometry.planes()) * block_pages;
        let least_pages = LEAST_SUPERBLOCKS * row_pages;
        Window {
            pages: least_pages.clamp(half_drive, MOST_DRIVE_WRITES * device.user_pages()),
            grain: row_pages as f64 / least_pages.max(half_drive) as f64,
        }
    }
}
