//! The superblock FTL: its layout, parity, pacing, trims, initial states and presets.

use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Op::{Read, Trim, Write};

use crate::support::*;

#[test]
fn program_units_go_round_the_dies_channel_first_and_parity_rotates() {
    // Dies 0 and 1 are on the first channel, so the order is 0, 2, 1, 3.
    let drive =
        "geometry.channels=2 geometry.chips_per_channel=2 initial.state=empty ftl.spare_factor=0.4";
    let programs = |settings: &str| {
        let writes = one_by_one((0..6).map(|unit| kib(Write, 96 * unit, 96)));
        let outcome = logged(&one_tlc_die(&format!("{drive} {settings}")), &writes).0;
        let mut programs = commands(&outcome, "program");
        programs.sort_by_key(|it| (it.start_ns / 1_000_000_000, it.cause));
        let parity_pages = outcome.summary.figures.flash.programs_by_cause.parity;
        (
            Vec::from_iter(programs.iter().map(|it| (it.die, it.page, it.cause == "parity"))),
            parity_pages,
        )
    };
    let data = |places: &[(u32, u32)]| {
        Vec::from_iter(places.iter().map(|&(die, page)| (die, page, false)))
    };
    let round_by_round = data(&[(0, 0), (2, 0), (1, 0), (3, 0), (0, 3), (2, 3)]);
    assert_eq!(programs(""), (round_by_round.clone(), 0));
    // Narrower superblocks are open on each group of dies, so one stream still uses them all.
    assert_eq!(programs("ftl.superblock.dies=2").0, round_by_round);
    let with_parity = [
        data(&[(2, 0), (1, 0), (3, 0)]),
        vec![(0, 0, true)],
        data(&[(0, 3), (1, 3), (3, 3)]),
        vec![(2, 3, true)],
    ];
    assert_eq!(programs("ftl.superblock.parity=true"), (with_parity.concat(), 12));
}

#[test]
fn a_write_of_part_of_a_unit_reads_it_first() {
    let (outcome, log) = logged(&one_tlc_die(""), &[request(Write, 0, 512, 1024)]);
    assert_eq!((log[0].latency_ns, outcome.summary.figures.flash.reads), (54_096, 1));
}

#[test]
fn a_trim_does_not_wait_for_a_partly_filled_program_unit() {
    let requests = one_by_one([kib(Write, 0, 4), kib(Trim, 0, 8), kib(Read, 0, 12)]);
    let (outcome, log) = logged(&one_tlc_die(""), &requests);
    assert_eq!((log[1].latency_ns, outcome.summary.figures.requests.unwritten_page_reads), (0, 2));
}

#[test]
fn a_drive_written_in_order_moves_nothing() {
    let device = one_tlc_die("geometry.channels=2");
    let writes = 3 * device.capacity_bytes() / (96 << 10);
    let figures = saturated(
        &device,
        &open(format!("synthetic:requests={writes},reads=0%,size=96KiB,sequential=100%")),
    );
    assert_eq!((figures.write_amplification, figures.gc.moved_pages), (Some(1.0), 0));
    assert!(figures.gc.collections >= 2 * 48);
}

#[test]
fn a_drive_filled_at_once_equals_one_written_unit_by_unit() {
    for settings in [
        "",
        "ftl.superblock.dies=2 gc.policy=fifo",
        "ftl.superblock.parity=true gc.placement=sepbit",
        "geometry.bad_blocks=0.05 gc.placement=dac gc.policy=cost-benefit",
    ] {
        let [at_once, one_by_one] = ["full", "reads"].map(|state| {
            let device = one_tlc_die(&format!(
                "geometry.channels=4 ftl.spare_factor=0.41 {settings} initial.state={state}"
            ));
            let all = request(Read, 0, 0, device.capacity_bytes());
            let writes =
                (0..9000).map(|it| at(1 << 30, kib(Write, it * it % device.user_pages() * 4, 4)));
            let outcome = logged(&device, &Vec::from_iter([all].into_iter().chain(writes))).0;
            assert!(outcome.summary.figures.gc.collections > 0);
            format!("{:?}", outcome.summary.figures)
        });
        assert_eq!(at_once, one_by_one, "{settings}");
    }
}

#[test]
fn fill_serves_every_ftl() {
    for kind in flashlane_ftl::KINDS {
        let settings =
            "ftl.superblock.unit=1KiB buffer.size=64KiB ftl.spare_factor=0.5 initial.fill=25%";
        for state in ["full", "aged"] {
            let device = shaped(
                [2, 1, 2, 2, 32, 16],
                &format!("{settings} ftl.kind={} initial.state={state}", kind.name),
            );
            let figures =
                saturated(&device, &listed(&[request(Read, 0, 0, device.addressable_bytes())]));
            assert_eq!(
                figures.requests.unwritten_page_reads,
                device.user_pages() / 4 * 3,
                "{}",
                kind.name
            );
        }
    }
}

