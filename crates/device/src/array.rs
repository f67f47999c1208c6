//! The table `array`: several equal drives that the host sees as one.

use flashlane_base::keys::{Key, count, flag, key, numbers, size};
use flashlane_base::store::MAX_FAN_OUT;
use flashlane_base::units::format_bytes;
use flashlane_base::{Diagnostic, Setting};

use crate::device::Device;

/// `array.chunk = "auto"` is this, rounded up to whole logical pages.
const USUAL_CHUNK_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Copy)]
pub struct ArraySettings {
    pub drives: u32,
    /// The RAID level: 0, 1 or 5.
    pub level: u32,
    pub chunk_bytes: Option<u64>,
    pub avoids_gc: bool,
}

/// One drive by itself.
impl Default for ArraySettings {
    fn default() -> ArraySettings {
        ArraySettings { drives: 1, level: 0, chunk_bytes: None, avoids_gc: false }
    }
}

impl ArraySettings {
    pub fn keys() -> Vec<Key<Self>> {
        let chunk = size(512..=1 << 30).or("auto");
        vec![
            key("array.drives", count(1..=MAX_FAN_OUT), |it: &mut Self| &mut it.drives)
                .default("1")
                .help("Equal drives that the host sees as one. Other keys describe each."),
            key("array.level", numbers(&[0, 1, 5]), |it: &mut Self| &mut it.level)
                .default("0")
                .help("The RAID level: striping, mirroring or rotating parity."),
            key("array.chunk", chunk, |it: &mut Self| &mut it.chunk_bytes)
                .default("auto")
                .help("What a stripe has on each drive. `auto` is 64 KiB.")
                .only_if(|it| it.drives > 1 && it.level != 1, "no array has stripes"),
            key("array.avoid_gc", flag(), |it: &mut Self| &mut it.avoids_gc)
                .default("false")
                .help("The drives take turns at GC, and reads go round the one that collects.")
                .only_if(|it| it.level > 0, "array.level is 0, which has no redundancy"),
        ]
    }

    /// How many drives' capacity the host gets.
    pub fn data_drives(&self) -> u32 {
        match self.level {
            0 => self.drives,
            1 => 1,
            _ => self.drives.saturating_sub(1).max(1),
        }
    }
}

impl Device {
    pub fn chunk_bytes(&self) -> u64 {
        let usual = || USUAL_CHUNK_BYTES.next_multiple_of(self.logical_page_bytes().into());
        self.array.chunk_bytes.unwrap_or_else(usual)
    }

    /// Refuses an array that cannot be built from drives that work.
    pub(crate) fn check_array(&self) -> Result<(), Diagnostic> {
        let ArraySettings { drives, level, .. } = self.array;
        let least = match level {
            0 => 1,
            1 => 2,
            _ => 3,
        };
        if drives < least {
            let problem = format!(
                "array.level = {level} needs at least {least} drives, and array.drives is {drives}"
            );
            let settings = [Setting::to("array.drives", least), Setting::to("array.level", 0)];
            return Err(Diagnostic::new("too-few-drives", problem)
                .suggest("use {} or more, or {}", settings));
        }
        if drives == 1 {
            return Ok(());
        }
        if self.zones().is_some() {
            let problem = "an array writes anywhere, and a zoned drive only at its write pointers";
            return Err(Diagnostic::new("array-of-zones", problem).suggest(
                "use {}, or {}",
                [Setting::to("ftl.zoned.host_layer", true), Setting::to("array.drives", 1)],
            ));
        }
        let (chunk_bytes, page_bytes) = (self.chunk_bytes(), self.logical_page_bytes().into());
        if level != 1 && !chunk_bytes.is_multiple_of(page_bytes) {
            let [chunk, page, next] =
                [chunk_bytes, page_bytes, chunk_bytes.next_multiple_of(page_bytes)]
                    .map(format_bytes);
            let problem = format!("array.chunk = {chunk} is not whole logical pages of {page}");
            return Err(Diagnostic::new("uneven-chunk", problem)
                .suggest("use {}", [Setting::to("array.chunk", next)]));
        }
        Ok(())
    }
}
