//! The state that a drive starts in when nobody names one.

use flashlane_device::{Device, InitialState, PRESETS};
use flashlane_sim::{Mode, RunOptions};

use crate::support::*;

/// A preset with its own initial state.
fn as_shipped(preset: &str, settings: &str) -> Device {
    let pairs: Vec<_> = settings.split_whitespace().map(|it| it.split_once('=').unwrap()).collect();
    Device::preset(preset, &pairs).unwrap()
}

#[test]
fn conventional_presets_of_one_class_start_alike() {
    for preset in PRESETS {
        let device = as_shipped(preset.name, "");
        let expected = match device.ftl_kind.name {
            // A client drive rests between bursts, so it is seldom in the steady state of GC.
            "superblock" if !device.ftl.slc.is_on() => InitialState::Aged,
            "zoned" => continue,
            _ => InitialState::Full,
        };
        assert_eq!(device.initial.state, expected, "{}", preset.name);
    }
}

/// Uniform reads meet on a chip by chance alone, wherever the pages are.
#[test]
fn allocation_strategies_tie_on_uniform_reads() {
    let workload = open("synthetic:requests=20000,reads=100%,size=8KiB");
    let [fixed, by_die, free] = ["CWDP", "D", "F"].map(|strategy| {
        let settings = format!("host.queue_depth=8 allocation.strategy={strategy}");
        figures(&as_shipped("ssd-mlc", &settings), &workload, Mode::Saturated).iops.unwrap()
    });
    assert_within(0.015, by_die, fixed);
    assert_within(0.015, free, fixed);
}

/// The rest of the drive keeps its data, so the writes have only the spare area to work with. Of
/// 32,768 pages, 4,158 are spare and 1,639 kept free, and 12,800 are written. For greedy GC of
/// blocks of 64 pages, theory gives a WAF of 3.1 at that spare factor of 0.164.
#[test]
fn writes_to_a_part_of_the_drive_settle_as_on_a_drive_that_is_in_use() {
    let device = as_shipped("ssd-mlc", &geometry([2, 1, 1, 2, 128, 64]));
    let workload = open("synthetic:requests=5000,reads=0%,size=8KiB,span=100MiB");
    let options = RunOptions { mode: Mode::Saturated, steady_state: true, ..RunOptions::default() };
    let figures = outcome(&device, &workload, &options).summary.figures;
    assert_within(0.08, figures.write_amplification.unwrap(), 3.1);
}

/// The capacity is no whole number of rounds of the planes, yet they must start in step.
#[test]
fn sequential_writes_are_as_fast_on_a_full_drive_as_on_an_empty_one() {
    let workload = open("synthetic:requests=2000,reads=0%,size=256KiB,addresses=sequential");
    for spare in ["0.2", "0.2001", "0.2002"] {
        let [full, empty] = ["", "initial.state=empty"].map(|state| {
            let settings = format!("geometry.channels=1 ftl.spare_factor={spare} {state}");
            let device = as_shipped("ssd-mlc", &settings);
            let figures = figures(&device, &workload, Mode::Saturated);
            assert_eq!(figures.flash.wasted_pages, 0);
            figures.iops.unwrap()
        });
        assert_within(0.01, full, empty);
    }
}