#[test]
fn paced_writes_slow_evenly() {
    // Moving a superblock of 6,144 units takes 256 programs on 4 dies: over 100 ms.
    let device = one_tlc_die(
        "geometry.channels=4 geometry.pages_per_block=192 ftl.spare_factor=0.2 initial.state=aged \
         host.queue_depth=32",
    );
    let figures = saturated(&device, &open("synthetic:requests=60000,reads=0%,size=4KiB"));
    assert!(figures.gc.collections > 15);
    assert!(figures.latency_us.write.max.unwrap() < 25_000.0, "{:?}", figures.latency_us);
}

#[test]
fn paced_writes_keep_one_rate_while_a_victim_is_moved() {
    // A victim gives the host about 80,000 writes, so these spans are parts of the first.
    let device = device("nvme-tlc", "initial.state=aged ftl.spare_factor=0.15");
    let workload = open("synthetic:requests=70000,reads=0%,size=4KiB");
    let options = RunOptions { mode: Mode::Saturated, log_requests: true, ..Default::default() };
    let mut log = Vec::new();
    flashlane_sim::run(&device, &workload, &options, &mut log).unwrap();
    let span_ns = |first: usize| (log[first + 15_000].arrival_ns - log[first].arrival_ns) as f64;
    assert_within(0.1, span_ns(15_000), span_ns(50_000));
}

#[test]
fn settings_that_cannot_work_are_refused_with_the_remedy() {
    for (settings, said) in [
        ("buffer.size=188KiB", "use --set buffer.size=192KiB or more"),
        ("buffer.size=1MiB gc.placement=dac", "use --set buffer.size=1152KiB or more"),
        ("ftl.superblock.unit=6KiB", "does not divide geometry.page_size = 16KiB"),
        ("ftl.superblock.dies=5", "1, 2, 4, 8, 16 or 32"),
        ("ftl.superblock.dies=1", "two dies or more"),
        ("timing.read=[50us,60us]", "lists 2 times, and geometry.pages_per_wordline is 3"),
        ("timing.program=[1ms]", "lists 1 times"),
        ("geometry.pages_per_block=769", "a multiple of geometry.pages_per_wordline"),
        ("commands.read_groups=3", "1, 2 or 4"),
        // 681 of 684 superblocks, of which 31 parts in 32 hold 1.02 times the data.
        ("ftl.spare_factor=0.035", "The minimum for this geometry is 0.0545;"),
    ] {
        let refusal = try_device("nvme-tlc", settings).unwrap_err();
        assert!(refusal.contains(said), "{refusal}");
    }
}

#[test]
fn aged_nvme_tlc_lands_among_real_drives_of_its_class() {
    let run = |settings: &str, keys: &str| {
        let device = device("nvme-tlc", &format!("initial.state=aged {settings}"));
        figures(&device, &open(format!("synthetic:size=4KiB,{keys}")), Mode::Saturated)
    };
    let lone_us =
        run("host.queue_depth=1", "requests=1000,reads=100%").latency_us.read.mean.unwrap();
    assert!((60.0..=100.0).contains(&lone_us), "{lone_us}");
    let deep = run("", "requests=50000,reads=100%").iops.unwrap();
    assert!(deep > 400_000.0, "{deep}");
    let writes = run("", "requests=200000,reads=0%").iops.unwrap();
    assert!((50_000.0..=250_000.0).contains(&writes), "{writes}");

    let mixed = open("synthetic:size=4KiB,requests=40000,reads=50%,gap=12us");
    let [with, without] = ["all", "off"].map(|suspend| {
        let device = device("nvme-tlc", &format!("initial.state=aged commands.suspend={suspend}"));
        figures(&device, &mixed, Mode::Timed).latency_us.read.p99.unwrap()
    });
    assert!(without > 3.0 * with, "{with} and {without}");
    println!("{lone_us} us, {deep} reads/s, {writes} writes/s, p99 of {with} and {without} us");
}

#[test]
fn units_beyond_two_to_the_32_are_told_from_those_below() {
    let device = device("nvme-qlc", "ftl.superblock.unit=4KiB initial.state=full");
    assert!(device.user_pages() > 3 << 32);
    let unit = |op, lpn: u64| request(op, 0, lpn << 12, 4096);
    let high = (2 << 32) + 5;
    // A whole program unit, so that the last read finds its new place on flash.
    let rewrite = request(Write, 0, high << 12, 256 << 10);
    let requests = [unit(Trim, high), unit(Read, 5), unit(Read, high), rewrite, unit(Read, high)];
    let figures =
        outcome(&device, &listed(&one_by_one(requests)), &RunOptions::default()).summary.figures;
    assert_eq!((figures.requests.unwritten_page_reads, figures.flash.reads), (1, 2));
}
