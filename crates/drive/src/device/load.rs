//! From a preset or a file, and overrides, to a checked drive.

use std::io::ErrorKind;

use flashlane_base::nearest;
use flashlane_nand::Geometry;

use super::blank::blank;
use super::codec::excerpt;
use super::files::{self, Document, Setting};
use super::{Device, Key, PRESETS, Preset, keys};

/// Far more than any real drive has. Setting up a run takes time for each.
const MAX_PLANES: u32 = 1 << 16;

/// Why a drive was refused: the place, the key and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DeviceError(pub(super) String);

/// A drive, with what its user should hear about it.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub device: Device,
    /// Settings that are probably not what was meant.
    pub warnings: Vec<String>,
    /// What was assumed or left out in reading another simulator's file.
    pub notes: Vec<String>,
}

impl Device {
    /// The preset of this name, or else the file at this path, with `overrides` on top.
    pub fn load(source: &str, overrides: &[(&str, &str)]) -> Result<Loaded, DeviceError> {
        if let Some(preset) = Preset::find(source) {
            return preset.device()?.with(overrides);
        }
        let bytes = files::read(source).map_err(|error| match error.kind() {
            ErrorKind::NotFound => unknown_preset("", "preset or device file", source),
            ErrorKind::IsADirectory => {
                DeviceError(format!("{source} is a folder; name the device file in it"))
            }
            kind => DeviceError(format!("cannot read the device file {source}: {kind}")),
        })?;
        Device::parse(source, &bytes, overrides)
    }

    /// A preset with `overrides` on top, without its warnings.
    pub fn preset(name: &str, overrides: &[(&str, &str)]) -> Result<Device, DeviceError> {
        let preset = Preset::find(name).ok_or_else(|| unknown_preset("", "preset", name))?;
        Ok(preset.device()?.with(overrides)?.device)
    }

    /// The drive that the contents of a file describe. Messages call the file `name`.
    pub fn parse(
        name: &str,
        bytes: &[u8],
        overrides: &[(&str, &str)],
    ) -> Result<Loaded, DeviceError> {
        let Document { mut settings, notes } = files::parse(name, bytes)?;
        let base = settings.iter().position(|setting| setting.key == "base");
        let base = base.map(|index| settings.remove(index));
        settings.extend(overrides.iter().map(Setting::from_override));
        let start = match &base {
            Some(Setting { value, place, .. }) => Preset::find(value)
                .ok_or_else(|| unknown_preset(place, "preset for base", value))?
                .device()?,
            None => defaults()?,
        };
        let device = start.apply(&settings)?;
        if base.is_none() {
            require_the_unguessable(name, &settings)?;
        }
        device.check().map_err(|problem| DeviceError(format!("{name}: {problem}")))?;
        Ok(Loaded { warnings: device.warnings(&start, &settings), device, notes })
    }

    /// This drive with some keys changed.
    pub fn with(&self, overrides: &[(&str, &str)]) -> Result<Loaded, DeviceError> {
        let settings: Vec<_> = overrides.iter().map(Setting::from_override).collect();
        let device = self.apply(&settings)?;
        device.check().map_err(DeviceError)?;
        Ok(Loaded { warnings: device.warnings(self, &settings), device, notes: Vec::new() })
    }

    fn apply(&self, settings: &[Setting]) -> Result<Device, DeviceError> {
        let mut device = self.clone();
        for Setting { key, value, place, .. } in settings {
            let found = Key::find(key).map_err(|error| DeviceError(format!("{place}{error}")))?;
            found
                .set(&mut device, &excerpt(value.trim()))
                .map_err(|problem| DeviceError(format!("{place}{key}: {problem}")))?;
        }
        Ok(device)
    }

    /// The rules that span several keys.
    fn check(&self) -> Result<(), String> {
        let pages = u128::from(self.geometry.blocks()) * u128::from(self.geometry.pages_per_block);
        if pages > u128::from(Geometry::MAX_PAGES) {
            return Err(format!(
                "the geometry has {pages} pages, and the limit is 2^32; lower \
                 geometry.blocks_per_plane, or raise geometry.page_size to keep the capacity"
            ));
        }
        if self.geometry.planes() > MAX_PLANES {
            return Err(format!(
                "the geometry has {} planes, and the limit is {MAX_PLANES}; lower \
                 geometry.channels, chips_per_channel, dies_per_chip or planes_per_die",
                self.geometry.planes()
            ));
        }
        if self.user_pages() == 0 {
            return Err(format!(
                "ftl.spare_factor = {} leaves the host none of the {pages} pages; lower it",
                self.ftl.spare_factor
            ));
        }
        (self.ftl.kind.check)(self)
    }

