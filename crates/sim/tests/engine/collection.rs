//! Garbage collection, and the ways in which it goes wrong in simulators.

use flashlane_policy::allocation::Strategy;
use flashlane_sim::{Mode, Outcome, RunOptions};
use flashlane_workload::{Op, Request};

use crate::support::*;

const WRITE: u64 = 252_975;
const READ: u64 = 72_975;
const MOVE: u64 = READ + WRITE;
const ERASE: u64 = 175 + 1_500_000;

/// A full plane of 8 blocks of 4 pages, on which a write of page 0 makes block 0 a victim.
fn tight(settings: &str, requests: &[Request]) -> (Outcome, Vec<u64>) {
    let settings = format!("initial.state=full ftl.spare_factor=0.25 {settings}");
    let (outcome, log) = logged(&shaped([1, 1, 1, 1, 8, 4], &settings), requests);
    (outcome, log.iter().map(|it| it.latency_ns).collect())
}

#[test]
fn a_victim_holds_its_die_until_it_is_erased() {
    let requests = [write(0), at(1, read(8))];
    let (outcome, log) =
        logged(&shaped([1, 1, 1, 1, 8, 4], "initial.state=full ftl.spare_factor=0.25"), &requests);
    assert_eq!(log[1].latency_ns, WRITE + 3 * MOVE + ERASE + READ - 1);
    let parts = [log[1].collection_ns, log[1].contention_ns, log[1].transfer_ns, log[1].cell_ns];
    assert_eq!(parts, [3 * MOVE + ERASE, WRITE - 1, 52_975, 20_000]);
    let figures = outcome.summary.figures;
    assert_eq!((figures.gc.collections, figures.gc.moved_pages, figures.flash.erases), (1, 3, 1));
    assert_eq!(figures.write_amplification, Some(4.0));
}

#[test]
fn it_holds_the_whole_chip_unless_dies_are_independent() {
    for (interleave, held) in [("off", true), ("batch", true), ("independent", false)] {
        let settings =
            format!("initial.state=full ftl.spare_factor=0.25 commands.interleave={interleave}");
        let (_, log) =
            logged(&shaped([1, 1, 2, 1, 8, 4], &settings), &[write(0), at(WRITE + 1, read(1))]);
        assert_eq!(log[1].latency_ns > ERASE, held, "{interleave}");
    }
}

#[test]
fn a_preemptible_collection_lets_the_host_in_between_moves_while_the_floor_is_safe() {
    let requests = [write(0), at(WRITE + 1, read(8)), at(WRITE + 1, write(9))];
    let roomy = tight("gc.preemptible=true ftl.spare_factor=0.5 gc.threshold=0.49", &requests).1;
    assert_eq!(roomy[1..], [MOVE + READ - 1, MOVE + READ + WRITE - 1]);
    assert!(tight("gc.preemptible=true", &requests).1[1] > 3 * MOVE + ERASE);
}

#[test]
fn a_read_queued_for_a_victim_gets_its_data_before_the_erase() {
    for scheduler in ["read-first", "fifo"] {
        let (_, latencies) =
            tight(&format!("scheduler.policy={scheduler}"), &[write(0), at(1, read(2))]);
        assert_eq!(latencies[1], WRITE + 3 * MOVE + READ - 1);
    }
}

#[test]
fn a_page_trimmed_or_overwritten_in_mid_move_is_not_revived() {
    let trim = at(WRITE + 1000, page(Op::Trim, 1));
    let (outcome, latencies) = tight("", &[write(0), trim, at(100_000_000, read(1))]);
    assert_eq!((outcome.summary.figures.requests.unwritten_page_reads, latencies[2]), (1, 0));

    // Another channel takes the overwrite of page 2 while the first is reading its old copy.
    // That copy still moves, and is invalid where it lands.
    let device = shaped(
        [2, 1, 1, 1, 8, 4],
        "initial.state=full ftl.spare_factor=0.25 allocation.strategy=F",
    );
    let (outcome, _) =
        logged(&device, &[write(0), at(WRITE + 1000, write(2)), at(100_000_000, read(2))]);
    let moved = commands(&outcome, "program")
        .into_iter()
        .filter(|it| it.die == 0 && it.cause == "collection");
    assert_eq!(moved.filter(|it| it.start_ns < WRITE + 3 * MOVE).count(), 3);

    let hot =
        shaped([2, 2, 2, 2, 12, 8], "initial.state=full allocation.strategy=F gc.policy=random");
    let workload = open("synthetic:requests=20000,reads=40%,size=2KiB,span=128KiB");
    assert!(saturated(&hot, &workload).gc.collections > 100);
}

#[test]
fn a_full_drive_with_3_percent_spare_survives_ten_drive_writes() {
    for strategy in ["CWDP", "F"] {
        let settings =
            format!("initial.state=full ftl.spare_factor=0.03 allocation.strategy={strategy}");
        let device = shaped([2, 1, 1, 2, 128, 8], &settings);
        let figures = random_writes(&device, 10.0, "").summary.figures;
        assert_eq!(figures.requests.total, 10 * device.user_pages());
        // Every collection that moved a page also reached its erase.
        assert_eq!(figures.gc.collections, figures.flash.erases);
    }
}

#[test]
fn too_little_spare_is_refused_with_a_minimum_that_loads() {
    for (settings, minimum) in [
        ("", "0.0157"),
        ("gc.separate_block=true", "0.0235"),
        ("geometry.bad_blocks=0.1", "0.1172"),
    ] {
        let with = |spare| {
            try_device(
                "hu2013",
                &format!("geometry.blocks_per_plane=128 ftl.spare_factor={spare} {settings}"),
            )
        };
        let refusal = with("0").unwrap_err();
        assert!(refusal.contains("ftl.spare_factor") && refusal.contains(minimum), "{refusal}");
        assert!(with(minimum).is_ok());
    }
    let refusal = try_device("hu2013", "geometry.blocks_per_plane=2").unwrap_err();
    assert!(refusal.contains("geometry.blocks_per_plane"), "{refusal}");
}

