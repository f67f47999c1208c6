//! The reference page of device keys, `docs/keys.md`.

use std::fmt::Write;

use flashlane_base::keys::plain;

use crate::schema::{DeviceKey, keys};

const HEAD: &str = "\
# Device keys

<!-- Generated from the keys that crates/device/src/schema.rs gathers, by `make docs`. -->

Give a key in a [device file](drives.md) or as `--set table.key=value`. A key marked *required* has
no default, so a file without `base` must give it. A share is a fraction or a percentage: `0.07` or
`\"7%\"`.
";

/// The page, as Markdown.
pub fn reference_page() -> String {
    let mut page = String::from(HEAD);
    for table in keys().chunk_by(|a, b| a.split().0 == b.split().0) {
        let _ = writeln!(page, "\n## {}\n", table[0].split().0);
        page.push_str("| key | default | meaning | values |\n|---|---|---|---|\n");
        for key in table {
            let default = key.default.map_or("*required*".into(), |text| format!("`{text}`"));
            let name = key.split().1;
            let _ = writeln!(page, "| `{name}` | {default} | {} | {} |", key.help, values(key));
        }
    }
    page
}

fn values(key: &DeviceKey) -> String {
    let explained = key.choices.iter().filter(|choice| !choice.help.is_empty());
    let lines: Vec<_> =
        explained.map(|choice| format!("`{}`: {}", plain(&choice.value), choice.help)).collect();
    // The limits of a range show what kind of value it is.
    let range = key.accepts.split_once(" from ").map_or(&*key.accepts, |it| it.1);
    if lines.is_empty() { range.into() } else { lines.join("<br>") }
}
