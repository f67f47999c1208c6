//! The SLC cache. On the one die of these tests, a superblock holds 192 KiB, or 64 KiB in SLC mode.

use flashlane_device::Device;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::{Op, Request};

use crate::support::*;

const SECOND_NS: u64 = 1_000_000_000;

fn cached(settings: &str) -> Device {
    one_tlc_die(&format!("slc.size=384KiB slc.program=200us slc.read=20us {settings}"))
}

/// Writes of 32 KiB in a row, all at one second.
fn burst(second: u64, offset_kib: u64, size_kib: u64) -> Vec<Request> {
    let offsets = (offset_kib..offset_kib + size_kib).step_by(32);
    offsets.map(|offset| at(second * SECOND_NS, kib(Op::Write, offset, 32))).collect()
}

/// A read that only keeps the run going until a second.
fn wait_until(second: u64) -> Vec<Request> {
    vec![at(second * SECOND_NS, kib(Op::Read, 0, 4))]
}

fn run(device: &Device, parts: &[Vec<Request>]) -> Figures {
    outcome(device, &listed(&parts.concat()), &checked(Mode::Timed)).summary.figures
}

/// What was cached, folded and bypassed.
fn kib_of(figures: &Figures) -> [u64; 3] {
    ["host_bytes", "folded_bytes", "bypassed_bytes"].map(|it| statistic(figures, "slc", it) >> 10)
}

#[test]
fn a_program_unit_is_one_page_on_each_plane_and_takes_the_times_of_slc_mode() {
    let reads = [(1, 0), (100, 16)]
        .map(|(ms, offset_kib)| at(ms * 1_000_000, kib(Op::Read, offset_kib, 4)));
    let (outcome, log) = logged(&cached(""), &[&[kib(Op::Write, 0, 32)], &reads[..]].concat());
    let program = commands(&outcome, "program")[0];
    assert_eq!((program.slc, program.planes, program.end_ns), (true, 2, 2 * 16_384 + 200_000));
    assert_eq!([log[1].latency_ns, log[2].latency_ns], [20_000 + 4096; 2]);
    assert_eq!(outcome.summary.figures.flash.programs_by_cause.host, 2);
}

#[test]
fn a_flush_pads_and_programs_one_page_on_each_plane() {
    let (_, log) =
        logged(&cached("buffer.protected=false"), &[kib(Op::Write, 0, 4), Request::flush(1000)]);
    assert_eq!(log[1].latency_ns, 232_768);
}

#[test]
fn writes_bypass_a_full_cache_and_go_at_the_pace_of_dense_flash() {
    let (outcome, _) = logged(&cached(""), &burst(0, 0, 384 + 192));
    assert_eq!(kib_of(&outcome.summary.figures), [384, 0, 192]);
    let ends_ns = Vec::from_iter(commands(&outcome, "program").iter().map(|it| it.end_ns));
    let cached_ns = 12 * 232_768;
    assert_eq!(ends_ns[11..], [cached_ns, cached_ns + 2_098_304, cached_ns + 2 * 2_098_304]);
    assert_eq!(outcome.summary.figures.write_amplification, Some(1.0));
}

#[test]
fn a_rest_folds_the_cache_by_real_reads_and_programs_and_gives_it_back() {
    let (outcome, _) = logged(&cached(""), &[burst(0, 0, 384), burst(10, 3072, 384)].concat());
    let figures = &outcome.summary.figures;
    assert_eq!(kib_of(figures), [768, 384, 0]);
    let by_cause = &figures.flash.programs_by_cause;
    assert_eq!((by_cause.host, by_cause.fold, figures.flash.reads), (48, 24, 24));
    assert_eq!((figures.write_amplification, figures.flash.erases), (Some(1.5), 12));
    let first_read = commands(&outcome, "read")[0];
    assert_eq!((first_read.cause, first_read.slc, first_read.start_ns), ("fold", true, SECOND_NS));

    let restless = run(&cached("slc.idle_after=11s"), &[burst(0, 0, 384), burst(10, 3072, 384)]);
    assert_eq!(kib_of(&restless), [384, 0, 384]);
}

#[test]
fn without_a_bypass_every_write_waits_for_a_fold() {
    for state in ["full", "aged", "empty"] {
        let device = cached(&format!("slc.bypass=false initial.state={state}"));
        let [cached, folded, bypassed] = kib_of(&run(&device, &[burst(0, 0, 6144)]));
        assert_eq!((cached, bypassed), (6144, 0), "{state}");
        assert!((6144 - 384 - 64..=6144 - 384).contains(&folded), "{state}: {folded}");
    }
}

#[test]
fn without_a_bypass_an_aged_drive_paces_its_writes_and_never_stalls_for_a_victim() {
    let small = "geometry.pages_per_block=192 timing.erase=625us slc.size=64MiB host.queue_depth=1";
    let device = device("client-tlc", &format!("{small} initial.state=aged slc.bypass=false"));
    let workload = open("synthetic:requests=512,reads=0%,size=1MiB,addresses=sequential");
    // A victim of 192 MiB takes about 150 ms.
    let longest_us = figures(&device, &workload, Mode::Saturated).latency_us.write.max.unwrap();
    assert!(longest_us < 50_000.0, "{longest_us}");
}

#[test]
fn writes_get_through_where_padding_takes_back_what_gc_gains() {
    let drive = "geometry.pages_per_block=3 slc.size=0B slc.dynamic=0.3 ftl.spare_factor=0.08";
    let rules = "slc.bypass=false buffer.protected=false gc.placement=none initial.state=empty";
    let workload = open("synthetic:requests=6000,reads=0%,size=4KiB");
    assert_eq!(saturated(&cached(&format!("{drive} {rules}")), &workload).requests.total, 6000);
}

