//! A whole drive, written out as TOML or JSON.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::{Device, keys};
use crate::ftl;

/// Starts the comment on a key that has no effect. A line that says so draws no warning.
pub(super) const NO_EFFECT: &str = "# no effect";

impl Device {
    /// The same drive, with the value in force in place of each `auto`.
    pub fn resolved(&self) -> Device {
        let mut device = self.clone();
        device.gc.threshold = Some(self.gc_threshold());
        device.buffer.policy = Some(self.buffer_policy());
        device.ftl.vbp_fast.channels = Some(ftl::hybrid::group_channels(self));
        device
    }

    /// Every key, in nested tables.
    pub fn to_json(&self) -> Value {
        let mut root = Value::Object(Map::new());
        for key in keys() {
            *key.name.split('.').fold(&mut root, |table, name| &mut table[name]) = key.get(self);
        }
        root
    }

    /// A device file that loads to this drive.
    pub fn to_toml(&self) -> String {
        let gigabytes = |pages: u64| pages as f64 * f64::from(self.geometry.page_bytes) / 1e9;
        let mut text = format!(
            "# {:.3} GB for the host, of {:.3} GB of flash.\n",
            gigabytes(self.user_pages()),
            gigabytes(self.geometry.pages())
        );
        for table in keys().chunk_by(|a, b| a.split().0 == b.split().0) {
            let _ = writeln!(text, "\n[{}]", table[0].split().0);
            for key in table {
                // JSON and TOML spell our numbers, flags and plain strings alike.
                let line = format!("{} = {}", key.split().1, key.get(self));
                let _ = match key.idle_because(self) {
                    Some(reason) => writeln!(text, "{line:<30} {NO_EFFECT}: {reason}"),
                    None => writeln!(text, "{line}"),
                };
            }
        }
        text
    }
}
