use serde_json::json;

use flashlane_base::Diagnostic;
use flashlane_base::keys::plain;

use super::*;

fn load(text: &str) -> Result<Loaded, Diagnostic> {
    Device::parse("drive.toml", text.as_bytes(), &[])
}

fn refusal(key: &str, value: &str) -> String {
    Device::preset("ssd-mlc", &[(key, value)]).unwrap_err().to_string()
}

fn warnings(overrides: &[(&str, &str)]) -> Vec<String> {
    worded(&Device::load("hu2013", overrides).unwrap().warnings)
}

pub(super) fn worded(diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.iter().map(Diagnostic::to_string).collect()
}

#[track_caller]
pub(super) fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

#[test]
fn presets_have_their_published_capacities_and_times() {
    let gigabytes = |name| Device::preset(name, &[]).unwrap().capacity_bytes() as f64 / 1e9;
    assert_eq!(gigabytes("ssd-mlc").round(), 480.0);
    assert_eq!(gigabytes("ssd-slc").round(), 700.0);
    let hu = Device::preset("hu2013", &[]).unwrap();
    assert_eq!((hu.media().transfer_ns, hu.media().command_ns), (52_800, 175));
    assert_eq!((hu.timing.read.mean_ns(), hu.timing.program.mean_ns()), (20_000, 200_000));
    assert_eq!(hu.host.link_bytes_per_s, None);
}

#[test]
fn a_shown_drive_loads_again_without_warnings() {
    let awkward = [
        ("timing.bus_rate", "33.333333MT/s"),
        ("timing.read", "[\"20.001us\", '1ms']"),
        ("geometry.pages_per_wordline", "2"),
        ("geometry.pages_per_block", "600"),
        ("timing.program", "1ms"),
        ("commands.read_groups", "1"),
        ("host.link_rate", "1.5GiB/s"),
        ("geometry.bad_blocks", "0.00001%"),
        ("geometry.planes_per_die", "1"),
        ("commands.multiplane_write", "off"),
        ("wear.erase_limit", "3000"),
    ];
    for preset in PRESETS {
        assert_eq!(Device::load(preset.name, &[]).unwrap().warnings, []);
        // The awkward geometry has too little spare flash for a client drive's whole SLC cache.
        let cache = preset.name.starts_with("client").then_some(("slc.size", "1.5GiB"));
        let awkward: Vec<_> = awkward.into_iter().chain(cache).collect();
        for overrides in [&awkward[..], &[]] {
            let device = Device::preset(preset.name, overrides).unwrap();
            let again = load(&device.to_toml()).unwrap();
            assert_eq!(format!("{:?}", again.device), format!("{device:?}"));
            assert_eq!(again.warnings, []);
        }
    }
}

#[test]
fn every_key_has_a_field_of_its_own_and_takes_each_named_value() {
    let start = Device::preset("hu2013", &[]).unwrap();
    for key in keys() {
        for value in key.values() {
            let mut device = start.clone();
            key.set(&mut device, &plain(value)).unwrap();
            assert_eq!(key.get(&device), *value, "{}", key.name);
            let mut others = keys().iter().filter(|other| other.name != key.name);
            assert!(others.all(|other| other.get(&device) == other.get(&start)), "{}", key.name);
        }
    }
    assert_eq!(find_key("allocation.strategy").unwrap().values().count(), 65);
    assert_eq!(find_key("allocation.priority").unwrap().values().count(), 24);
}

#[test]
fn registries_name_only_real_keys() {
    for name in flashlane_ftl::KINDS.iter().flat_map(|kind| kind.ignores) {
        assert!(keys().iter().any(|key| [key.name, key.split().0].contains(name)), "{name}");
    }
}

#[test]
fn a_shown_drive_has_the_values_in_force_and_loads_without_a_warning() {
    for (preset, spare, threshold, policy) in
        [("hu2013", "6%", 0.03, "lru"), ("vbp2014", "20%", 0.05, "block-lru")]
    {
        let shown = Device::preset(preset, &[("ftl.spare_factor", spare)]).unwrap().resolved();
        let loaded = load(&shown.to_toml()).unwrap();
        let json = loaded.device.to_json();
        assert_eq!(
            (&json["gc"]["threshold"], &json["buffer"]["policy"]),
            (&json!(threshold), &json!(policy))
        );
        assert_eq!(loaded.warnings, []);
    }
}

#[test]
fn a_file_builds_on_its_base_and_overrides_build_on_the_file() {
    let text = "base = 'hu2013'\n\"host.queue_depth\" = 0x10\n[geometry]\nchannels = 12\n\
                page_size = 4_096\n[allocation]\nstrategy = 's1'";
    let loaded = Device::parse("x", text.as_bytes(), &[("geometry.channels", "3")]).unwrap();
    let json = loaded.device.to_json();
    assert_eq!(json["geometry"]["channels"], json!(3));
    assert_eq!(json["geometry"]["page_size"], json!("4KiB"));
    assert_eq!(json["host"]["queue_depth"], json!(16));
    assert_eq!(json["allocation"]["strategy"], json!("WDPC"));
    assert_eq!(json["timing"]["erase"], json!("1.5ms"));
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let text = "base = \"hu2013\"  # µs\n[timing]\nread = \"25us\"\n";
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 5] = [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|latin1| latin1 as u8).collect(),
        text.replace('\n', "\r").into(),
    ];
    for bytes in saved {
        assert_eq!(Device::parse("x", &bytes, &[]).unwrap().device.timing.read.mean_ns(), 25_000);
    }
}

