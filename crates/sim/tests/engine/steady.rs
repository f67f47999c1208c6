//! Steady state by replay.

use flashlane_sim::metrics::{Figures, SteadyState};
use flashlane_sim::{Mode, Outcome, RunOptions};
use flashlane_workload::Workload;

use crate::support::*;

const DRIVE: [u32; 6] = [2, 1, 1, 2, 256, 16];

fn replayed(
    settings: &str,
    workload: &Workload,
    mode: Mode,
    max_drive_writes: f64,
) -> (Figures, SteadyState) {
    let options = RunOptions { steady_state: true, max_drive_writes, ..checked(mode) };
    let summary = outcome(&shaped(DRIVE, settings), workload, &options).summary;
    (summary.figures, summary.steady_state.unwrap())
}

fn uniform(gap: &str) -> Workload {
    open(format!("synthetic:requests=1500,reads=20%,size=2KiB,gap={gap}"))
}

#[test]
fn replay_from_empty_reaches_the_amplification_of_an_aged_drive() {
    let aged = random_writes(&shaped(DRIVE, "initial.state=aged"), 1.0, "").summary.figures;
    for mode in [Mode::Timed, Mode::Saturated] {
        let (steady, state) = replayed("initial.state=empty", &uniform("2ms"), mode, 20.0);
        assert!(state.converged, "{}", state.reason);
        assert_within(0.03, steady.write_amplification.unwrap(), aged.write_amplification.unwrap());
        assert_eq!(
            (state.initial.write_amplification, steady.gc.planes_collecting),
            (Some(1.0), 4)
        );
        assert!(steady.latency_us.all.mean > state.initial.latency_us.all.mean);

        let curves = state.curves;
        assert!((100..=512).contains(&curves.time_s.len()) && curves.time_s.is_sorted());
        assert_eq!((curves.gc_sst_per_s[5], curves.round.last()), (Some(0.0), Some(&state.rounds)));
        assert!(
            curves.rt_rep_min_us.iter().zip(&curves.rt_rep_max_us).all(|(low, high)| low <= high)
        );
    }
}

#[test]
fn the_first_round_is_an_ordinary_run() {
    let (_, state) = replayed("", &uniform("2ms"), Mode::Timed, 0.5);
    let plain = figures(&shaped(DRIVE, ""), &uniform("2ms"), Mode::Timed);
    assert_eq!(format!("{:?}", state.initial), format!("{plain:?}"));
}

#[test]
fn each_way_of_not_converging_gives_its_reason() {
    let few_writes: Vec<_> = (0..500).map(read).chain([write(0)]).collect();
    for (settings, workload, cap, reason, most_rounds) in [
        ("", listed(&one_by_one([read(0), read(1)])), 20.0, "writes nothing", 1),
        ("", listed(&one_by_one(few_writes)), 20.0, "writes too little", 1),
        ("", listed(&[write(0), write(1)]), 20.0, "one instant", 1),
        ("", uniform("100us"), 20.0, "outran", 20),
        ("", uniform("2ms"), 0.5, "had not begun to collect", 6),
        ("", uniform("2ms"), 1.5, "still changing", 18),
        (
            "buffer.size=64KiB",
            open("synthetic:requests=2000,size=2KiB,span=32KiB"),
            20.0,
            "the buffer holds",
            12,
        ),
        ("wear.erase_limit=2", uniform("2ms"), 20.0, "wore out", 30),
    ] {
        let (_, state) = replayed(settings, &workload, Mode::Timed, cap);
        assert!(!state.converged && state.reason.contains(reason), "{reason}: {}", state.reason);
        assert!(state.rounds <= most_rounds, "{reason}: {} rounds", state.rounds);
    }
}

/// One plane starts to collect early, and the averages since the start soon look settled; the other
/// three start only in the second window.
#[test]
fn it_does_not_stop_while_more_planes_start_to_collect() {
    let lpn = |it: u64| if it.is_multiple_of(5) { it / 5 % 3 + 1 } else { it * 4 };
    let workload =
        listed(&(0..45).map(|it| at(it * 2_000_000, write(lpn(it)))).collect::<Vec<_>>());
    let (window, state) = replayed("initial.state=full", &workload, Mode::Timed, 20.0);
    assert!(state.converged && window.gc.planes_collecting == 4, "{}", state.reason);
    assert!(state.drive_writes >= 1.5);
}

