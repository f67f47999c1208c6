//! Tenants on one die of `hu2013`, where a read takes `READ` and nothing overlaps it.

use flashlane_device::Device;
use flashlane_sim::{Mode, Outcome, RequestRecord, RunOptions};
use flashlane_workload::Workload;

use crate::support::*;

const READ: u64 = 72_975;
const READS: &str = "requests=1000,reads=100%,size=2KiB";

fn one_die(settings: &str) -> Device {
    shaped([1, 1, 1, 1, 256, 16], &format!("initial.state=full host.queue_depth=32 {settings}"))
}

fn deep(depth: u32) -> String {
    format!("mode='saturated';queue_depth={depth}")
}

fn for_ns(duration_ns: u64) -> RunOptions {
    RunOptions { duration_ns: Some(duration_ns), ..checked(Mode::Timed) }
}

fn with_log(
    device: &Device,
    workload: &Workload,
    options: RunOptions,
) -> (Outcome, Vec<RequestRecord>) {
    let (options, mut log) = (RunOptions { log_requests: true, ..options }, Vec::new());
    (flashlane_sim::run(device, workload, &options, &mut log).unwrap(), log)
}

fn totals(outcome: &Outcome) -> Vec<u64> {
    tenants_of(outcome).iter().map(|it| it.requests.total).collect()
}

fn warnings(outcome: &Outcome) -> Vec<&str> {
    outcome.warnings.iter().map(|it| it.code).collect()
}

#[test]
fn one_tenant_is_the_plain_workload() {
    let generator = "requests=3000,reads=30%,size=4KiB,gap=300us";
    for (mode, keys) in
        [(Mode::Timed, ""), (Mode::Saturated, "mode='saturated'"), (Mode::Saturated, "")]
    {
        for state in ["reads", "aged"] {
            let device = shaped(
                [2, 1, 2, 2, 32, 16],
                &format!("initial.state={state} ftl.spare_factor=0.3"),
            );
            let plain = with_log(&device, &open(format!("synthetic:{generator}")), checked(mode));
            let (outcome, log) = with_log(&device, &mix(&[(generator, keys)]), checked(mode));
            assert_eq!(log, plain.1);
            let (tenant, drive) = (tenants_of(&outcome)[0], &plain.0.summary.figures);
            assert_eq!(
                (tenant.iops, tenant.latency_us.all, tenant.write_amplification),
                (drive.iops, drive.latency_us.all, drive.write_amplification)
            );
        }
    }
}

#[test]
fn queues_are_served_in_turn_or_by_weight() {
    let tenants = mix(&[(READS, &format!("{};weight=3", deep(4))), (READS, &deep(40))]);
    let order = |settings| {
        let (outcome, log) = with_log(&one_die(settings), &tenants, for_ns(400 * READ));
        (log[..8].iter().map(|it| it.tenant).collect::<Vec<_>>(), totals(&outcome))
    };
    assert_eq!(
        order("host.queue_depth=1 host.arbitration=round-robin"),
        (vec![0, 1, 0, 1, 0, 1, 0, 1], vec![200, 200])
    );
    assert_eq!(order("host.queue_depth=1"), (vec![0, 0, 0, 1, 0, 0, 0, 1], vec![300, 100]));
}

#[test]
fn weights_share_out_the_controller_and_leave_it_no_idle_time() {
    let limits = "controller.read_interval=1ms controller.write_interval=1ms host.queue_depth=4096";
    let served = |reads: [u32; 2]| {
        let [first, second] = reads.map(|it| format!("requests=1e6,reads={it}%,size=2KiB"));
        let tenants = mix(&[(&first, &format!("{};weight=4", deep(64))), (&second, &deep(64))]);
        let device = shaped([4, 1, 1, 1, 256, 16], limits);
        totals(&outcome(&device, &tenants, &for_ns(2_000_000_000)))
    };
    // Reads and writes each pass at 1,000 a second.
    let cases =
        [([100, 100], [1600.0, 400.0]), ([100, 0], [2000.0; 2]), ([70, 70], [2286.0, 571.0])];
    for (reads, expected) in cases {
        for (found, expected) in served(reads).into_iter().zip(expected) {
            assert_within(0.04, found as f64, expected);
        }
    }
}

