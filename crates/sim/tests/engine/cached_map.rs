//! The superblock FTL with its map on flash.

use flashlane_device::Device;
use flashlane_sim::Mode;
use flashlane_workload::{Op, Request};

use crate::support::*;

/// A page of the map has 4,096 entries, so it maps 16 MiB.
const MAPPED_KIB: u64 = 16 << 10;
/// The read of a unit, and that of a whole page.
const UNIT_NS: u64 = 50_000 + 4_096;
const PAGE_NS: u64 = 50_000 + 16_384;

/// [`one_tlc_die`] with 576 MiB for the host, whose map has 36 pages.
fn drive(settings: &str) -> Device {
    one_tlc_die(&format!("geometry.pages_per_block=384 timing.read=50us {settings}"))
}

fn first_of(map_page: u64) -> Request {
    kib(Op::Read, map_page * MAPPED_KIB, 4)
}

fn latencies_with(settings: &str, requests: &[Request]) -> Vec<u64> {
    logged(&drive(settings), requests).1.iter().map(|it| it.latency_ns).collect()
}

#[test]
fn a_miss_first_reads_the_page_of_the_map_and_the_least_recently_used_goes() {
    let reads = one_by_one([0, 1, 0, 2, 0, 1].map(first_of));
    let (hit, miss) = (UNIT_NS, PAGE_NS + UNIT_NS);
    let found = latencies_with("ftl.superblock.map_cache=32KiB", &reads);
    assert_eq!(found, [miss, miss, hit, miss, hit, miss]);
    assert_eq!(latencies_with("ftl.superblock.map_cache=1MiB", &reads), [hit; 6]);
}

#[test]
fn the_hosts_memory_holds_what_the_controller_has_no_room_for() {
    let settings =
        "ftl.superblock.map_cache=16KiB ftl.superblock.hmb=16KiB ftl.superblock.hmb_latency=3us";
    let (outcome, log) = logged(&drive(settings), &one_by_one([0, 1, 0, 0, 2, 1].map(first_of)));
    let waits = Vec::from_iter(log.iter().map(|it| (it.latency_ns - UNIT_NS, it.contention_ns)));
    assert_eq!(waits, [PAGE_NS, PAGE_NS, 3_000, 0, PAGE_NS, PAGE_NS].map(|ns| (ns, ns)));
    let figures = &outcome.summary.figures;
    assert_eq!(["misses", "hmb_hits"].map(|it| statistic(figures, "map_cache", it)), [4, 1]);
    assert_eq!(commands(&outcome, "read").iter().filter(|it| it.cause == "map").count(), 4);
}

#[test]
fn a_lookup_counts_once_though_it_waits_or_is_part_of_a_partial_write() {
    let partial = request(Op::Write, 1_000_000, 1 << 20, 512);
    let requests = [first_of(0), kib(Op::Read, 512, 4), kib(Op::Read, 1024, 4), partial];
    let figures = logged(&drive("ftl.superblock.map_cache=16KiB"), &requests).0.summary.figures;
    assert_eq!(figures.ftl["map_cache"]["hit_rate"], 0.75);
    assert_eq!((statistic(&figures, "map_cache", "misses"), figures.flash.reads), (1, 5));
}

#[test]
fn uniform_reads_hit_in_proportion_to_the_cached_share_and_write_nothing() {
    let reads = open("synthetic:requests=20000,reads=100%,size=4KiB");
    for state in ["full", "aged"] {
        let sizes = "ftl.superblock.map_cache=48KiB ftl.superblock.hmb=96KiB";
        let device = drive(&format!("{sizes} host.queue_depth=1 initial.state={state}"));
        let found = figures(&device, &reads, Mode::Saturated);
        assert_within(0.05, found.ftl["map_cache"]["hit_rate"].as_f64().unwrap(), 9.0 / 36.0);
        assert_eq!(found.flash.programs, 0);
    }
}

#[test]
fn changed_pages_are_written_when_evicted_a_program_unit_at_a_time() {
    // Of 13 pages, 12 are evicted, and a program unit holds 6.
    let writes = (0..26).map(|it| kib(Op::Write, it / 2 * MAPPED_KIB + it % 2 * 64, 4));
    let outcome = logged(&drive("ftl.superblock.map_cache=16KiB"), &one_by_one(writes)).0;
    assert_eq!(outcome.summary.figures.flash.programs_by_cause.map, 12);
    assert_eq!(commands(&outcome, "program").iter().filter(|it| it.cause == "map").count(), 2);
}

#[test]
fn the_changes_of_gc_are_written_back_in_batches() {
    // The host fills 5 of the 36 pages in order, and GC moves units of the others.
    let device = drive("ftl.superblock.map_cache=16KiB initial.state=aged");
    let writes = open("synthetic:requests=20000,reads=0%,size=4KiB,addresses=sequential");
    let found = saturated(&device, &writes);
    // The journal keeps a superblock's 3,072 changes, so the oldest of some 33 pages has twice the mean.
    let moved_units = 4.0 * found.gc.moved_pages as f64;
    assert!(moved_units > 10_000.0, "{moved_units}");
    let expected = 5.0 + moved_units / (2.0 * 3072.0 / 33.0);
    assert_within(0.2, found.flash.programs_by_cause.map as f64, expected);
}

#[test]
fn the_maps_log_wears_the_whole_drive_and_not_a_few_blocks() {
    let device = drive("ftl.superblock.map_cache=16KiB initial.state=aged buffer.size=96KiB");
    let found =
        figures(&device, &open("synthetic:requests=60000,reads=0%,size=4KiB"), Mode::Saturated);
    // Its three rows of 768 pages alone would be erased over ten times each.
    assert!(found.flash.programs_by_cause.map > 30 * 768);
    assert!(found.erase_counts.range <= 8, "{:?}", found.erase_counts);
}

#[test]
fn the_map_is_moved_when_its_reads_pass_the_limit() {
    // Every read misses. The even pages of the map share a block, and their data lies apart.
    let device = drive("ftl.superblock.map_cache=16KiB media.disturb_limit=50");
    let reads = |count: u64| {
        let requests = (0..count).map(|it| first_of(it % 18 * 2));
        logged(&device, &one_by_one(requests)).0.summary.figures.flash
    };
    assert_eq!((reads(40).erases, reads(60).erases), (0, 2));
    assert!(reads(60).programs_by_cause.map >= 36);
}

#[test]
fn random_reads_of_the_dramless_preset_slow_once_their_span_outgrows_its_cache() {
    let device = device("client-dramless", "initial.state=full host.queue_depth=1");
    let [small, large, whole] = ["1GiB", "16GiB", "900GiB"].map(|span| {
        let reads = open(format!("synthetic:requests=20000,reads=100%,size=4KiB,span={span}"));
        figures(&device, &reads, Mode::Saturated).latency_us.read.mean.unwrap()
    });
    assert_within(0.07, large, small);
    assert!(whole > 1.6 * small, "{small} and {whole}");
}

#[test]
fn a_cache_under_one_page_is_refused_with_the_remedy() {
    let refusal = try_device("nvme-tlc", "ftl.superblock.map_cache=8KiB").unwrap_err();
    assert!(refusal.contains("cannot hold one page of the map"), "{refusal}");
    assert!(refusal.contains("ftl.superblock.map_cache") && refusal.contains("16KiB"), "{refusal}");
}