#[test]
fn every_ftl_replays_in_both_modes() {
    for kind in flashlane_ftl::KINDS {
        for mode in [Mode::Timed, Mode::Saturated] {
            let settings = format!("{} ftl.spare_factor=0.4 initial.state=aged", of_kind(kind));
            let options = RunOptions { steady_state: true, max_drive_writes: 2.0, ..checked(mode) };
            let summary =
                outcome(&shaped([4, 1, 2, 2, 32, 16], &settings), &uniform("1s"), &options).summary;
            assert!(summary.steady_state.unwrap().rounds >= 5 && summary.figures.flash.erases > 0);
        }
    }
}

const ONE_PLANE: [u32; 6] = [1, 1, 1, 1, 256, 32];

fn skewed(settings: &str, addresses: &str, max_drive_writes: f64) -> Outcome {
    let workload = open(format!("synthetic:requests=1000,reads=0%,size=2KiB,{addresses}"));
    let options = RunOptions {
        mode: Mode::Saturated,
        steady_state: true,
        max_drive_writes,
        ..RunOptions::default()
    };
    outcome(&shaped(ONE_PLANE, settings), &workload, &options)
}

#[test]
fn flat_figures_over_a_changing_state_are_not_a_steady_state() {
    for (settings, addresses, cause) in [
        ("initial.state=full gc.separate_block=true", "addresses=hot-cold:99%:2%", "cold data"),
        ("initial.state=empty", "addresses=hot-cold:99%:2%", "still filling"),
        ("initial.state=full wear.static_threshold=500", "span=256KiB", "wear levelling"),
    ] {
        let state = skewed(settings, addresses, 6.0).summary.steady_state.unwrap();
        assert!(!state.converged && state.reason.contains(cause), "{cause}: {}", state.reason);
    }
}

/// The write amplification from 100 to 150 drive-writes.
fn long_run(settings: &str, addresses: &str) -> f64 {
    let device = shaped(ONE_PLANE, settings);
    let [half, whole] = [100, 150].map(|drive_writes| {
        let requests = drive_writes * device.user_pages();
        let keys = format!("synthetic:requests={requests},reads=0%,size=2KiB,{addresses}");
        figures(&device, &open(keys), Mode::Saturated)
    });
    let writes = (whole.requests.writes - half.requests.writes) as f64;
    (whole.flash.programs - half.flash.programs) as f64 / writes
}

/// `python -m benchmarks.convergence` surveys many more.
#[test]
fn a_run_that_has_converged_is_within_five_percent_of_a_very_long_one() {
    for (settings, addresses) in [
        ("initial.state=full gc.separate_block=true", "addresses=hot-cold:95%:5%"),
        ("initial.state=empty gc.policy=d-choices", "addresses=hot-cold:90%:10%"),
        ("initial.state=aged wear.static_threshold=30", "addresses=hot-cold:90%:10%,trims=2%"),
        ("initial.state=aged gc.policy=cost-benefit", "addresses=zipf:0.9"),
    ] {
        let steady = skewed(settings, addresses, 100.0).summary;
        assert!(steady.steady_state.unwrap().converged, "{settings}");
        assert_within(
            0.05,
            steady.figures.write_amplification.unwrap(),
            long_run(settings, addresses),
        );
    }
}

/// Write amplification creeps with the logarithm of time here: up under `d-choices`, which mixes the
/// cold data with the rest, and down with a separate block, which sorts it out.
#[test]
fn a_drive_that_creeps_has_not_converged() {
    for settings in
        ["initial.state=full gc.policy=d-choices", "initial.state=aged gc.separate_block=true"]
    {
        let summary = skewed(settings, "addresses=hot-cold:100%:10%", 30.0).summary;
        let state = summary.steady_state.unwrap();
        assert!(!state.converged, "{settings}: after {} drive-writes", state.drive_writes);
    }
}

#[test]
fn a_replay_stops_at_its_cap_however_long_its_rounds_are() {
    let device = shaped([1, 1, 1, 1, 64, 16], "initial.state=empty host.queue_depth=4");
    for (round, fast_forward) in [(0.3, true), (2.4, true), (7.0, true), (7.0, false)] {
        let requests = (round * device.user_pages() as f64) as u64;
        let keys = format!("requests={requests},reads=0%,size=2KiB,addresses=zipf:1.5");
        let options = RunOptions { steady_state: true, fast_forward, ..checked(Mode::Saturated) };
        let summary = outcome(&device, &open(format!("synthetic:{keys}")), &options).summary;
        let state = summary.steady_state.unwrap();
        assert!(state.reason.contains("at the cap of 20"), "{}", state.reason);
        assert!((20.0..20.5).contains(&state.drive_writes), "{round}: {}", state.drive_writes);
        assert!(summary.figures.requests.writes > 0);
    }
}
