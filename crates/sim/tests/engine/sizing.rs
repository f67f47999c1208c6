//! `ftl.capacity` gives another capacity, and the same drive.

use flashlane_device::Device;
use flashlane_ftl::KINDS;
use flashlane_sim::{Mode, RunOptions, sized_for};

use crate::support::*;

fn unchecked(device: &Device, workload: &str, mode: Mode) -> flashlane_sim::metrics::Figures {
    outcome(device, &open(workload), &RunOptions { mode, ..RunOptions::default() }).summary.figures
}

#[test]
fn a_tenth_of_a_drive_keeps_its_waf_and_its_read_tail() {
    let modern = "synthetic:requests=100000,reads=70%,size=4KiB,gap=10us";
    let classic = "synthetic:requests=60000,reads=30%,size=8KiB,gap=3ms";
    for (preset, settings, workload) in [
        ("nvme-tlc", "", modern),
        ("nvme-tlc", "gc.placement=sepbit gc.policy=cost-benefit", modern),
        ("nvme-tlc", "gc.placement=hints geometry.bad_blocks=0.02", modern),
        ("nvme-tlc", "ftl.superblock.dies=8 ftl.spare_factor=0.25", modern),
        ("ssd-mlc", "initial.ageing=drawn", classic),
    ] {
        let settings = &format!("{settings} initial.state=aged");
        let whole = device(preset, settings);
        let tenth_bytes = whole.capacity_bytes() / 10;
        let tenth = device(preset, &format!("{settings} ftl.capacity={tenth_bytes}B"));
        let [whole, tenth] = [whole, tenth].map(|it| unchecked(&it, workload, Mode::Timed));
        assert!(whole.write_amplification.unwrap() > 4.0);
        assert_within(0.05, tenth.write_amplification.unwrap(), whole.write_amplification.unwrap());
        assert_within(0.15, tenth.latency_us.read.p99.unwrap(), whole.latency_us.read.p99.unwrap());
    }
}

#[test]
fn every_ftl_gets_the_capacity_that_was_asked_for_and_runs_on_it() {
    for kind in KINDS {
        let settings = format!("{} ftl.spare_factor=0.3 geometry.bad_blocks=0.01", of_kind(kind));
        let whole = shaped([2, 1, 2, 2, 200, 16], &settings);
        for share in [0.03, 0.1, 0.37, 2.5] {
            let bytes = (whole.capacity_bytes() as f64 * share) as u64;
            let sized = whole.with(&[("ftl.capacity", &format!("{bytes}B"))]).unwrap().device;
            let pages = sized.zones().map_or(1, |it| it.capacity);
            let granule = pages * u64::from(sized.logical_page_bytes());
            assert_eq!(sized.capacity_bytes(), bytes.next_multiple_of(granule), "{}", kind.name);
            let mut geometry = sized.geometry;
            geometry.blocks_per_plane = whole.geometry.blocks_per_plane;
            assert_eq!(format!("{geometry:?}"), format!("{:?}", whole.geometry));
            let figures = saturated(&sized, &open("synthetic:requests=2000,reads=20%,size=4KiB"));
            assert_eq!(figures.requests.total, 2000);
        }
    }
}

#[test]
fn later_settings_and_device_files_apply_to_the_drive_as_it_was_described() {
    let sized = device("nvme-tlc", "ftl.capacity=64GB");
    let file = Device::parse("file", sized.resolved().to_toml().as_bytes(), &[]).unwrap().device;
    let expected = device("nvme-tlc", "gc.placement=sepbit ftl.capacity=64GB");
    assert!(expected.geometry.blocks_per_plane > sized.geometry.blocks_per_plane);
    for start in [sized, file] {
        let changed = start.with(&[("gc.placement", "sepbit")]).unwrap().device;
        assert_eq!(changed.resolved().to_json(), expected.resolved().to_json());
        let whole = start.with(&[("ftl.capacity", "auto")]).unwrap().device;
        assert_eq!(whole.capacity_bytes(), device("nvme-tlc", "").capacity_bytes());
    }
}

#[test]
fn a_workload_gets_its_span_but_no_less_than_sixteen_blocks_a_plane() {
    let drive = device("nvme-tlc", "ftl.capacity=workload");
    for (keys, gibibytes) in [("span=1GiB", 24), ("reads=0%", 24), ("span=2000GiB", 2000)] {
        let sized = sized_for(&drive, Some(&open(format!("synthetic:{keys}")))).unwrap();
        assert_eq!(sized.capacity_bytes(), gibibytes << 30);
    }
    let zoned = device("zns", "ftl.capacity=workload");
    let sized = sized_for(&zoned, Some(&open("synthetic:span=100GiB"))).unwrap();
    assert_eq!(sized.addressable_bytes(), 100 << 30);
}

#[test]
fn a_capacity_of_very_few_blocks_is_refused_or_warned_of() {
    let refusal = try_device("nvme-tlc", "ftl.capacity=1GiB").unwrap_err();
    assert!(refusal.contains("24GiB"), "{refusal}");
    let warnings = |size| Device::load("nvme-tlc", &[("ftl.capacity", size)]).unwrap().warnings;
    assert_eq!(warnings("8GiB")[0].code, "few-blocks");
    assert!(warnings("24GiB").is_empty());
}

#[test]
fn a_cached_map_is_warned_of_until_it_is_scaled_and_then_keeps_the_waf() {
    let keys = [("ftl.capacity", "96GB"), ("ftl.superblock.map_cache", "3200KiB")];
    let whole = device("nvme-tlc", "ftl.superblock.map_cache=32000KiB initial.state=aged");
    assert_eq!(whole.with(&keys[..1]).unwrap().warnings[0].code, "map-cache-unscaled");
    let tenth = whole.with(&keys).unwrap();
    assert!(tenth.warnings.is_empty());
    let [whole, tenth] = [&whole, &tenth.device].map(|it| {
        let aged = outcome(it, &open("synthetic:requests=10"), &RunOptions::default());
        aged.summary.ageing.unwrap().write_amplification
    });
    assert_within(0.05, tenth, whole);
}
