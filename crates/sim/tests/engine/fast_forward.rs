//! Fast-forward, against full replay.

use flashlane_sim::{Mode, Outcome, RunOptions};
use flashlane_workload::{Op, Workload};

use crate::support::*;

const DRIVE: [u32; 6] = [2, 1, 2, 2, 256, 32];

fn steady(settings: &str, workload: &Workload, mode: Mode, fast_forward: bool) -> Outcome {
    let options = RunOptions { mode, steady_state: true, fast_forward, ..RunOptions::default() };
    outcome(&shaped(DRIVE, settings), workload, &options)
}

fn generated(keys: &str) -> Workload {
    open(format!("synthetic:requests=1000,reads=50%,size=2KiB{keys}"))
}

fn is_timed_instead(outcome: &Outcome) -> bool {
    outcome.notes.iter().any(|it| it.code == "not-fast-forwarded")
}

#[test]
fn it_is_within_two_percent_of_full_replay() {
    for (settings, keys, mode) in [
        ("initial.state=full", ",gap=8ms", Mode::Timed),
        ("initial.state=aged allocation.strategy=F", ",trims=2%", Mode::Saturated),
        ("initial.state=aged buffer.size=4MiB", ",addresses=hot-cold", Mode::Saturated),
        ("initial.state=aged ftl.kind=dftl ftl.dftl.cache_size=384KiB", ",gap=20ms", Mode::Timed),
    ] {
        let [full, fast] = [false, true].map(|it| steady(settings, &generated(keys), mode, it));
        assert!(!is_timed_instead(&fast), "{settings}");
        let state = fast.summary.steady_state.unwrap();
        assert!(state.converged && state.timed_rounds < state.rounds * 3 / 4, "{settings}");
        let (full, fast) = (full.summary.figures, fast.summary.figures);
        assert_within(0.02, fast.write_amplification.unwrap(), full.write_amplification.unwrap());
        assert_within(0.02, fast.iops.unwrap(), full.iops.unwrap());
        // The few requests that meet GC make up much of a window's mean, so it is noisier.
        assert_within(0.04, fast.latency_us.all.mean.unwrap(), full.latency_us.all.mean.unwrap());
    }
}

/// A static strategy puts each page where it would go at any time, so a trace wears the same planes.
#[test]
fn rounds_without_a_clock_wear_the_flash_and_level_it() {
    let hot = listed(&one_by_one((0..4000).map(|it| write(it * 7 % 3001))));
    let wear = |settings: &str, fast_forward| {
        let device = shaped([1, 1, 1, 2, 128, 16], &format!("initial.state=full {settings}"));
        let options = RunOptions { steady_state: true, fast_forward, ..checked(Mode::Timed) };
        outcome(&device, &hot, &options).summary.steady_state.unwrap()
    };
    let [full, fast] = [false, true].map(|it| wear("", it));
    assert_within(
        0.05,
        fast.erase_counts.mean / fast.drive_writes,
        full.erase_counts.mean / full.drive_writes,
    );

    let hot = listed(&one_by_one((0..40).map(write)));
    let [uneven, levelled] = ["off", "4"].map(|threshold| {
        let settings = format!("initial.state=full wear.static_threshold={threshold}");
        let options = RunOptions { steady_state: true, fast_forward: true, ..checked(Mode::Timed) };
        let outcome = outcome(&shaped([1, 1, 1, 2, 128, 16], &settings), &hot, &options);
        outcome.summary.steady_state.unwrap().erase_counts
    });
    assert!(
        levelled.std / levelled.mean < uneven.std / uneven.mean / 4.0,
        "{levelled:?} {uneven:?}"
    );
}

