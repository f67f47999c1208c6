//! From a preset or a file, and overrides, to a checked drive.

use std::io::ErrorKind;

use flashlane_base::keys::{excerpt, list_items};
use flashlane_base::{Diagnostic, Place, Setting, nearest};

use crate::device::Device;
use crate::effects::no_effect_because;
use crate::files::{Assignment, Document, parse_file, read_file};
use crate::parameters::{parameter_default, parse_like};
use crate::presets::{PRESETS, Preset};
use crate::rules::{caveats, check};
use crate::schema::{DeviceKey, find_key, keys};

/// A drive, with what its user should hear about it.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub device: Device,
    /// Settings that are probably not what was meant.
    pub warnings: Vec<Diagnostic>,
    /// What was assumed or left out in reading another simulator's file.
    pub notes: Vec<Diagnostic>,
}

impl Device {
    /// The preset of this name, or else the file at this path, with `overrides` on top.
    pub fn load(source: &str, overrides: &[(&str, &str)]) -> Result<Loaded, Diagnostic> {
        if let Some(preset) = Preset::find(source) {
            return preset.device()?.with(overrides);
        }
        let bytes = read_file(source).map_err(|error| match error.kind() {
            ErrorKind::NotFound => unknown_preset("preset or device file", source),
            ErrorKind::IsADirectory => {
                Diagnostic::new("is-a-folder", format!("{source} is a folder"))
                    .remedy("name the device file in it")
            }
            kind => Diagnostic::new(
                "unreadable-file",
                format!("cannot read the device file {source}: {kind}"),
            )
            .remedy("check its path and permissions"),
        })?;
        Device::parse(source, &bytes, overrides)
    }

    /// A preset with `overrides` on top, without its warnings.
    pub fn preset(name: &str, overrides: &[(&str, &str)]) -> Result<Device, Diagnostic> {
        let preset = Preset::find(name).ok_or_else(|| unknown_preset("preset", name))?;
        Ok(preset.device()?.with(overrides)?.device)
    }

    /// The drive that the contents of a file describe. Messages call the file `name`.
    pub fn parse(
        name: &str,
        bytes: &[u8],
        overrides: &[(&str, &str)],
    ) -> Result<Loaded, Diagnostic> {
        let Document { mut settings, mut notes, mut warnings } =
            parse_file(name, bytes, overrides)?;
        let is_unanswered = |diagnostic: &Diagnostic| {
            !diagnostic.settings().any(|it| overrides.iter().any(|(key, _)| key.trim() == it.key))
        };
        notes.retain(is_unanswered);
        warnings.retain(is_unanswered);
        let base = settings.iter().position(|setting| setting.key == "base");
        let base = base.map(|index| settings.remove(index));
        settings.extend(overrides.iter().map(Assignment::from_override));
        let start = match &base {
            Some(Assignment { value, place, .. }) => Preset::find(value)
                .ok_or_else(|| unknown_preset("preset for base", value).at(place.clone()))?
                .device()?,
            None => defaults()?,
        };
        let device = start.apply(&settings)?;
        if base.is_none() {
            require_the_unguessable(name, &settings)?;
        }
        let device = check(&device).and_then(|()| device.sized());
        let device = device.map_err(|refusal| refusal.at(Place::file(name)))?;
        warnings.extend(device.warnings(&start, &settings));
        Ok(Loaded { device, warnings, notes })
    }

    /// This drive with some keys changed.
    pub fn with(&self, overrides: &[(&str, &str)]) -> Result<Loaded, Diagnostic> {
        let settings: Vec<_> = overrides.iter().map(Assignment::from_override).collect();
        let device = self.apply(&settings)?;
        check(&device)?;
        let device = device.sized()?;
        Ok(Loaded { warnings: device.warnings(self, &settings), device, notes: Vec::new() })
    }

    /// The drive that a workload with hints gets in place of this one, under `gc.placement = "auto"`.
    pub fn for_hints(&self) -> Result<Option<Device>, Diagnostic> {
        let places = no_effect_because(find_key("gc.placement")?, self).is_none();
        if !places || self.gc.placement_name() != "auto" {
            return Ok(None);
        }
        let hinted = self.with(&[("gc.placement", "hints")]).map_err(|refusal| {
            let settings =
                [Setting::named("ftl.superblock.handles"), Setting::to("gc.placement", "separate")];
            refusal
                .about("with a stream for each of the workload's hints")
                .suggest(". Or lower {}, or ignore the hints with {}", settings)
        })?;
        Ok(Some(hinted.device))
    }

