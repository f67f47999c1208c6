//! Block mapping, BAST, FAST and KAST, against cases worked by hand.

use flashlane_device::Device;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Op;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::support::*;

const KINDS: [&str; 5] = ["block", "bast", "fast", "kast", "vbp-fast"];
/// A lone read, program and erase on `hu2013`.
const READ_NS: u64 = 72_975;
const PROGRAM_NS: u64 = 252_975;
const ERASE_NS: u64 = 1_500_175;
const BLOCK: u64 = 8;

/// A full drive of 96 logical blocks, with three random logs and a sequential one.
fn drive(channels: u32, kind: &str, settings: &str) -> Device {
    let usual = "ftl.spare_factor=0.25 initial.state=full ftl.random_logs=3 ftl.sequential_logs=1";
    let shape = [channels, 1, 1, 1, 128 / channels, BLOCK as u32];
    shaped(shape, &format!("ftl.kind={kind} {usual} {settings}"))
}

fn after_writing(kind: &str, settings: &str, lpns: impl IntoIterator<Item = u64>) -> Figures {
    saturated(&drive(4, kind, settings), &listed(&lpns.into_iter().map(write).collect::<Vec<_>>()))
}

/// Switch, partial and full merges; pages copied; erases.
fn upkeep(figures: &Figures) -> [u64; 5] {
    let counts = figures.merges.counts;
    [counts.switch, counts.partial, counts.full, figures.merges.copied_pages, figures.flash.erases]
}

#[test]
fn whole_blocks_overwritten_in_order_only_switch() {
    for kind in &KINDS[1..] {
        let lpns =
            [5, 0, 9, 5, 30, 2, 3, 17].into_iter().flat_map(|it| it * BLOCK..(it + 1) * BLOCK);
        let figures = after_writing(kind, "", lpns);
        assert_eq!(upkeep(&figures), [8, 0, 0, 0, 8], "{kind}");
        assert_eq!(figures.write_amplification, Some(1.0), "{kind}");
    }
}

#[test]
fn first_writes_go_in_place_while_their_offsets_rise() {
    for kind in KINDS {
        let figures = after_writing(kind, "initial.state=empty", [1, 2, 6, 8, 7]);
        assert_eq!((upkeep(&figures), figures.flash.wasted_pages), ([0; 5], 4), "{kind}");
    }
    let late = after_writing("block", "initial.state=empty", [1, 6, 2]);
    assert_eq!(upkeep(&late), [0, 0, 1, 2, 1]);
}

#[test]
fn block_mapping_rewrites_a_block_once_for_each_flush() {
    let (outcome, log) = logged(&drive(1, "block", ""), &[write(3)]);
    assert_eq!(upkeep(&outcome.summary.figures), [0, 0, 1, 7, 1]);
    assert_eq!(log[0].latency_ns, 7 * READ_NS + 4 * PROGRAM_NS);
    // Pages 1, 2 and 5 leave the buffer together, and page 9 at the end of the run.
    let together = after_writing("block", "buffer.size=6KiB buffer.policy=block-lru", [5, 1, 2, 9]);
    assert_eq!(upkeep(&together), [0, 0, 2, 5 + 7, 2]);
}

#[test]
fn bast_thrashes_on_more_blocks_than_logs() {
    let (writes, logs) = (200, 4);
    let figures = after_writing("bast", "", (0..writes).map(|it| it % (logs + 1) * BLOCK + 3));
    let merges = writes - logs;
    assert_eq!(upkeep(&figures), [0, 0, merges, merges * BLOCK, 2 * merges]);
    assert_within(1e-12, figures.write_amplification.unwrap(), 1.0 + 8.0 * 196.0 / 200.0);
}

#[test]
fn bast_merges_the_log_written_longest_ago() {
    // Block 0 is written again, so block 1 goes: its log holds offset 0, and needs the other seven.
    let figures = after_writing("bast", "", [3, 8, 19, 27, 4, 35]);
    assert_eq!(upkeep(&figures), [0, 1, 0, 7, 1]);
}

