//! A whole drive, written out as TOML or JSON.

use std::fmt::Write;

use serde_json::{Map, Value};

use crate::device::Device;
use crate::effects::no_effect_because;
use crate::files::NO_EFFECT;
use crate::schema::keys;

impl Device {
    /// Every key, in nested tables.
    pub fn to_json(&self) -> Value {
        let mut root = Value::Object(Map::new());
        for key in keys() {
            *key.name.split('.').fold(&mut root, |table, name| &mut table[name]) = key.get(self);
        }
        for plugin in self.plugins() {
            root["policy"][&plugin.name] = Value::from_iter(plugin.parameters.clone());
        }
        root
    }

    /// A device file that loads to this drive.
    pub fn to_toml(&self) -> String {
        let flash_bytes = self.geometry.pages()
            * u64::from(self.array.drives)
            * u64::from(self.geometry.page_bytes);
        let (unit, unit_bytes) = if flash_bytes < 100_000_000 { ("MB", 1e6) } else { ("GB", 1e9) };
        let mut text = format!(
            "# {:.3} {unit} for the host, of {:.3} {unit} of flash.\n",
            self.capacity_bytes() as f64 / unit_bytes,
            flash_bytes as f64 / unit_bytes
        );
        if self.described.is_some() {
            let blocks = self.geometry.blocks_per_plane;
            let _ = writeln!(text, "# ftl.capacity makes it {blocks} blocks a plane.");
        }
        // As it was described, so that further settings are sized in the same way.
        let described = self.as_described();
        for table in keys().chunk_by(|a, b| a.split().0 == b.split().0) {
            let _ = writeln!(text, "\n[{}]", table[0].split().0);
            for key in table {
                // JSON and TOML spell our numbers, flags and plain strings alike.
                let line = format!("{} = {}", key.split().1, key.get(&described));
                let _ = match no_effect_because(key, self) {
                    Some(reason) => writeln!(text, "{line:<30} {NO_EFFECT}: {reason}"),
                    None => writeln!(text, "{line}"),
                };
            }
        }
        for plugin in self.plugins().filter(|it| !it.parameters.is_empty()) {
            let _ = writeln!(text, "\n[policy.{}]", plugin.name);
            for (name, value) in &plugin.parameters {
                let _ = writeln!(text, "{name} = {value}");
            }
        }
        text
    }
}