#[test]
fn errors_in_a_file_name_the_line_and_the_remedy() {
    let cases: [(&str, &[&str]); 8] = [
        ("[geometry]\nchanels = 4", &["line 3", "did you mean geometry.channels?"]),
        ("[timing]\nread = 75us", &["line 3", "read = \"75us\""]),
        ("[timing]\nread = 75", &["line 3", "timing.read", "needs a unit"]),
        ("[geometry]\nchannels = [4, 8]", &["line 3", "takes one"]),
        ("[gc]\nqueue_depth = 4", &["line 3", "did you mean host.queue_depth?"]),
        ("[gc]\nbase = 'hu2013'", &["line 3", "top of a device file"]),
        ("\"gc.choices\" = 2\n[gc]\nchoices = 3", &["line 4", "set twice"]),
        ("[gc]\nchoices = 2\nchoices = 3", &["line 4", "duplicate"]),
    ];
    for (text, parts) in cases {
        let error = load(&format!("base = 'ssd-mlc'\n{text}")).unwrap_err().to_string();
        assert_says(&error, &["drive.toml"]);
        assert_says(&error, parts);
    }
    assert_says(&load("base = 'ssd-mcl'").unwrap_err().to_string(), &["line 1", "ssd-mlc?"]);
    assert_says(&load("").unwrap_err().to_string(), &["geometry.channels", "timing.bus_rate"]);
    assert_says(&load(&"#".repeat((1 << 20) + 1)).unwrap_err().to_string(), &["1 MiB"]);
    assert_says(&load("\u{1B}[1m[gc]").unwrap_err().to_string(), &["colour codes"]);
    assert!(load(&format!("a = {}", "[".repeat(100_000))).is_err());
}

#[test]
fn values_out_of_range_are_refused() {
    assert_says(&refusal("geometry.channels", "0"), &["geometry.channels", "1 to 64"]);
    assert_says(&refusal("geometry.pages_per_block", "65536"), &["16384"]);
    assert_says(&refusal("geometry.page_size", "8KB"), &["8000 bytes", "4KiB"]);
    assert_says(&refusal("geometry.page_size", "4GiB"), &["512B to 1MiB"]);
    assert_says(&refusal("geometry.blocks_per_plane", "16777216"), &["2^38"]);
    let levels = ["channels", "chips_per_channel", "dies_per_chip"];
    let wide = levels.map(|level| format!("geometry.{level} = 64\n")).concat();
    let error =
        load(&format!("base = 'hu2013'\ngeometry.pages_per_block = 2\n{wide}")).unwrap_err();
    assert_says(&error.to_string(), &["524288 planes"]);
    assert_says(&refusal("timing.bus_width", "32"), &["8 or 16"]);
    assert_says(&refusal("timing.erase", "2s"), &["1ns to 1s"]);
    assert_says(&refusal("host.link_rate", "6Gb/s"), &["in bytes", "unlimited"]);
    assert_says(&refusal("ftl.spare_factor", "nan"), &["not a share"]);
    assert_says(&refusal("commands.interleave", "bach"), &["did you mean batch?"]);
    assert_says(&refusal("allocation.strategy", "CC"), &["C, W, D and P"]);
}

#[test]
fn a_key_without_effect_draws_a_warning() {
    let priority = ("allocation.priority", "PDWC");
    assert_says(&warnings(&[priority]).concat(), &["allocation.priority has no effect", "static"]);
    assert!(warnings(&[priority, ("allocation.strategy", "F")]).is_empty());
    assert!(warnings(&[("allocation.priority", "CDPW")]).is_empty());
    let one_plane = [("geometry.planes_per_die", "1"), ("commands.multiplane_read", "false")];
    assert_says(&warnings(&one_plane).concat(), &["multiplane_read has no effect"]);
    assert_says(&warnings(&[("buffer.size", "256")]).concat(), &["under a page"]);
    assert_says(&warnings(&[("gc.threshold", "20%")]).concat(), &["at or above"]);
    let tlc = Device::load("nvme-tlc", &[("gc.threshold", "11%"), ("initial.state", "full")]);
    assert_says(&worded(&tlc.unwrap().warnings).concat(), &["at or above", "parity"]);
}

#[test]
fn an_aged_drive_sets_aside_a_threshold_that_it_cannot_reach() {
    let in_force = |preset, settings: &[(&str, &str)]| {
        let overrides = [&[("initial.state", "aged"), ("ftl.spare_factor", "0.2")], settings];
        let loaded = Device::load(preset, &overrides.concat()).unwrap();
        (loaded.device.gc_threshold(), worded(&loaded.warnings).concat())
    };
    for given in ["0.3", "0.2", "0.1999"] {
        let (threshold, warning) = in_force("ssd-mlc", &[("gc.threshold", given)]);
        assert_eq!(threshold, 0.05);
        assert_says(&warning, &["gc.threshold", given, "in force is 0.05"]);
    }
    assert_eq!(in_force("ssd-mlc", &[("gc.threshold", "0.19")]), (0.19, String::new()));
    assert_eq!(in_force("ssd-mlc", &[("gc.threshold", "0.3"), ("initial.fill", "50%")]).0, 0.3);
    assert_eq!(in_force("ssd-mlc", &[("gc.threshold", "0.3"), ("initial.state", "full")]).0, 0.3);
    // Data and its parity fill 0.8 * 32 / 31 of the superblocks, which leaves 0.174.
    for given in ["0.3", "0.175"] {
        assert_eq!(in_force("nvme-tlc", &[("gc.threshold", given)]).0, in_force("nvme-tlc", &[]).0);
    }
    let without_parity = [("gc.threshold", "0.175"), ("ftl.superblock.parity", "false")];
    assert_eq!(in_force("nvme-tlc", &without_parity), (0.175, String::new()));
}
