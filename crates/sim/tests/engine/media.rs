//! Bit errors, retries, rebuilds, reclaim and the projected lifetime.

use flashlane_base::units::{DAY_NS, YEAR_NS};
use flashlane_device::Device;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::{Op, Request};

use crate::support::*;

/// Every page has an RBER of 0.01, which each retry halves.
const EXACT: &str = "media.fresh_rber=0.01 media.retention_rber=0 media.disturb_rber=0 \
    media.page_spread=0 media.retry_gain=0.5";
/// The fit to the floating-gate chip, as the manual gives it. The defaults are the other chip's.
const FLOATING_GATE: &str = "media.fresh_rber=2.9e-6 media.retention_rber=2.4e-5 \
    media.retention_exponent=0.53 media.wear_factor=10 media.wear_exponent=0.55";
const SMALL: [u32; 6] = [2, 1, 2, 2, 32, 16];
const SUPERBLOCK: &str = "ftl.kind=superblock ftl.superblock.unit=2KiB buffer.size=64KiB";

fn small(settings: &str) -> Device {
    shaped(SMALL, &format!("initial.state=full ftl.spare_factor=0.3 {settings}"))
}

#[test]
fn each_retry_senses_and_transfers_again() {
    for (limits, retries, failed) in [
        ("media.ecc_limit=0.011", 0, 0),
        ("media.ecc_limit=0.002", 3, 0),
        ("media.ecc_limit=0.002 media.max_retries=2", 2, 1),
        ("media.ecc_limit=0.002 media.max_retries=0", 0, 1),
    ] {
        let device = one_tlc_die(&format!("{EXACT} {limits} power.read=0.1W"));
        let (outcome, log) = logged(&device, &[kib(Op::Read, 0, 4)]);
        let (media, attempts) = (&outcome.summary.figures.media, retries + 1);
        assert_eq!((media.retries, media.failed_reads), (retries, failed), "{limits}");
        assert_eq!((log[0].latency_ns, log[0].retry_ns), (attempts * 54_096, retries * 54_096));
        assert_eq!((log[0].cell_ns, log[0].transfer_ns), (attempts * 50_000, attempts * 4096));
        assert_eq!(commands(&outcome, "retry").len() as u64, retries);
        assert_within(1e-9, outcome.summary.figures.energy.total_j, attempts as f64 * 5e-6);
    }
}

#[test]
fn a_failed_read_waits_for_the_rest_of_its_stripe() {
    let parity = "geometry.channels=4 ftl.superblock.parity=true ftl.spare_factor=0.5";
    let device =
        one_tlc_die(&format!("{EXACT} {parity} media.ecc_limit=0.002 media.max_retries=1"));
    let (outcome, log) = logged(&device, &[kib(Op::Read, 0, 4)]);
    let figures = &outcome.summary.figures;
    // Two attempts at the page, and then two at the three other dies side by side.
    assert_eq!((log[0].latency_ns, log[0].retry_ns), (4 * 54_096, 3 * 54_096));
    assert_eq!((figures.flash.reads, figures.media.failed_reads), (4, 1));
}

