//! The built-in drives. Each is a device file, embedded.

/// A built-in drive.
#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    pub(super) toml: &'static str,
}

pub const PRESETS: &[Preset] = &[
    Preset { name: "ssd-mlc", toml: include_str!("presets/ssd-mlc.toml") },
    Preset { name: "ssd-slc", toml: include_str!("presets/ssd-slc.toml") },
    Preset { name: "hu2013", toml: include_str!("presets/hu2013.toml") },
    Preset { name: "vbp2014", toml: include_str!("presets/vbp2014.toml") },
    Preset { name: "nvme-tlc", toml: include_str!("presets/nvme-tlc.toml") },
    Preset { name: "nvme-qlc", toml: include_str!("presets/nvme-qlc.toml") },
    Preset { name: "client-tlc", toml: include_str!("presets/client-tlc.toml") },
    Preset { name: "client-dramless", toml: include_str!("presets/client-dramless.toml") },
    Preset { name: "zns", toml: include_str!("presets/zns.toml") },
    Preset { name: "pm9a3", toml: include_str!("presets/pm9a3.toml") },
    Preset { name: "micron-7450-max", toml: include_str!("presets/micron-7450-max.toml") },
    Preset { name: "p5520", toml: include_str!("presets/p5520.toml") },
    Preset { name: "zn540", toml: include_str!("presets/zn540.toml") },
    Preset { name: "toy", toml: include_str!("presets/toy.toml") },
];

impl Preset {
    pub(super) fn find(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// The comment on the first line of its file.
    pub fn summary(&self) -> &'static str {
        self.toml.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