#[test]
fn a_write_waits_for_every_command_of_the_merge_that_it_needs() {
    let writes = one_by_one((0..5).map(|block| write(block * BLOCK + 3)));
    let (outcome, log) = logged(&drive(1, "bast", ""), &writes);
    let merge_ns = BLOCK * (READ_NS + PROGRAM_NS) + 2 * ERASE_NS;
    assert_eq!(log[3].latency_ns, PROGRAM_NS);
    assert_eq!((log[4].latency_ns, log[4].collection_ns), (merge_ns + PROGRAM_NS, merge_ns));
    assert_eq!(outcome.summary.figures.merges.longest_us, Some(merge_ns as f64 / 1e3));
}

#[test]
fn merges_run_one_at_a_time_unless_more_are_allowed() {
    let latencies = |settings, lpns: [u64; 2]| {
        let log = logged(&drive(4, "block", settings), &lpns.map(write)).1;
        [log[0].latency_ns, log[1].latency_ns]
    };
    // The two blocks, and their new ones, are on channels 0 and 1.
    let alone_ns = 7 * READ_NS + 8 * PROGRAM_NS;
    assert_eq!(latencies("", [7, 15]), [alone_ns, 2 * alone_ns + ERASE_NS]);
    assert_eq!(latencies("ftl.concurrent_merges=2", [7, 15]), [alone_ns; 2]);
    assert_eq!(latencies("ftl.concurrent_merges=2", [7, 7]), [alone_ns, 2 * alone_ns + ERASE_NS]);
}

#[test]
fn a_page_whose_merge_is_queued_is_read_where_it_still_is() {
    let log = logged(&drive(4, "block", ""), &[write(7), write(15), write(14), read(8)]).1;
    assert_eq!(log[3].latency_ns, READ_NS);
}

#[test]
fn a_write_to_a_log_does_not_overtake_one_of_the_same_page_in_a_merge() {
    let log = logged(&drive(4, "fast", ""), &[0, 5, 5].map(write)).1;
    assert_eq!(log[2].latency_ns, log[1].latency_ns + PROGRAM_NS);
}

#[test]
fn fast_keeps_a_sequential_log_until_it_is_broken_or_needed() {
    let upkeep_of = |lpns: &[u64]| upkeep(&after_writing("fast", "", lpns.iter().copied()));
    assert_eq!(upkeep_of(&[0, 1, 2, 11]), [0; 5]);
    assert_eq!(upkeep_of(&[0, 1, 2, 8]), [0, 1, 0, 5, 1]);
    assert_eq!(upkeep_of(&[0, 1, 2, 0]), [0, 1, 0, 5, 1]);
    // The new page goes with the merge, so only seven are copied.
    assert_eq!(upkeep_of(&[0, 1, 5]), [0, 0, 1, 7, 2]);
}

#[test]
fn fast_merges_the_blocks_that_are_still_valid_in_its_oldest_log() {
    // The first log has blocks 0 to 3, but block 3's page is overwritten in the second.
    let first_log = [1, 9, 2, 17, 25, 10, 3, 18];
    let fill = |count| first_log.into_iter().chain(std::iter::repeat_n(25, count));
    assert_eq!(upkeep(&after_writing("fast", "", fill(16))), [0; 5]);
    assert_eq!(upkeep(&after_writing("fast", "", fill(17))), [0, 0, 3, 24, 4]);
    // Nothing in the second is valid, so it is only erased.
    assert_eq!(upkeep(&after_writing("fast", "", fill(25))), [0, 0, 3, 24, 5]);
}

#[test]
fn fast_merges_a_block_fully_even_if_it_has_a_sequential_log() {
    // Page 5 is all that is still valid in the oldest random log when the last write needs it.
    let figures = after_writing("fast", "", [5, 0].into_iter().chain([9; 24]));
    assert_eq!(upkeep(&figures), [0, 0, 1, BLOCK, 3]);
    assert_eq!(figures.flash.invalidated_pages, 26 + BLOCK);
}

