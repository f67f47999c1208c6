//! Real traces as published, against the statistics that come with them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use flashlane_workload::Workload;

use crate::{open_path, said, stats};

/// The two samples whose units nothing in the file gives away, and the flag that must be suggested.
const UNGUESSABLE: [(&str, &str, &str); 2] = [
    ("disksim-ascii/fin1.trace.xz", "size_unit=4KiB", "--size-unit"),
    ("ssdsim-ascii/DTRS1K.trace.xz", "time_unit=us", "--time-unit"),
];

fn folder() -> PathBuf {
    Path::new(&std::env::var_os("FLASHLANE_TEST_DATA").expect("set FLASHLANE_TEST_DATA"))
        .join("traces")
}

/// Checks each statistic to the digits that the manifest prints.
fn assert_matches(workload: &Workload, row: &HashMap<&str, &str>) {
    let stats = stats(workload);
    let print =
        |value: Option<f64>, decimals| value.map_or("-".into(), |v| format!("{v:.decimals$}"));
    // The manifest ends Tencent's trace at the start of its last second.
    let is_spread = workload.format() == "tencent";
    let last_tick_s = if is_spread { 1.0 / (stats.requests - 1) as f64 } else { 0.0 };
    for (column, measured) in [
        ("requests", stats.requests.to_string()),
        ("read_share", print(stats.read_share.map(|share| share * 100.0), 1) + "%"),
        ("mean_read_KiB", print(stats.mean_read_bytes.map(|bytes| bytes / 1024.0), 1)),
        ("mean_write_KiB", print(stats.mean_write_bytes.map(|bytes| bytes / 1024.0), 1)),
        ("mean_interarrival_ms", print(stats.mean_gap_s.map(|gap| (gap - last_tick_s) * 1e3), 3)),
        ("highest_byte", stats.highest_byte.to_string()),
        ("devices", stats.disks.to_string()),
    ] {
        assert_eq!(measured, row[column], "{column} of {}", row["file"]);
    }
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn every_sample_gives_its_statistics() {
    let folder = folder();
    let manifest = std::fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
    let (header, lines) = manifest.split_once('\n').unwrap();
    assert!(lines.lines().count() > 20);
    for line in lines.lines() {
        let row: HashMap<_, _> = header.split('\t').zip(line.split('\t')).collect();
        let mut path = folder.join(row["file"]);
        // The manifest describes each CPU's file by itself.
        let alone = tempfile::NamedTempFile::new().unwrap();
        if row["file"].starts_with("blktrace-bin") {
            std::fs::write(&alone, std::fs::read(&path).unwrap()).unwrap();
            path = alone.path().into();
        }
        let unguessable = UNGUESSABLE.iter().find(|sample| sample.0 == row["file"]);
        // The manifest gives each disk its own addresses.
        let settings = format!("disks=overlay {}", unguessable.map_or("", |sample| sample.1));
        let workload = open_path(&path, &settings).unwrap();
        assert_matches(&workload, &row);

        let warnings = said(workload.warnings());
        let warns = |code| workload.warnings().iter().any(|warning| warning.code == code);
        let has_quirk = |quirk| row["quirks"].contains(quirk);
        assert_eq!(warns("out-of-order"), has_quirk("backwards"), "{warnings}");
        assert_eq!(warns("clock-jump"), has_quirk("corrupt timestamp"), "{warnings}");
        assert_eq!(warns("lost-digits"), has_quirk("E+11"), "{warnings}");
        assert!(!warnings.contains("implausible") && !warnings.contains("cut off"), "{warnings}");
    }
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn a_wrong_guess_is_refused() {
    let folder = folder();
    for (file, _, flag) in UNGUESSABLE {
        let error = open_path(&folder.join(file), "").unwrap_err().to_string();
        assert!(error.contains("implausible") && error.contains(flag), "{file}: {error}");
    }
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn the_files_of_two_cpus_are_merged_whichever_is_named() {
    let folder = folder();
    let [first, second, stem] = ["sda.blktrace.0", "sda.blktrace.1", "sda"]
        .map(|name| open_path(&folder.join("blktrace-bin").join(name), "").unwrap());
    assert_eq!((stats(&first).writes, stats(&first).highest_byte), (109, 40_183_369_728));
    assert_eq!(first.warnings(), []);
    assert_eq!(
        [second.fingerprint(), stem.fingerprint()],
        [first.fingerprint(), first.fingerprint()]
    );
}
