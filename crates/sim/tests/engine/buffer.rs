//! The write buffer, by hand.

use flashlane_workload::Op;

use crate::support::*;

const WRITE: u64 = 252_975;

#[test]
fn it_flushes_only_when_a_write_finds_it_full_and_that_write_waits() {
    let requests = one_by_one([write(0), write(1), write(0), read(1), write(2), read(1), read(0)]);
    let (outcome, log) = logged(&device("hu2013", "buffer.size=4KiB"), &requests);
    assert_eq!(
        log.iter().map(|it| it.latency_ns).collect::<Vec<_>>(),
        [0, 0, 0, 0, WRITE, 72_975, 0]
    );
    let figures = outcome.summary.figures;
    let buffer = figures.buffer.unwrap();
    assert_eq!((buffer.read_hit_rate, buffer.write_hit_rate), (Some(2.0 / 3.0), Some(0.25)));
    assert_eq!((buffer.dirty_pages, figures.flash.programs), (2, 1));
}

#[test]
fn each_waiting_write_gets_its_own_flush_and_a_slot_frees_when_its_program_ends() {
    let found = latencies("buffer.size=4KiB", &[0, 1, 2, 3, 4].map(write));
    assert_eq!(found, [0, 0, WRITE, WRITE, 2 * WRITE]);
}

#[test]
fn block_lru_flushes_a_whole_logical_block() {
    let requests = one_by_one([0, 64, 1, 65, 2, 128].map(write));
    let programs = |policy| {
        let device = device("hu2013", &format!("buffer.size=10KiB buffer.policy={policy}"));
        logged(&device, &requests).0.summary.figures.flash.programs
    };
    assert_eq!((programs("lru"), programs("block-lru")), (1, 2));
}

#[test]
fn a_partial_write_of_a_buffered_page_needs_no_read_and_a_trim_frees_its_slot() {
    let requests =
        one_by_one([write(0), sized(512, write(0)), page(Op::Trim, 0), write(1), read(0)]);
    let settings = "buffer.size=2KiB initial.state=full geometry.blocks_per_plane=16";
    let flash = logged(&device("hu2013", settings), &requests).0.summary.figures.flash;
    assert_eq!((flash.reads, flash.programs), (0, 0));
}

/// Making room for a write's first page may flush an older copy of its second. That copy once went
/// under the newer write's name, so the durability checker saw one version erased and programmed again.
#[test]
fn a_flush_that_makes_room_for_a_write_carries_the_older_data() {
    let settings = "buffer.size=8KiB buffer.protected=false allocation.strategy=F \
        timing.program=900us timing.erase=3us ftl.spare_factor=0.5 host.queue_depth=2";
    let workload = open("synthetic:requests=4000,reads=0%,size=4KiB,align=2KiB,span=24KiB");
    let figures = saturated(&shaped([4, 1, 2, 2, 5, 1], settings), &workload);
    assert!(figures.flash.erases > 1000);
}