#[test]
fn a_stride_that_lands_on_one_plane_finishes_and_so_does_a_drive_of_eight_blocks() {
    let device = shaped([4, 4, 2, 2, 16, 8], "initial.state=full");
    let requests: Vec<_> = (0..3000).map(|it| write(it * 7 % 100 * 64)).collect();
    let figures = saturated(&device, &listed(&requests));
    assert_eq!((figures.requests.total, figures.gc.planes_collecting), (3000, 1));

    for policy in flashlane_policy::victim::VICTIM_KINDS {
        let device = shaped(
            [1, 1, 1, 1, 8, 16],
            &format!("ftl.spare_factor=0.25 gc.policy={}", policy.name),
        );
        assert_eq!(random_writes(&device, 20.0, "").summary.figures.requests.total, 20 * 96);
    }
}

/// Replays the command log, counting each plane's erased blocks.
#[test]
fn only_a_move_takes_the_last_erased_block() {
    for settings in [
        "",
        "gc.separate_block=true",
        "ftl.kind=dftl ftl.dftl.cache_size=64B",
        "gc.preemptible=true",
    ] {
        let settings =
            format!("initial.state=empty gc.threshold=0 ftl.spare_factor=0.26 {settings}");
        let requests: Vec<_> = (0..2000).map(|it| write(it * it * it % 1009 % 94)).collect();
        let (outcome, _) = logged(&shaped([1, 1, 1, 1, 16, 8], &settings), &requests);
        let (mut erased, mut fewest) = (16, 16);
        for it in &outcome.timeline.unwrap().entries {
            erased += i32::from(it.command == "erase")
                - i32::from(it.command == "program" && it.page == 0);
            fewest = fewest.min(erased);
            assert!(
                erased >= 1 || it.cause == "collection" || it.command != "program",
                "{settings}"
            );
        }
        assert!((0..=2).contains(&fewest), "{settings}");
    }
}

#[test]
fn a_plane_that_dynamic_allocation_has_filled_is_passed_over() {
    // Cold pages go to the first channel and one hot page to the second, until the first is full.
    let device = shaped(
        [2, 1, 1, 1, 8, 4],
        "initial.state=empty ftl.spare_factor=0.25 allocation.strategy=F",
    );
    let (outcome, _) = logged(&device, &one_by_one((1..48).flat_map(|lpn| [write(lpn), write(0)])));
    assert_eq!(outcome.summary.figures.requests.total, 94);
    assert_eq!((outcome.detail.plane_programs[0], outcome.detail.plane_erases[0]), (28, 0));
}

#[test]
fn a_separate_block_keeps_moved_pages_from_hot_ones() {
    let amplification = |separate| {
        let device = shaped(
            [1, 1, 1, 1, 256, 32],
            &format!("initial.state=full gc.separate_block={separate}"),
        );
        let hot_or_cold =
            |it: u64| if it.is_multiple_of(10) { it * it / 10 % 6553 } else { it * it % 251 };
        saturated(&device, &listed(&(0..60_000).map(hot_or_cold).map(write).collect::<Vec<_>>()))
    };
    assert!(amplification(true).write_amplification < amplification(false).write_amplification);
}

#[test]
fn every_initial_state_works_with_every_ftl_and_strategy() {
    let workload = open("synthetic:requests=300,reads=50%,size=4KiB");
    // Zones have initial states of their own.
    for kind in flashlane_ftl::KINDS.iter().filter(|it| it.name != "zoned") {
        let strategies =
            if kind.allocates_dynamically { Strategy::all() } else { vec![Strategy::all_static()] };
        for strategy in strategies {
            for state in ["reads", "empty", "full", "aged"] {
                let settings = format!(
                    "{} ftl.spare_factor=0.4 allocation.strategy={strategy} initial.state={state} ftl.dftl.cache_size=256B",
                    of_kind(kind)
                );
                let shape = if kind.allocates_dynamically {
                    [2, 2, 2, 2, 10, 4]
                } else {
                    [4, 1, 2, 2, 64, 16]
                };
                let figures = saturated(&shaped(shape, &settings), &workload);
                assert_eq!(
                    figures.requests.unwritten_page_reads > 0,
                    state == "empty",
                    "{settings}"
                );
                assert_eq!(figures.requests.total, 300);
            }
        }
    }
}

#[test]
fn a_run_in_which_collection_never_started_says_so() {
    let says_so =
        |outcome: Outcome| outcome.notes.iter().any(|it| it.to_string().contains("never started"));
    assert!(says_so(logged(&device("hu2013", ""), &[write(0)]).0));
    assert!(!says_so(tight("", &[write(0)]).0));
}

#[test]
fn the_initial_state_is_outside_every_counter_and_leaves_no_work_behind() {
    for (strategy, seed) in
        ["CWDP", "F"].into_iter().flat_map(|it| (0..40).map(move |seed| (it, seed)))
    {
        let settings =
            format!("initial.state=aged ftl.spare_factor=0.25 allocation.strategy={strategy}");
        let options = RunOptions { seed, ..checked(Mode::Timed) };
        let figures =
            outcome(&shaped([4, 2, 1, 1, 8, 4], &settings), &listed(&[read(5)]), &options)
                .summary
                .figures;
        let flash = figures.flash;
        assert_eq!(
            (flash.reads, flash.programs, flash.erases, flash.invalidated_pages),
            (1, 0, 0, 0)
        );
        assert_eq!(figures.latency_us.all.max, Some(READ as f64 / 1e3));
    }
}