    fn warnings(&self, start: &Device, settings: &[Setting]) -> Vec<String> {
        let mut warnings = Vec::new();
        for key in keys() {
            let Some(setting) = settings.iter().rfind(|s| s.key == key.name) else { continue };
            let deliberate = !setting.quiet && key.get(self) != key.get(start);
            if let Some(reason) = key.idle_because(self).filter(|_| deliberate) {
                let Setting { place, key, .. } = setting;
                warnings.push(format!("{place}{key} has no effect, because {reason}"));
            }
        }
        let (threshold, spare) = (self.gc_threshold(), self.ftl.spare_factor);
        let collects = Key::find("gc.threshold").is_ok_and(|key| key.idle_because(self).is_none());
        if collects && threshold >= spare {
            warnings.push(format!(
                "gc.threshold ({threshold}) is at or above ftl.spare_factor ({spare}), so a full \
                 drive will collect without a pause; lower it, or set it to \"auto\""
            ));
        }
        warnings
    }
}

impl Key {
    /// The key of this name, or an error that suggests the nearest.
    pub fn find(name: &str) -> Result<&'static Key, DeviceError> {
        keys().iter().find(|key| key.name == name).ok_or_else(|| {
            DeviceError(format!("unknown key {}; {}", excerpt(name), remedy_for_key(name)))
        })
    }
}

fn remedy_for_key(name: &str) -> String {
    let (table, leaf) = name.rsplit_once('.').unwrap_or((name, name));
    let names = |keep: &dyn Fn(&Key) -> bool| -> Vec<&str> {
        keys().iter().filter(|key| keep(key)).map(|key| key.name).collect()
    };
    let near_leaf = nearest(leaf, keys().iter().map(|key| key.split().1));
    let same_leaf = names(&|key| key.split().1 == leaf);
    let near_name = nearest(name, keys().iter().map(|key| key.name));
    let same_table = names(&|key| key.split().0 == table);
    if leaf == "base" {
        "base belongs at the top of a device file, above the first [table]".into()
    } else if let ([only], _) | (_, Some(only)) = (&same_leaf[..], &near_name) {
        format!("did you mean {only}?")
    } else if !same_table.is_empty() {
        format!("the keys of that table are {}", same_table.join(", "))
    } else if let Some(near_leaf) = near_leaf {
        format!("did you mean {}?", names(&|key| key.split().1 == near_leaf).join(" or "))
    } else {
        "`flashlane device show ssd-mlc` prints every key".into()
    }
}

impl Setting {
    fn from_override(&(key, value): &(&str, &str)) -> Setting {
        // A value may be typed as a file would have it, in quotes.
        let value = value.trim().trim_matches(['"', '\'']).into();
        Setting { key: key.trim().into(), value, place: String::new(), quiet: false }
    }
}

impl Preset {
    fn device(&self) -> Result<Device, DeviceError> {
        Ok(Device::parse(self.name, self.toml.as_bytes(), &[])?.device)
    }
}

fn unknown_preset(place: &str, what: &str, name: &str) -> DeviceError {
    let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
    let remedy = match nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("the presets are {}", names.join(", ")),
    };
    DeviceError(format!("{place}there is no {what} named \"{name}\"; {remedy}"))
}

fn require_the_unguessable(name: &str, settings: &[Setting]) -> Result<(), DeviceError> {
    let given = |key: &Key| key.default.is_some() || settings.iter().any(|s| s.key == key.name);
    let missing: Vec<_> = keys().iter().filter(|key| !given(key)).map(|key| key.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(DeviceError(format!(
        "{name} does not give {}; add what is missing, or start from a preset with the first line \
         base = \"ssd-mlc\"",
        missing.join(", ")
    )))
}

/// A drive with every key that has a default set to it.
fn defaults() -> Result<Device, DeviceError> {
    let defaults = keys().iter().filter_map(|key| Some((key.name, key.default?)));
    blank().apply(&defaults.map(|pair| Setting::from_override(&pair)).collect::<Vec<_>>())
}