#[test]
fn a_kast_merge_never_exceeds_k_blocks_of_copies() {
    let mut rng = Rng::seed_from_u64(1);
    let writes = one_by_one((0..1500).map(|_| write(rng.random_range(0..24 * BLOCK))));
    // With one plane and one write at a time, a merge lasts just as long as its commands.
    let longest_ns = |kind, settings: &str| {
        logged(&drive(1, kind, settings), &writes).0.summary.figures.merges.counts.longest_ns
    };
    let bound_ns = |k| k * BLOCK * (READ_NS + PROGRAM_NS) + (k + 1) * ERASE_NS;
    for k in [1, 2, 3] {
        assert_eq!(longest_ns("kast", &format!("ftl.kast.associativity={k}")), bound_ns(k));
    }
    assert!(longest_ns("fast", "") > bound_ns(3));
}

#[test]
fn kast_pads_small_gaps_and_turns_broken_logs_random() {
    let written = |lpns: &[u64]| {
        let figures = after_writing("kast", "ftl.kast.max_gap=2", lpns.iter().copied());
        (upkeep(&figures), figures.flash.programs_by_cause.padding)
    };
    assert_eq!(written(&[0, 3, 4, 6, 7]), ([1, 0, 0, 0, 1], 3));
    assert_eq!(written(&[0, 4, 5, 6, 7, 1, 2, 3, 3]), ([0; 5], 0));
    // Seven of eight pages is nearly full.
    assert_eq!(written(&[0, 1, 2, 3, 4, 5, 6, 2]), ([0, 1, 0, 1, 1], 0));
}

#[test]
fn kast_takes_a_nearly_full_sequential_log_first_and_then_the_lowest_associativity() {
    let upkeep_of =
        |lpns: Vec<u64>| upkeep(&after_writing("kast", "ftl.kast.associativity=2", lpns));
    let one_each = |blocks: std::ops::Range<u64>| blocks.map(|block| block * BLOCK + 1);
    assert_eq!(upkeep_of(one_each(0..8).collect()), [0; 5]);
    assert_eq!(upkeep_of(one_each(0..9).collect()), [0, 0, 2, 16, 3]);
    assert_eq!(upkeep_of((0..7).chain(one_each(1..8)).collect()), [0, 1, 0, 1, 1]);
    assert_eq!(upkeep_of([1; 8].into_iter().chain(one_each(1..8)).collect()), [0, 0, 1, 8, 2]);
}

#[test]
fn trimmed_pages_read_as_unwritten_and_are_not_copied() {
    for kind in KINDS {
        // Every kind has merged block 0 by the end: 40 pages overflow all four logs.
        let others = (0..40).map(|it| write((it % 20 + 1) * BLOCK + 1 + it / 20));
        let trim = |lpn| page(Op::Trim, lpn);
        let requests = |first: [_; 2]| {
            let last = sized(BLOCK * PAGE, read(0));
            one_by_one(
                [write(2), write(3)].into_iter().chain(first).chain(others.clone()).chain([last]),
            )
        };
        let figures = |first| {
            let device = drive(4, kind, "ftl.kast.associativity=1");
            logged(&device, &requests(first)).0.summary.figures
        };
        let (kept, trimmed) = (figures([read(2), read(5)]), figures([trim(2), trim(5)]));
        assert_eq!(trimmed.requests.unwritten_page_reads, 2, "{kind}");
        let spared = if kind == "block" { 0 } else { 2 };
        assert_eq!(kept.merges.copied_pages - trimmed.merges.copied_pages, spared, "{kind}");
    }
}