#[test]
fn new_data_in_an_old_drive_has_only_the_errors_of_wear() {
    let device = one_tlc_die("media.cycles=1000 media.data_age=1y");
    let rber = |requests: &[Request]| {
        logged(&device, &one_by_one(requests.to_vec())).0.summary.figures.media.mean_rber.unwrap()
    };
    let (read, write) = (kib(Op::Read, 0, 4), kib(Op::Write, 0, 96));
    assert_within(0.01, rber(&[read]), (2.5e-5 + 6.1e-4) * 2.12);
    let second = (1e9 / YEAR_NS as f64).powf(0.35);
    assert_within(0.01, rber(&[write, read]), (2.5e-5 + 6.1e-4 * second) * 2.12);
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn the_error_law_follows_real_data_of_two_chips() {
    let folder = std::path::PathBuf::from(std::env::var_os("FLASHLANE_TEST_DATA").unwrap());
    let rows = |name: &str| {
        let text = std::fs::read_to_string(folder.join("measurements").join(name)).unwrap();
        let cells = |line: &str| line.split(',').map(String::from).collect::<Vec<_>>();
        text.lines().skip(1).map(cells).collect::<Vec<_>>()
    };
    for (chip, law) in [("CT TLC B", ""), ("FG TLC A", FLOATING_GATE)] {
        let by_cycles =
            rows("rber-by-cycles.csv").into_iter().map(|it| (it[1].clone(), "365".into(), it));
        let by_days =
            rows("rber-by-days.csv").into_iter().map(|it| ("1000".into(), it[1].clone(), it));
        let error = |(cycles, days, row): (String, String, Vec<String>)| {
            let device =
                one_tlc_die(&format!("{law} media.cycles={cycles} media.data_age={days}d"));
            let rber = logged(&device, &[kib(Op::Read, 0, 4)]).0.summary.figures.media.mean_rber;
            (rber.unwrap() / row[row.len() - 1].parse::<f64>().unwrap() - 1.0).abs()
        };
        let mut errors: Vec<_> =
            by_cycles.chain(by_days).filter(|it| it.2[0] == chip).map(error).collect();
        errors.sort_by(f64::total_cmp);
        println!("{chip}: median {:.3}, worst {:.3}", errors[7], errors[14]);
        assert!(errors.len() == 15 && errors[7] < 0.25, "{chip}: {errors:?}");
    }
}

#[test]
fn pages_spread_round_their_block_as_a_lognormal_does() {
    // The limit is one standard deviation above the block's rate.
    let law = format!("{EXACT} media.page_spread=0.5 media.ecc_limit={}", 0.01 * 0.5_f64.exp());
    let device = device("hu2013", &format!("initial.state=full {law}"));
    let media =
        figures(&device, &open("synthetic:requests=20000,reads=100%,size=2KiB"), Mode::Saturated)
            .media;
    assert_within(0.05, media.retried_reads as f64, 0.1587 * 20_000.0);
}

#[test]
fn a_block_is_reclaimed_once_its_reads_pass_the_limit() {
    for (kind, blocks) in [("ftl.kind=page", 1), (SUPERBLOCK, 8)] {
        let device = small(&format!("{kind} media.disturb_limit=50"));
        let reclaimed = |reads: usize| {
            let figures = logged(&device, &one_by_one(vec![read(0); reads])).0.summary.figures;
            (figures.media.reclaimed_blocks, figures.flash.programs_by_cause.reclaim)
        };
        assert_eq!(reclaimed(50), (0, 0), "{kind}");
        assert_eq!(reclaimed(52), (blocks, blocks * 16), "{kind}");
    }
}

#[test]
fn old_data_is_refreshed_while_the_host_is_idle_and_then_reads_at_once() {
    for kind in ["ftl.kind=page", "ftl.kind=dftl", SUPERBLOCK] {
        let run = |refresh_after: &str, wait_ns: u64| {
            let old = "media.cycles=5000 media.data_age=1y";
            let device = small(&format!("{kind} {old} media.refresh_after={refresh_after}"));
            logged(&device, &[read(0), at(wait_ns, sized(64 * PAGE, read(0)))]).0.summary.figures
        };
        let (early, late) = (run("366d", DAY_NS / 2), run("366d", 2 * DAY_NS));
        assert!(early.media.reclaimed_blocks == 0 && early.media.retried_reads > 32, "{kind}");
        // The host's data fills 70% of the 256 blocks, and the open ones are not moved.
        assert!((170..=190).contains(&late.media.reclaimed_blocks), "{kind}: {:?}", late.media);
        assert!(late.latency_us.read.max < early.latency_us.read.max, "{kind}");
        // All data is moved again in each period.
        let thrice = run("1d", 5 * DAY_NS / 2).media.reclaimed_blocks;
        assert_within(0.1, thrice as f64, 3.0 * late.media.reclaimed_blocks as f64);
    }
}

#[test]
fn cycles_count_towards_the_erase_limit() {
    let life = |settings: &str| {
        random_writes(&small(settings), 20.0, "").summary.lifetime.unwrap().host_bytes_written
    };
    assert_eq!(
        life("wear.erase_limit=1005 media.cycles=1000 media.ecc_limit=off"),
        life("wear.erase_limit=5")
    );
    let refusal = try_device("hu2013", "wear.erase_limit=5 media.cycles=5").unwrap_err();
    assert!(refusal.contains("has worn out every block"), "{refusal}");
}

#[test]
fn the_projected_tbw_is_what_the_drive_takes_until_it_wears_out() {
    let paged =
        |settings: &str| shaped([2, 1, 1, 1, 64, 64], &format!("ftl.spare_factor=0.2 {settings}"));
    let cases = [
        (one_tlc_die as fn(&str) -> Device, "full", "size=4KiB"),
        (one_tlc_die, "aged", "size=4KiB"),
        (one_tlc_die, "full", "size=4KiB,span=2MiB"),
        (paged, "aged", "size=2KiB"),
    ];
    for (drive, state, keys) in cases {
        let run = |limit: &str, drive_writes: u64| {
            let device = drive(&format!("initial.state={state} {limit}"));
            let requests = drive_writes * device.user_pages();
            let workload = open(format!("synthetic:requests={requests},reads=0%,{keys}"));
            let options = RunOptions { mode: Mode::Saturated, ..RunOptions::default() };
            outcome(&device, &workload, &options).summary
        };
        let projected = run("wear.rated_cycles=100", 3).figures.endurance.tbw_bytes.unwrap();
        let lived = run("wear.erase_limit=100", 100).lifetime.unwrap();
        println!("{state} {keys}: {:.3}", projected / lived.host_bytes_written as f64);
        assert!(lived.worn_out);
        assert_within(0.1, projected, lived.host_bytes_written as f64);
    }
}

#[test]
fn sequential_writes_use_each_cycle_in_full_and_a_run_without_gc_projects_nothing() {
    let device = small(&format!("{SUPERBLOCK} wear.rated_cycles=1000"));
    let writes = |count: u64| {
        let requests = one_by_one((0..count).map(|it| write(it % device.user_pages())));
        figures(&device, &listed(&requests), Mode::Timed).endurance
    };
    assert_eq!(writes(100).tbw_bytes, None);
    let (life, raw_bytes) = (writes(3 * device.user_pages()), 4096.0 * 2048.0);
    assert_within(0.02, life.tbw_bytes.unwrap(), 1000.0 * raw_bytes);
    assert_within(0.02, life.dwpd.unwrap(), 1000.0 / 0.7 / 1825.0);
    assert_within(0.02, life.years.unwrap(), 1000.0 * 4096.0 / (365.0 * 86_400.0));
}