    fn apply(&self, settings: &[Assignment]) -> Result<Device, Diagnostic> {
        let mut device = self.as_described();
        for setting in settings {
            if let Some(default) = parameter_default(&setting.key) {
                let parse = |it| {
                    parse_like(&it, &setting.value).map_err(|error| error.about(setting.subject()))
                };
                let value =
                    default.and_then(parse).map_err(|error| error.at(setting.place.clone()))?;
                device.parameters.insert(setting.key.clone(), value);
                continue;
            }
            let key = find_key(&setting.key).map_err(|error| error.at(setting.place.clone()))?;
            key.set(&mut device, &shortened(setting.value.trim(), key))
                .map_err(|error| error.about(setting.subject()).at(setting.place.clone()))?;
        }
        device.configure_plugins();
        Ok(device)
    }

    fn warnings(&self, start: &Device, settings: &[Assignment]) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for key in keys() {
            let Some(setting) = settings.iter().rfind(|s| s.key == key.name) else { continue };
            let deliberate = !setting.quiet && key.get(self) != key.get(start);
            if let Some(reason) = no_effect_because(key, self).filter(|_| deliberate) {
                let problem = format!("{} has no effect, because {reason}", setting.subject());
                warnings.push(Diagnostic::new("no-effect", problem).at(setting.place.clone()));
            }
        }
        for setting in settings {
            let is_in_use = |name| self.plugins().any(|it| it.name == name);
            if let ["policy", name, _] = setting.key.split('.').collect::<Vec<_>>()[..]
                && !is_in_use(name)
            {
                let problem =
                    format!("{} has no effect, because {name} is not in use", setting.key);
                warnings.push(Diagnostic::new("no-effect", problem).at(setting.place.clone()));
            }
        }
        warnings.extend(caveats(&self.as_described()));
        warnings.extend(self.too_few_blocks());
        warnings.extend(self.unscaled_map_cache(|key| settings.iter().any(|it| it.key == key)));
        warnings
    }
}

/// A value is cut short for the sake of messages; a list is long enough in its own right.
fn shortened(value: &str, key: &DeviceKey) -> String {
    match list_items(value).filter(|_| key.takes_list) {
        Some(items) => format!("[{}]", items.take(32).map(excerpt).collect::<Vec<_>>().join(", ")),
        None => excerpt(value),
    }
}

impl Assignment {
    fn from_override(&(key, value): &(&str, &str)) -> Assignment {
        // A value may be typed as a file would have it, in quotes.
        let value = value.trim().trim_matches(['"', '\'']).into();
        Assignment { key: key.trim().into(), value, place: None, peer_name: None, quiet: false }
    }
}

impl Preset {
    fn device(&self) -> Result<Device, Diagnostic> {
        Ok(Device::parse(self.name, self.toml.as_bytes(), &[])?.device)
    }
}

fn unknown_preset(what: &str, name: &str) -> Diagnostic {
    let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
    let remedy = match nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("the presets are {}", names.join(", ")),
    };
    Diagnostic::new("unknown-preset", format!("there is no {what} named \"{name}\"")).remedy(remedy)
}

fn require_the_unguessable(name: &str, settings: &[Assignment]) -> Result<(), Diagnostic> {
    let given =
        |key: &DeviceKey| key.default.is_some() || settings.iter().any(|s| s.key == key.name);
    let missing: Vec<_> = keys().iter().filter(|key| !given(key)).map(|key| key.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::new("missing-keys", format!("{name} does not give {}", missing.join(", ")))
        .remedy(
            "add what is missing, or start from a preset with the first line base = \"ssd-mlc\"",
        ))
}

/// A drive with every key that has a default set to it.
fn defaults() -> Result<Device, Diagnostic> {
    let defaults = keys().iter().filter_map(|key| Some((key.name, key.default?)));
    Device::blank()
        .apply(&defaults.map(|pair| Assignment::from_override(&pair)).collect::<Vec<_>>())
}
