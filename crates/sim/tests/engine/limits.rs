//! The edges of the address space, of speed and of size.

use flashlane_base::Error;
use flashlane_sim::{Mode, Observer, Progress, RunOptions};

use crate::support::*;

#[test]
fn addresses_past_the_end_wrap_and_are_counted() {
    let device = shaped([1, 1, 1, 1, 10, 4], "initial.state=empty");
    let sector =
        |offset_bytes| flashlane_workload::Request { offset_bytes, ..sized(512, write(0)) };
    let end = device.capacity_bytes();
    for (request, wrapped, pages_written) in [
        (sector(end - 512), 0, [true, false]),
        (sector(end), 1, [false, true]),
        (sized(1024, sector(end - 512)), 1, [true, true]),
        (sector(u64::MAX / end * end), 1, [false, true]),
    ] {
        let (outcome, log) = logged(&device, &one_by_one([request, read(31), read(0)]));
        assert_eq!(outcome.summary.figures.requests.wrapped, wrapped);
        assert_eq!([1, 2].map(|it| log[it].latency_ns > 0), pages_written);
    }
}

#[test]
fn a_figure_that_does_not_exist_is_absent() {
    let figures =
        logged(&device("hu2013", "host.link_rate=1GB/s"), &[sized(0, write(0)), sized(0, read(0))])
            .0
            .summary
            .figures;
    assert_eq!((figures.requests.total, figures.latency_us.all.max), (2, Some(0.0)));
    assert_eq!([figures.iops, figures.write_amplification, figures.utilization.die], [None; 3]);
}

#[test]
fn throughput_reaches_but_never_passes_the_channels_the_dies_or_the_link() {
    let bytes_per_s = |pages: f64, ns: f64| pages * PAGE as f64 / ns * 1e9;
    let unlimited = "commands.interleave=independent allocation.strategy=F";
    for (settings, reads, limit) in [
        ("", "0%", bytes_per_s(4.0, 52_975.0)),
        ("", "100%", bytes_per_s(4.0, 52_975.0)),
        ("timing.program=20ms", "0%", bytes_per_s(64.0, 20_105_950.0)),
        ("host.link_rate=10MB/s", "0%", 1e7),
        ("host.link_rate=10MB/s", "100%", 1e7),
    ] {
        let workload = open(format!("synthetic:requests=4000,size=16KiB,reads={reads}"));
        let figures = figures(
            &device("hu2013", &format!("{unlimited} {settings}")),
            &workload,
            Mode::Saturated,
        );
        let found = figures.throughput_bytes_per_s.read.unwrap()
            + figures.throughput_bytes_per_s.write.unwrap();
        assert!((0.98 * limit..=limit).contains(&found), "{settings}: {found} against {limit}");
    }
}

#[test]
fn every_bus_rate_has_its_own_time() {
    let found = [400, 500, 1066]
        .map(|rate| latencies(&format!("timing.bus_rate={rate}MT/s"), &[read(0)])[0]);
    assert_eq!(found, [20_000 + 18 + 5280, 20_000 + 14 + 4224, 20_000 + 7 + 1981]);
}

#[test]
fn odd_and_wide_geometries_use_every_plane() {
    let workload = open("synthetic:requests=6000,size=8KiB,reads=30%");
    for shape in [
        [32, 1, 1, 1, 16, 64],
        [12, 3, 1, 3, 16, 1536],
        [64, 1, 1, 2, 16, 8],
        [1, 64, 1, 1, 16, 8],
        [1, 1, 64, 1, 16, 8],
        [1, 1, 1, 64, 16, 8],
    ] {
        for strategy in ["CWDP", "PDWC", "D", "F"] {
            let device = shaped(shape, &format!("allocation.strategy={strategy}"));
            let detail = outcome(&device, &workload, &checked(Mode::Saturated)).detail;
            assert!(
                detail.plane_programs.iter().chain(&detail.plane_reads).all(|&pages| pages > 0),
                "{shape:?} {strategy}"
            );
        }
    }
}

#[test]
fn reads_of_a_fresh_drive_speed_up_with_more_channels() {
    let workload = open("synthetic:requests=20000,size=2KiB,reads=100%");
    let iops = |channels| {
        figures(
            &device("hu2013", &format!("geometry.channels={channels}")),
            &workload,
            Mode::Saturated,
        )
        .iops
        .unwrap()
    };
    assert_within(0.05, iops(8) / iops(2), 4.0);
}

#[test]
fn arrivals_that_outrun_the_drive_are_reported_with_both_rates() {
    for (gap, outran) in [("2us", true), ("1ms", false)] {
        let workload = open(format!("synthetic:requests=5000,size=2KiB,reads=0%,gap={gap}"));
        let outcome = outcome(&device("hu2013", ""), &workload, &RunOptions::default());
        let arrivals = outcome.summary.arrivals.unwrap();
        assert_eq!(arrivals.outran_drive, outran);
        assert_eq!(
            outcome.warnings.iter().any(|it| it.to_string().contains("offered") && it.to_string().contains("achieved")),
            outran
        );
        assert_within(0.05, arrivals.offered_iops.unwrap(), if outran { 5e5 } else { 1e3 });
    }
}

#[test]
fn sums_of_latencies_do_not_overflow() {
    // The latencies are 1 s, 2 s and so on, which sum to more than 2^64 ns.
    let device = device("hu2013", "timing.program=1s host.queue_depth=1");
    let requests: Vec<_> = (0..200_000).map(write).collect();
    let mean_us = figures(&device, &listed(&requests), Mode::Timed).latency_us.all.mean.unwrap();
    assert_within(1e-9, mean_us, 1_000_052.975 * 200_001.0 / 2.0);
}

#[test]
fn a_clock_that_would_overflow_is_refused() {
    let workload = listed(&[write(0), at(u64::MAX / 5, write(1))]);
    let options = RunOptions { steady_state: true, ..RunOptions::default() };
    let refusal = flashlane_sim::run(&device("hu2013", ""), &workload, &options, &mut ());
    assert!(matches!(refusal, Err(Error::Input(text)) if text.to_string().contains("292 years")));
}

#[test]
fn the_observer_can_stop_every_phase() {
    struct StopIn(&'static str);
    impl Observer for StopIn {
        fn progress(&mut self, progress: &Progress) -> bool {
            progress.phase.name() != self.0
        }
    }
    let (device, workload) = (
        shaped([2, 1, 1, 1, 256, 64], "initial.state=aged"),
        open("synthetic:requests=50000,size=2KiB,gap=10ms"),
    );
    for phase in ["preparing", "ageing", "simulating", "replaying"] {
        let options = RunOptions { steady_state: true, ..RunOptions::default() };
        let stopped = flashlane_sim::run(&device, &workload, &options, &mut StopIn(phase));
        assert_eq!(stopped.err(), Some(Error::Interrupted), "{phase}");
    }
}

#[test]
fn a_deep_queue_does_not_hide_that_arrivals_outran_the_drive() {
    // One die programs a page in about 250 us, so half of the requests at 125 us are left over.
    for (gap, outran) in [("125us", true), ("1ms", false)] {
        let generator = format!("requests=4000,size=2KiB,reads=0%,gap={gap}");
        let drive = shaped([1, 1, 1, 1, 256, 64], "host.queue_depth=4096");
        for workload in [open(format!("synthetic:{generator}")), mix(&[(&generator, "")])] {
            let warnings = outcome(&drive, &workload, &RunOptions::default()).warnings;
            assert_eq!(warnings.iter().any(|it| it.code == "arrivals-outran-drive"), outran);
        }
    }
}