#[test]
fn a_write_that_waits_for_a_fold_counts_that_as_background_work() {
    let (_, log) = logged(&cached("slc.bypass=false buffer.size=192KiB"), &burst(0, 0, 1024));
    assert_eq!(log[11].collection_ns, 0);
    assert!(log[31].collection_ns > 1_000_000, "{:?}", log[31]);
}

/// The drive has 48 superblocks of capacity, and the cache may borrow half of those that are unused.
#[test]
fn the_cache_shrinks_as_the_drive_fills_and_grows_after_a_trim() {
    let cached_kib = |settings: &str, before: Vec<Request>| {
        let device = cached(&format!("slc.dynamic=0.5 {settings}"));
        kib_of(&run(&device, &[before, burst(100, 4608, 3072)]))[0]
    };
    for (fill, superblocks) in [(0.0, 6 + 24), (0.25, 6 + 18), (0.5, 6 + 12), (1.0, 6)] {
        assert_eq!(cached_kib(&format!("initial.fill={fill}"), vec![]), superblocks * 64, "{fill}");
    }
    for ageing in ["drawn", "simulated"] {
        let aged = format!("initial.fill=0.5 initial.state=aged initial.ageing={ageing}");
        assert!((17 * 64..=18 * 64).contains(&cached_kib(&aged, vec![])), "{ageing}");
    }
    let trim = |second| vec![at(second * SECOND_NS, kib(Op::Trim, 4608, 4608))];
    assert_eq!(cached_kib("", trim(100)), 18 * 64);
    assert_eq!(cached_kib("initial.state=aged", trim(0)), 18 * 64);
}

#[test]
fn borrowed_flash_is_folded_when_space_runs_short() {
    let figures = run(&cached("slc.dynamic=1 initial.state=empty"), &[burst(0, 0, 9216)]);
    let [cached, folded, bypassed] = kib_of(&figures);
    assert_eq!((cached, bypassed), (54 * 64, 9216 - 54 * 64));
    // Beside 48 superblocks of data, 16 are spare, and each that stays in SLC mode wastes two thirds.
    assert!((30 * 64..=48 * 64).contains(&folded), "{folded}");
}

#[test]
fn a_superblock_that_has_been_overwritten_is_reused_without_a_rest() {
    let figures = run(&cached("buffer.size=192KiB"), &vec![burst(0, 0, 128); 20]);
    assert_eq!(kib_of(&figures), [20 * 128, 0, 0]);
}

#[test]
fn many_pauses_cause_few_erases() {
    let device = cached("geometry.pages_per_block=96 slc.size=1MiB");
    let writes = Vec::from_iter((0..64).map(|it| burst(2 * it, 32 * it, 32)));
    let figures = run(&device, &[writes.concat(), wait_until(200)]);
    // A superblock takes 32 such writes, and is erased once it has had a quarter of them.
    assert_eq!((kib_of(&figures), figures.flash.erases), ([2048, 2048, 0], 2 * 64 / 8));
}

#[test]
fn a_fold_takes_data_to_the_stream_of_its_hint() {
    let hinted = (0..)
        .zip(burst(0, 0, 384))
        .map(|(index, write)| Request { hint: if index % 4 == 0 { 1 } else { 2 }, ..write });
    let device = cached("gc.placement=hints ftl.superblock.handles=2");
    let streams = &run(&device, &[hinted.collect(), wait_until(10)]).ftl["streams"];
    let moved_in = ["0", "1", "2", "3"].map(|it| streams[it]["moved_in"].as_u64().unwrap());
    assert_eq!(moved_in, [0, 24, 72, 0]);
}

#[test]
fn the_erases_of_folds_project_no_lifetime() {
    let figures = run(&cached("initial.fill=0.5"), &[burst(0, 4608, 384), wait_until(10)]);
    assert_eq!((figures.flash.erases, figures.endurance.tbw_bytes), (12, None));
}

#[test]
fn parity_protects_the_cache_too() {
    let device = cached("geometry.channels=2 ftl.superblock.parity=true ftl.spare_factor=0.7");
    let by_cause = run(&device, &[burst(0, 0, 384)]).flash.programs_by_cause;
    assert_eq!((by_cause.host, by_cause.parity), (24, 24));
}

#[test]
fn fast_forward_reaches_the_steady_state_of_a_full_replay() {
    let workload = open("synthetic:requests=2000,reads=0%,size=4KiB");
    for bypass in [true, false] {
        let device = cached(&format!("geometry.blocks_per_plane=512 slc.bypass={bypass}"));
        let [full, fast] = [false, true].map(|fast_forward| {
            let options =
                RunOptions { steady_state: true, fast_forward, ..checked(Mode::Saturated) };
            outcome(&device, &workload, &options).summary.figures.write_amplification.unwrap()
        });
        assert_within(0.02, fast, full);
    }
}

#[test]
fn a_cache_that_cannot_work_is_refused_with_the_remedy() {
    // Of 63 spare superblocks, GC needs 3 and 2% of the data, which is 12.4. Each holds 512 MiB.
    for (settings, said) in [
        ("slc.size=24GiB", "use at most --set slc.size=24064MiB"),
        ("ftl.kind=page", "ftl.kind = \"page\" has none"),
        ("ftl.kind=zoned slc.size=0B", "--set slc.dynamic=0"),
        ("geometry.pages_per_wordline=1 timing.read=50us", "this flash is SLC already"),
        ("buffer.size=192KiB", "use --set buffer.size=384KiB or more"),
    ] {
        let refusal = try_device("client-tlc", settings).unwrap_err();
        assert!(refusal.contains(said), "{refusal}");
    }
    assert!(try_device("client-tlc", "slc.size=24064MiB").is_ok());
}
