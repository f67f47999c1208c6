//! Energy, its causes and its tenants, and the power cap.

use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::{Op, Request};

use crate::support::*;

const ALL: &str = "power.idle=1W power.read=0.05W power.program=0.1W power.erase=0.08W \
    power.channel_energy=100pJ power.link_energy=200pJ power.command_energy=1uJ";
/// Eight dies, each on a channel of its own.
const WIDE: &str = "geometry.channels=8 buffer.size=4MiB commands.suspend=all timing.min_run=200us";

fn energy_j(settings: &str, requests: &[Request]) -> f64 {
    logged(&one_tlc_die(settings), requests).0.summary.figures.energy.total_j
}

#[test]
fn each_key_has_the_energy_that_is_worked_out_by_hand() {
    let read = [kib(Op::Read, 0, 4)];
    let write = [kib(Op::Write, 0, 96), Request::flush(1000)];
    assert_eq!(energy_j("", &read), 0.0);
    for (settings, requests, joules) in [
        ("power.read=0.1W", &read[..], 5e-6),
        ("power.program=0.2W buffer.protected=false", &write, 400e-6),
        ("power.idle=2W", &read, 2.0 * 54_096e-9),
        ("power.channel_energy=1nJ", &read, 4096e-9),
        ("power.channel_energy=1nJ geometry.oob_size=2KiB", &read, 4608e-9),
        ("power.channel_energy=1nJ commands.partial_read=false", &read, 16_384e-9),
        ("power.channel_energy=1nJ", &write, 98_304e-9),
        ("power.link_energy=1nJ/B commands.partial_read=false", &read, 4096e-9),
        ("power.command_energy=3uJ", &read, 3e-6),
        // Two planes sense as one command.
        ("power.read=0.1W", &[kib(Op::Read, 0, 32)], 5e-6),
        // Two read groups sense side by side, for 50 and 60 us.
        ("power.read=0.1W commands.read_groups=2", &[read[0], kib(Op::Read, 48, 4)], 6e-6),
    ] {
        assert_within(1e-9, energy_j(settings, requests), joules);
    }
}

#[test]
fn a_suspended_program_draws_no_power_and_pays_for_what_it_does_again() {
    let requests = [kib(Op::Write, 0, 96), at(1_000_000, kib(Op::Read, 960, 4))];
    for (redo, joules) in [("0s", 400e-6), ("100us", 420e-6)] {
        let drive = format!("commands.suspend=all timing.redo={redo}");
        assert_within(
            1e-9,
            energy_j(&format!("{drive} power.program=0.2W power.cap=0.2W"), &requests),
            joules,
        );
    }
}

#[test]
fn gc_has_the_energy_of_its_reads_programs_and_erases() {
    let device =
        shaped([1, 1, 1, 1, 32, 16], &format!("initial.state=aged ftl.spare_factor=0.3 {ALL}"));
    let workload = open("synthetic:requests=2000,reads=0%,size=2KiB,gap=10ms");
    let figures = figures(&device, &workload, Mode::Timed);
    let (moves, erases) = (figures.gc.moved_pages as f64, figures.flash.erases as f64);
    // A page of 2,112 bytes is read in 20 us and programmed in 200, and an erase takes 1.5 ms.
    let expected = moves * (1e-6 + 20e-6 + 2.0 * 2112.0 * 1e-10) + erases * 120e-6;
    let by_cause = &figures.energy.by_cause;
    assert_within(1e-9, by_cause["collection"].as_f64().unwrap(), expected);
    assert_within(
        1e-9,
        by_cause.values().filter_map(|it| it.as_f64()).sum(),
        figures.energy.total_j,
    );
}

#[test]
fn the_power_over_time_sums_to_the_energy_and_keeps_the_cap() {
    let device = one_tlc_die(&format!("{WIDE} {ALL} initial.state=aged power.cap=1.5W"));
    let options =
        RunOptions { look_inside: true, duration_ns: Some(255 << 21), ..checked(Mode::Saturated) };
    let outcome =
        outcome(&device, &open("synthetic:requests=100000,reads=50%,size=16KiB"), &options);
    let watts: Vec<f64> =
        outcome.detail.power.unwrap().watts.iter().map(|it| it.iter().sum()).collect();
    let mean_w = outcome.summary.figures.energy.mean_power_w.unwrap();
    assert_within(0.01, watts.iter().sum::<f64>() / watts.len() as f64, mean_w - 1.0);
    assert!((1.25..=1.5).contains(&mean_w), "{mean_w}");
}