#[test]
fn a_merge_uses_copyback_within_a_plane_between_pages_of_equal_parity() {
    let flash = |lpn| {
        let device =
            drive(1, "bast", "commands.copyback=wise ftl.random_logs=1 ftl.sequential_logs=0");
        saturated(&device, &listed(&[write(lpn), write(9)])).flash
    };
    // The logged page is at position 0.
    assert_eq!((flash(2).copybacks, flash(3).copybacks), (8, 7));
}

#[test]
fn one_request_may_call_for_more_merges_than_are_planned_at_once() {
    let device = shaped([2, 1, 1, 1, 32, 64], "ftl.kind=block initial.state=full");
    let all = |request| sized(40 * 64 * PAGE, request);
    let workload = listed(&[all(write(0)), at(1_000_000_000_000, all(read(0)))]);
    let figures = outcome(&device, &workload, &checked(Mode::Timed)).summary.figures;
    assert_eq!(upkeep(&figures), [0, 0, 2560, 2560 * 63, 2560]);
}

#[test]
fn the_checker_does_not_change_an_aged_drive() {
    let workload = open("synthetic:requests=500,reads=30%,size=2KiB");
    for kind in KINDS {
        let device = drive(4, kind, "initial.state=aged");
        let json = |figures| serde_json::to_string(&figures).unwrap();
        let plain = figures(&device, &workload, Mode::Saturated);
        assert_eq!(json(plain), json(saturated(&device, &workload)), "{kind}");
    }
}

#[test]
fn a_drive_wears_out_when_its_spare_blocks_have() {
    let workload = open("synthetic:requests=100000,reads=10%,size=2KiB");
    for kind in KINDS {
        let device = drive(4, kind, "wear.erase_limit=5");
        let options = RunOptions { seed: 2, ..checked(Mode::Saturated) };
        let lifetime = outcome(&device, &workload, &options).summary.lifetime.unwrap();
        // Of the 32 spare blocks, logs have up to four, and VBP-FAST's sets may strand some.
        let fewest = if kind == "vbp-fast" { 16 } else { 28 };
        assert!(lifetime.worn_out && lifetime.retired_blocks >= fewest, "{kind}: {lifetime:?}");
    }
}

#[test]
fn too_little_spare_is_refused_with_the_minimum_which_works() {
    // Of 200 blocks: 10 bad, 4 for logs, and 1 for merges, or 10 in sets of four.
    let minimums = ["0.055", "0.075", "0.075", "0.075", "0.12"];
    for (kind, minimum) in KINDS.into_iter().zip(minimums) {
        let settings = format!(
            "{} geometry.bad_blocks=0.05 ftl.kind={kind} ftl.random_logs=3 ftl.sequential_logs=1 \
             initial.state=full ftl.spare_factor=",
            geometry([4, 1, 1, 1, 50, 8])
        );
        let refusal = try_device("hu2013", &format!("{settings}0.05")).unwrap_err();
        assert!(refusal.contains(&format!("geometry is {minimum};")), "{refusal}");
        let device = device("hu2013", &format!("{settings}{minimum}"));
        assert_eq!(
            random_writes(&device, 2.0, "").summary.figures.requests.total,
            2 * device.user_pages()
        );
    }
}

#[test]
fn mapping_takes_an_entry_for_each_block_and_each_logged_page() {
    // 2,621,440 blocks take 22 bits, so 3 bytes; the host has 2,359,296, and pages take 4 bytes.
    let blocks = 3 * (2_359_296 + 28);
    let fast = blocks + 24 * 64 * 4 + 4 * 3;
    let expected = [
        3 * 2_359_296,
        blocks + 28 * (3 + 64),
        fast,
        blocks + 28 * (8 * 3 + 64 * 2),
        fast + 1_310_720 / 8,
    ];
    for (kind, bytes) in KINDS.into_iter().zip(expected) {
        let device = device("vbp2014", &format!("ftl.kind={kind}"));
        let table = figures(&device, &listed(&[write(0)]), Mode::Timed).mapping_table;
        assert_eq!((table.entry_bits, table.bytes), (22, bytes), "{kind}");
    }
}
