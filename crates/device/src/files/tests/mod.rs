//! Expected values are worked out by hand from each simulator's source.

mod damage;
mod examples;
mod femu;
mod flashsim;
mod foreign;
mod mqsim;
mod simplessd;
mod ssdsim;

use crate::tests::{assert_says, worded};
use crate::{Device, Loaded};

fn load(text: &str) -> Result<Loaded, String> {
    Device::parse("config", text.as_bytes(), &[]).map_err(|error| error.to_string())
}

/// The text with something that is in it replaced.
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replace(old, new)
}

/// The file loads with these `key=value`, and with one warning that has these parts, or with none.
#[track_caller]
fn assert_reads(text: &str, settings: &str, warning: &[&str]) {
    let Loaded { device, warnings, .. } = load(text).unwrap();
    let shown = device.to_json();
    for (key, value) in settings.split_whitespace().filter_map(|it| it.split_once('=')) {
        let found = key.split('.').fold(&shown, |table, name| &table[name]);
        assert_eq!(found.to_string().replace('"', ""), value, "{key}");
    }
    let warnings = worded(&warnings);
    assert_eq!(warnings.len(), usize::from(!warning.is_empty()), "{warnings:?}");
    assert_says(&warnings.concat(), warning);
}

#[track_caller]
fn assert_notes(text: &str, parts: &[&str]) {
    assert_says(&worded(&load(text).unwrap().notes).join("\n"), parts);
}

#[track_caller]
fn assert_refused(text: &str, cases: &[(&str, &str, &[&str])]) {
    for (old, new, parts) in cases {
        assert_says(&load(&edited(text, old, new)).unwrap_err(), parts);
    }
}