/// The two pages of a request go to two dies of one chip. If they always did, those would collect
/// together, and the reads of their chip would wait half as long again.
#[test]
fn dies_that_share_each_request_do_not_become_twins() {
    let drive = "geometry.channels=1 geometry.chips_per_channel=2 geometry.blocks_per_plane=64";
    let device = device("ssd-mlc", &format!("{drive} allocation.strategy=D"));
    let workload = open("synthetic:requests=1500,reads=30%,size=16KiB,gap=160ms");
    let [full, fast] = [false, true].map(|fast_forward| {
        let options = RunOptions { steady_state: true, fast_forward, ..RunOptions::default() };
        outcome(&device, &workload, &options).summary.figures.latency_us.all.mean.unwrap()
    });
    // Seeds differ by 4% on so small a drive.
    assert_within(0.1, fast, full);
}

#[test]
fn every_ftl_keeps_its_data_across_rounds_without_a_clock() {
    let workload = open("synthetic:requests=20,reads=40%,trims=3%,size=6KiB,align=1KiB,gap=1ms");
    for kind in flashlane_ftl::KINDS.iter().filter(|it| it.name != "zoned") {
        for buffer in ["256KiB", "256KiB buffer.flush=eager", "0B"] {
            let settings = format!(
                "ftl.kind={} ftl.spare_factor=0.4 ftl.dftl.cache_size=1KiB buffer.size={buffer} \
                 {} initial.state=full",
                kind.name,
                geometry([2, 1, 1, 2, 128, 16])
            );
            if kind.striped.is_some() && buffer == "0B" {
                continue;
            }
            let device = device("hu2013", &format!("{settings} ftl.superblock.unit=1KiB"));
            let options = RunOptions {
                steady_state: true,
                fast_forward: true,
                max_drive_writes: 3.0,
                ..checked(Mode::Saturated)
            };
            let state = outcome(&device, &workload, &options).summary.steady_state.unwrap();
            assert!(state.timed_rounds + 100 < state.rounds, "{settings}");
        }
    }
}

/// In a deep queue, the pages that GC moves share the rewrites of their translation pages.
#[test]
fn a_drive_that_changes_once_it_has_a_clock_is_replayed_with_one() {
    let dftl = "initial.state=aged ftl.kind=dftl ftl.dftl.cache_size=64KiB";
    let [full, fast] = [false, true].map(|it| steady(dftl, &generated(""), Mode::Saturated, it));
    assert!(is_timed_instead(&fast) && fast.summary.steady_state.unwrap().converged);
    assert_within(0.02, fast.summary.figures.iops.unwrap(), full.summary.figures.iops.unwrap());
}

#[test]
fn a_trim_of_the_whole_drive_reaches_the_buffer_and_the_map() {
    let whole = request(Op::Trim, 0, 0, 1 << 40);
    let requests = (0..40).map(write).chain([whole]).chain((0..50).step_by(7).map(read));
    let device = shaped([1, 1, 1, 2, 2048, 64], "initial.state=full buffer.size=16KiB");
    let options = RunOptions {
        steady_state: true,
        fast_forward: true,
        max_drive_writes: 0.01,
        ..checked(Mode::Timed)
    };
    let requests =
        outcome(&device, &listed(&one_by_one(requests)), &options).summary.figures.requests;
    assert_eq!(requests.unwritten_page_reads, requests.reads);
}

#[test]
fn where_timing_decides_what_is_written_every_round_is_timed() {
    for settings in ["commands.copyback=blind", "wear.erase_limit=1000", "ftl.kind=vbp-fast"] {
        let device = shaped([2, 1, 2, 2, 64, 16], &format!("ftl.spare_factor=0.4 {settings}"));
        let options =
            RunOptions { steady_state: true, max_drive_writes: 1.0, ..RunOptions::default() };
        let [full, fast] = [false, true].map(|fast_forward| {
            outcome(&device, &generated(""), &RunOptions { fast_forward, ..options.clone() })
        });
        assert!(is_timed_instead(&fast) && !is_timed_instead(&full), "{settings}");
        assert_eq!(format!("{:?}", fast.summary), format!("{:?}", full.summary));
    }
}