#[test]
fn a_tenant_pays_for_its_own_work() {
    let device = one_tlc_die("power.read=0.1W power.program=0.2W power.command_energy=1uJ");
    let reader = ("requests=100,reads=100%,size=4KiB,gap=10ms", "");
    let writer = ("requests=5,reads=0%,size=96KiB,gap=100ms", "");
    let outcome = outcome(&device, &mix(&[reader, writer]), &checked(Mode::Timed));
    let [reader_j, writer_j] = [0, 1].map(|it| tenants_of(&outcome)[it].energy.total_j);
    assert_within(0.05, reader_j, 100.0 * (6e-6 + 1e-6));
    assert_within(1e-9, writer_j, 5.0 * (400e-6 + 1e-6));
    assert_within(1e-9, reader_j + writer_j, outcome.summary.figures.energy.total_j);
}

#[test]
fn a_cap_admits_as_many_programs_as_it_has_power_for() {
    let workload = open("synthetic:requests=400,reads=0%,size=96KiB,addresses=sequential");
    for (cap, programs) in [("1.2W", 1.0), ("1.7W", 3.0), ("2.6W", 8.0), ("off", 8.0)] {
        let power = format!("power.idle=1W power.program=0.2W power.cap={cap}");
        let device = one_tlc_die(&format!("{WIDE} initial.state=empty {power}"));
        let bytes_per_s = saturated(&device, &workload).throughput_bytes_per_s.write.unwrap();
        assert_within(0.03, bytes_per_s, programs * 98_304.0 / 2_098_304e-9);
    }
}

#[test]
fn a_cap_slows_writes_and_leaves_small_reads_alone() {
    let reader = ("requests=400,reads=100%,size=4KiB,gap=500us", "");
    let writer =
        ("requests=600,reads=0%,size=96KiB,addresses=sequential", "mode='saturated';queue_depth=4");
    let [free, capped] = ["off", "1.5W"].map(|cap| {
        let drive = "geometry.blocks_per_plane=512";
        let device = one_tlc_die(&format!("{WIDE} {drive} {ALL} power.cap={cap}"));
        let outcome = outcome(&device, &mix(&[reader, writer]), &checked(Mode::Timed));
        let alone = mean_read_us(&device);
        let tenants = tenants_of(&outcome);
        (alone, tenants[0].latency_us.read.mean.unwrap(), tenants[1].iops.unwrap())
    });
    assert_eq!(capped.0, free.0);
    assert!(capped.1 <= free.1 && capped.2 < 0.5 * free.2, "{free:?} {capped:?}");
}

fn mean_read_us(device: &flashlane_device::Device) -> Option<f64> {
    let reads = open("synthetic:requests=400,reads=100%,size=4KiB,gap=500us");
    figures(device, &reads, Mode::Timed).latency_us.read.mean
}

#[test]
fn a_read_waits_while_starting_it_would_pass_the_cap() {
    let device = one_tlc_die("geometry.channels=2 power.read=0.1W power.cap=0.1W");
    let (_, log) = logged(&device, &[kib(Op::Read, 0, 4), kib(Op::Read, 96, 4)]);
    let found = log.iter().map(|it| (it.latency_ns, it.throttle_ns, it.contention_ns));
    assert_eq!(found.collect::<Vec<_>>(), [(54_096, 0, 0), (104_096, 50_000, 50_000)]);
}

#[test]
fn a_cap_under_the_idle_power_and_one_operation_is_refused() {
    let refusal = try_device("hu2013", &format!("{ALL} power.cap=1.09W")).unwrap_err();
    assert!(
        refusal.contains("plus the 100mW of one operation") && refusal.contains("1.1W"),
        "{refusal}"
    );
    device("hu2013", &format!("{ALL} power.cap=1.1W"));
}

#[test]
fn a_copyback_that_is_still_sensing_has_spent_nothing_on_its_program() {
    let settings = "initial.state=aged ftl.spare_factor=0.25 commands.copyback=blind \
        timing.read=500us power.read=1W power.program=1W";
    let device = shaped([1, 1, 1, 1, 32, 16], settings);
    let mut drive =
        flashlane_sim::Simulation::new(&device, &checked(Mode::Timed), None, &mut ()).unwrap();
    drive.set_gc(flashlane_sim::GcMode::Now).unwrap();
    drive.advance(100_000, &mut ()).unwrap();
    let parts = drive.take_figures().unwrap().energy.by_part;
    // All of the first 100 us but the command's cycles.
    assert_within(0.01, parts.read, 100e-6);
    assert_eq!(parts.program, 0.0);
}