#[test]
fn the_fetch_size_keeps_a_deep_queue_from_taking_the_drive() {
    let tenants = mix(&[(READS, &deep(2)), (READS, &deep(18))]);
    let served = |settings| totals(&outcome(&one_die(settings), &tenants, &for_ns(400 * READ)));
    assert_eq!(served(""), [40, 360]);
    assert_eq!(served("host.fetch_size=2"), [200, 200]);
}

#[test]
fn latency_runs_from_submission_and_slowdown_from_a_run_alone() {
    let tenants = mix(&[(READS, &deep(1)), ("requests=3000,reads=100%,size=2KiB", &deep(3))]);
    let options = RunOptions { alone: true, ..checked(Mode::Timed) };
    let outcome = outcome(&one_die("host.fetch_size=3"), &tenants, &options);
    // Little's law: four are outstanding in the mix, and one or three alone.
    for (tenant, depth) in tenants_of(&outcome).into_iter().zip([1.0, 3.0]) {
        assert_within(0.002, tenant.latency_us.all.mean.unwrap(), 4.0 * READ as f64 / 1e3);
        assert_within(0.002, tenant.slowdown.unwrap(), 4.0 / depth);
    }
    assert_within(0.002, outcome.summary.tenant_fairness.unwrap(), 1.0 / 3.0);
}

#[test]
fn a_rate_caps_a_tenant_that_keeps_a_depth() {
    let tenants = mix(&[(READS, &format!("{};rate=1000", deep(8)))]);
    let (outcome, log) = with_log(&one_die(""), &tenants, for_ns(100_000_000));
    assert_eq!(tenants_of(&outcome)[0].iops, Some(1000.0));
    assert!(
        (0..).zip(log).all(|(ms, it)| (it.arrival_ns, it.latency_ns) == (ms * 1_000_000, READ))
    );
}

#[test]
fn a_duration_ends_any_run_and_leaves_out_what_is_in_flight() {
    let endless = "requests=1e12,reads=100%,size=2KiB";
    for workload in [open(format!("synthetic:{endless}")), mix(&[(endless, "")])] {
        for state in ["initial.state=full", "initial.state=reads"] {
            let options = RunOptions { mode: Mode::Saturated, ..for_ns(10 * READ + 5) };
            let (outcome, log) = with_log(&one_die(state), &workload, options);
            let figures = &outcome.summary.figures;
            assert_eq!((figures.requests.total, log.len()), (10, 10));
            assert_eq!(figures.duration_s, (10 * READ + 5) as f64 / 1e9);
        }
    }
    let short = outcome(&one_die(""), &listed(&[read(0)]), &for_ns(10 * READ));
    assert_eq!(short.summary.figures.duration_s, READ as f64 / 1e9);
}

#[test]
fn each_tenant_pays_for_the_moves_of_its_own_data() {
    // On its own channel, one overwrites in order and leaves collection nothing to move.
    let writes = "requests=40000,reads=0%,size=2KiB";
    let in_order = format!("{writes},addresses=sequential");
    for kind in ["page", "bast"] {
        let settings = format!(
            "initial.state=full ftl.spare_factor=0.25 ftl.kind={kind} ftl.random_logs=2 buffer.size=0B"
        );
        let device = shaped([2, 1, 1, 1, 128, 16], &settings);
        let tenants = mix(&[(&in_order, "channels=[0]"), (writes, "channels=[1]")]);
        let outcome =
            outcome(&device, &tenants, &RunOptions { mode: Mode::Saturated, ..Default::default() });
        for (tenant, programs) in tenants_of(&outcome).iter().zip(&outcome.detail.plane_programs) {
            assert_within(1e-9, tenant.write_amplification.unwrap(), *programs as f64 / 40_000.0);
        }
        assert_ne!(outcome.detail.plane_programs[0], outcome.detail.plane_programs[1]);
    }
}

