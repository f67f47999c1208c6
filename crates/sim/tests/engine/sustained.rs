//! What a saturated run reports when a write buffer hides the flash from the host.

use flashlane_device::Device;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{Mode, RunOptions};

use crate::support::*;

/// A program of `hu2013`, with its transfer.
const WRITE_S: f64 = 252_975e-9;

fn writes(device: &Device, requests: u64) -> Figures {
    let size = device.logical_page_bytes();
    let workload = open(format!("synthetic:requests={requests},reads=0%,size={size}B"));
    figures(device, &workload, Mode::Saturated)
}

fn one_die(settings: &str) -> Device {
    shaped([1, 1, 1, 1, 4096, 64], &format!("buffer.size=16MiB {settings}"))
}

#[test]
fn one_die_sustains_one_program_after_another_whatever_its_buffer_holds() {
    for settings in ["", "buffer.flush=eager", "host.link_rate=12MB/s", "buffer.size=1MiB"] {
        let found = writes(&one_die(settings), 5000);
        let programs = found.flash.programs as f64;
        assert_within(0.01, found.duration_s, programs * WRITE_S);
        assert_within(1e-9, found.iops.unwrap(), 5000.0 / found.duration_s);
        assert!(programs > 4900.0 && found.utilization.die.unwrap() <= 1.0);
    }
}

#[test]
fn a_slow_link_sets_the_pace_and_the_flush_adds_nothing() {
    for flush in ["when-full", "eager"] {
        let device = one_die(&format!("host.link_rate=2048kB/s buffer.flush={flush}"));
        assert_within(0.001, writes(&device, 5000).iops.unwrap(), 1000.0);
    }
}

#[test]
fn a_run_that_a_time_ends_has_the_same_rate() {
    let workload = open("synthetic:requests=1e6,reads=0%,size=2KiB");
    let options = RunOptions { duration_ns: Some(400_000_000), ..checked(Mode::Saturated) };
    let found = outcome(&one_die("buffer.flush=eager"), &workload, &options).summary.figures;
    assert_eq!((found.duration_s, found.buffer.unwrap().backlog_pages), (0.4, 8192));
    assert_within(0.01, found.iops.unwrap(), 1.0 / WRITE_S);
}

#[test]
fn a_saturated_tenant_waits_for_the_flush_and_a_fio_job_does_not() {
    let device = one_die("buffer.flush=eager controller.write_interval=10us");
    let tenants = mix(&[
        ("requests=5000,reads=0%,size=2KiB", "mode='saturated'"),
        ("requests=1000,reads=0%,size=2KiB,gap=1s", ""),
    ]);
    let options = RunOptions { duration_ns: Some(40_000_000), ..checked(Mode::Timed) };
    let cut = outcome(&device, &tenants, &options);
    assert_within(0.01, tenants_of(&cut)[0].iops.unwrap(), 1.0 / WRITE_S);
    let sum = tenants_of(&cut).iter().map(|it| it.iops.unwrap()).sum();
    assert_within(1e-9, cut.summary.figures.iops.unwrap(), sum);

    let whole = mix(&[("requests=5000,reads=0%,size=2KiB", "mode='saturated'")]);
    let whole = outcome(&device, &whole, &checked(Mode::Timed));
    assert_within(0.01, tenants_of(&whole)[0].iops.unwrap(), 1.0 / WRITE_S);

    let job = "[job]\nioengine=libaio\ndirect=1\niodepth=8\nrw=write\nbs=2k\nsize=10000k";
    let job = outcome(&device, &experiment("fio", job), &checked(Mode::Timed));
    assert_within(0.01, job.summary.figures.iops.unwrap(), 100_000.0);
}

#[test]
fn five_thousand_writes_agree_with_a_long_run_on_aged_drives_of_any_buffer() {
    let buffers = ["size=1MiB", "size=12MiB", "size=12MiB buffer.flush=eager"];
    for (kind, buffer) in ["page", "block"].into_iter().flat_map(|it| buffers.map(|b| (it, b))) {
        let state = if kind == "page" { "aged initial.ageing=drawn" } else { "full" };
        let settings = format!("ftl.kind={kind} buffer.{buffer} initial.state={state}");
        let device = shaped([2, 2, 1, 1, 4096, 8], &settings);
        let [short, long] = [5000, 40_000].map(|requests| writes(&device, requests));
        assert_within(0.1, short.iops.unwrap(), long.iops.unwrap());
        assert_within(0.1, short.write_amplification.unwrap(), long.write_amplification.unwrap());
    }
}

#[test]
fn what_is_left_in_the_buffer_does_not_lower_the_amplification() {
    let workload = open("synthetic:requests=9000,reads=0%,size=2KiB,addresses=sequential");
    let timed = figures(&one_die(""), &workload, Mode::Timed);
    assert_eq!((timed.flash.programs, timed.write_amplification), (9000 - 8192, Some(1.0)));

    let nothing_flushed = figures(&one_die(""), &listed(&[0, 1].map(write)), Mode::Timed);
    assert_eq!(nothing_flushed.write_amplification, None);
    let absorbed = figures(&one_die(""), &listed(&one_by_one([write(0); 9])), Mode::Timed);
    assert_eq!(absorbed.write_amplification, Some(0.0));
}

#[test]
fn a_few_writes_among_many_reads_leave_the_rate_known() {
    let device = shaped([1, 1, 1, 1, 256, 64], "buffer.size=1MiB initial.state=aged");
    let run = |reads| {
        let workload = open(format!("synthetic:requests=500,reads={reads}%,size=2KiB"));
        let outcome = outcome(&device, &workload, &checked(Mode::Saturated));
        assert!(outcome.notes.iter().any(|it| it.code == "too-short"));
        (outcome.summary.figures.iops.is_some(), outcome.summary.figures.write_amplification)
    };
    assert_eq!([run(0), run(97)], [(false, None), (true, None)]);
}
