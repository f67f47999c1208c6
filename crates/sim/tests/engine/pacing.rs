//! What slows a modern drive's writes: batches of GC, undone work, and programs of few planes.

use flashlane_sim::Mode;
use flashlane_workload::Op::{Read, Write};

use crate::support::*;

#[test]
fn a_stop_undoes_work_but_never_the_minimum_run() {
    let requests = [kib(Write, 0, 96), at(500_000, kib(Read, 960, 4))];
    let end_ns = |settings: &str| {
        let device = one_tlc_die(&format!("timing.suspend=20us commands.suspend=all {settings}"));
        commands(&logged(&device, &requests).0, "resume")[0].end_ns
    };
    // The cells start at 98,304 ns, and the read holds them up for 74,096 ns.
    let plain_ns = 2_098_304 + 74_096;
    assert_eq!(end_ns("timing.redo=100us"), plain_ns + 100_000);
    assert_eq!(end_ns("timing.redo=1ms"), plain_ns + 401_696);
    assert_eq!(end_ns("timing.redo=1ms timing.min_run=300us"), plain_ns + 101_696);
}

#[test]
fn a_lone_program_unit_is_programmed_plane_by_plane() {
    let wait_ns = |buffer_kib: u64| {
        let device = one_tlc_die(&format!("commands.lone_planes=1 buffer.size={buffer_kib}KiB"));
        let writes = [kib(Write, 0, buffer_kib), kib(Write, 960, 4)];
        logged(&device, &writes).1[1].latency_ns
    };
    assert_eq!(wait_ns(96), 2 * (49_152 + 2_000_000));
    // With a second unit behind it, the first takes both planes at once.
    assert_eq!(wait_ns(192), 2_098_304);
}

#[test]
fn writes_wait_for_batches_of_gc_only_beyond_their_overdraft() {
    // Four dies take about 17,000 such writes a second.
    let light_load = open("synthetic:requests=20000,reads=0%,size=4KiB,gap=150us");
    let run = |settings: &str| {
        let drive = "geometry.channels=4 geometry.pages_per_block=48 initial.state=aged";
        figures(&one_tlc_die(&format!("{drive} {settings}")), &light_load, Mode::Timed)
    };
    let batches = "ftl.superblock.gc_batch=256KiB";
    let (even, hidden) = (run(""), run(batches));
    let felt = run(&format!("{batches} ftl.superblock.overdraft=4KiB"));
    assert_eq!((even.latency_us.write.max, hidden.latency_us.write.max), (Some(0.0), Some(0.0)));
    // A batch's reads wait for programs of 2 ms, which began at any time before.
    let p99_us = felt.latency_us.write.p99.unwrap();
    assert!((1000.0..6000.0).contains(&p99_us), "{p99_us}");
    // Pacing changes when data moves, and not how much.
    assert_within(0.03, felt.write_amplification.unwrap(), even.write_amplification.unwrap());
}