#[test]
fn where_ranges_overlap_a_page_is_its_last_writers() {
    let device = one_die("ftl.spare_factor=0.25");
    let whole = "mode='saturated';offset='0B';span='100%'";
    let hot = ("requests=20000,reads=0%,size=2KiB,span=64KiB", whole);
    let outcome = outcome(
        &device,
        &mix(&[hot, ("requests=20000,reads=0%,size=2KiB", whole)]),
        &checked(Mode::Timed),
    );
    let [hot, cold] = [0, 1].map(|it| tenants_of(&outcome)[it].write_amplification.unwrap());
    assert!(cold > 2.0 * hot, "{hot} and {cold}");
    assert_within(1e-9, (hot + cold) / 2.0, outcome.summary.figures.write_amplification.unwrap());
}

#[test]
fn what_the_drive_will_not_do_is_a_warning() {
    let run = |settings, keys: &str| {
        let tenants = mix(&[("requests=200,reads=100%,size=2KiB,gap=1ms", ""), (READS, keys)]);
        outcome(&one_die(settings), &tenants, &checked(Mode::Timed))
    };
    assert_eq!(warnings(&run("", &deep(8))), [""; 0]);
    assert_eq!(warnings(&run("", &deep(64))), ["deeper-than-drive"]);
    assert_eq!(warnings(&run("host.fetch_size=8", &deep(64))), [""; 0]);
    assert_eq!(
        warnings(&run("host.arbitration=round-robin", &format!("{};weight=2", deep(8)))),
        ["no-effect"]
    );
    let flood = mix(&[("requests=1000,reads=100%,size=2KiB,gap=1us", "")]);
    assert_eq!(
        warnings(&outcome(&one_die(""), &flood, &for_ns(9 * READ))),
        ["arrivals-outran-drive"]
    );
}

/// Random reads of one page, for as long as each job's keys say.
fn fio_jobs(jobs: &str) -> Workload {
    experiment(
        "fio",
        &format!("[global]\nioengine=libaio\ndirect=1\nrw=randread\nbs=2k\ntime_based\n{jobs}"),
    )
}

#[test]
fn phases_follow_each_other_and_their_ramps_are_in_no_figure() {
    // With these times a read takes 100 us, so 300 of them end in each ramp and 500 after it.
    let device = one_die("timing.read=47025ns initial.state=reads");
    let jobs = fio_jobs("ramp_time=30ms\nruntime=50ms\n[first]\n[second]\nstonewall\n");
    let options = RunOptions { alone: true, ..checked(Mode::Timed) };
    let (outcome, log) = with_log(&device, &jobs, options);
    for tenant in tenants_of(&outcome) {
        assert_eq!((tenant.requests.total, tenant.iops), (500, Some(10_000.0)));
        assert_eq!(tenant.slowdown, Some(1.0));
    }
    let figures = &outcome.summary.figures;
    assert_eq!((figures.requests.total, figures.flash.reads, log.len()), (1000, 1000, 1000));
    assert_eq!((figures.duration_s, figures.utilization.die), (0.1, Some(1.0)));
    assert_eq!((log[0].arrival_ns, log[500].arrival_ns), (30_000_000, 110_000_000));
}

#[test]
fn a_start_delay_counts_from_the_start_of_the_run_and_is_in_no_figure() {
    // A read takes 100 us.
    let device = one_die("timing.read=47025ns initial.state=full");
    for (jobs, first_ns) in [
        ("[late]\nstartdelay=30ms\n", 30_000_000),
        ("[early]\n[late]\nstonewall\nstartdelay=30ms\n", 30_000_000),
        ("[early]\n[late]\nstonewall\nstartdelay=5ms\n", 10_000_000),
    ] {
        let jobs = fio_jobs(&format!("runtime=10ms\n{jobs}"));
        let (outcome, log) = with_log(&device, &jobs, checked(Mode::Timed));
        assert!(tenants_of(&outcome).iter().all(|it| it.iops == Some(10_000.0)));
        assert_eq!(outcome.summary.figures.iops, Some(10_000.0));
        assert_eq!(log[log.len() - 100].arrival_ns, first_ns);
    }
}

#[test]
fn exitall_ends_the_phase_with_its_first_job() {
    let device = one_die("timing.read=47025ns initial.state=full");
    let jobs = "[noise]\nrate_iops=100\n[late]\nstartdelay=9\n[probe]\nexitall\nruntime=25ms\n\
                [next]\nstonewall\nruntime=1ms\n";
    let options = RunOptions { alone: true, ..checked(Mode::Timed) };
    let outcome = outcome(&device, &fio_jobs(jobs), &options);
    // The noise reads at 0, 10 and 20 ms, and the probe has the rest of the die's time.
    assert_eq!(totals(&outcome), [3, 0, 247, 10]);
}

#[test]
fn a_job_lets_its_queue_drain_where_fio_does() {
    let device = one_die("timing.read=47025ns initial.state=full");
    let arrivals_in_reads = |options: &str| {
        let jobs = fio_jobs(&format!("[a]\ntime_based=0\niodepth=3\nio_size=12k\n{options}"));
        let (_, log) = with_log(&device, &jobs, checked(Mode::Timed));
        log.iter().map(|it| it.arrival_ns / 100_000).collect::<Vec<_>>()
    };
    assert_eq!(arrivals_in_reads(""), [0, 0, 0, 1, 2, 3]);
    assert_eq!(arrivals_in_reads("iodepth_low=1"), [0, 0, 0, 2, 2, 4]);
    assert_eq!(arrivals_in_reads("thinktime=1ms"), [0, 0, 0, 13, 13, 13]);
    assert_eq!(arrivals_in_reads("size=4k"), [0, 0, 2, 2, 4, 4]);
}

#[test]
fn copies_of_a_job_have_their_own_queues_and_are_counted_together() {
    let jobs = fio_jobs("iodepth=4\nruntime=1\n[many]\nnumjobs=3\n[one]\n");
    assert_eq!(
        totals(&outcome(&one_die("host.fetch_size=1"), &jobs, &for_ns(400 * READ))),
        [300, 100]
    );
}

#[test]
fn a_run_that_could_never_end_is_refused() {
    let code = |device: &Device, jobs, options: RunOptions| {
        let error = flashlane_sim::run(device, &fio_jobs(jobs), &options, &mut ()).unwrap_err();
        error.diagnostic().unwrap().code
    };
    let (empty, plain) = (one_die("initial.state=empty"), RunOptions::default());
    assert_eq!(code(&empty, "[job]\nruntime=1\n", plain), "takes-no-time");
}

#[test]
fn tenants_reach_the_steady_state_of_their_writes_together() {
    let device = shaped([2, 1, 1, 1, 256, 16], "ftl.spare_factor=0.2 initial.state=full");
    let options = RunOptions {
        steady_state: true,
        max_drive_writes: 200.0,
        mode: Mode::Saturated,
        ..RunOptions::default()
    };
    let writes = "requests=2000,reads=0%,size=2KiB";
    let shared = outcome(&device, &mix(&[(writes, &deep(4)), (writes, &deep(4))]), &options);
    assert!(shared.summary.steady_state.as_ref().unwrap().converged);
    // Two uniform writers on the halves of a drive are one uniform writer.
    let alone = outcome(&device, &open(format!("synthetic:{writes}")), &options).summary.figures;
    let (tenants, figures) = (tenants_of(&shared), &shared.summary.figures);
    assert_eq!(tenants[0].requests.total + tenants[1].requests.total, figures.requests.total);
    for tenant in tenants {
        assert_within(
            0.03,
            tenant.write_amplification.unwrap(),
            alone.write_amplification.unwrap(),
        );
        assert_within(0.03, 2.0 * tenant.iops.unwrap(), figures.iops.unwrap());
    }
}
