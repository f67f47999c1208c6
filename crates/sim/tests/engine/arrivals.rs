//! The load that a timed workload offers, on one die that serves a read in `READ`.

use flashlane_sim::metrics::Arrivals;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Workload;

use crate::support::*;

const READ: u64 = 72_975;

fn arrivals(workload: &Workload, duration_ns: Option<u64>) -> Arrivals {
    let device = shaped([1, 1, 1, 1, 256, 16], "initial.state=full host.queue_depth=32");
    let options = RunOptions { duration_ns, mode: Mode::Timed, ..RunOptions::default() };
    outcome(&device, workload, &options).summary.arrivals.unwrap()
}

#[test]
fn a_slight_overload_outruns_the_drive_and_a_burst_that_is_worked_off_does_not() {
    let outran = |burst: u64, gap_ns: u64| {
        let spaced = |it: u64| at(it.saturating_sub(burst) * gap_ns, read(it % 1000));
        arrivals(&listed(&(0..10_000).map(spaced).collect::<Vec<_>>()), None).outran_drive
    };
    assert!(outran(0, READ * 99 / 100));
    assert!(!outran(0, READ * 101 / 100));
    assert!(!outran(150, READ * 101 / 100));
}

#[test]
fn the_offered_load_counts_what_still_waits_when_the_time_is_up() {
    let (fast, slow) = (
        "requests=1e6,reads=100%,size=2KiB,gap=1us",
        "requests=1e6,reads=100%,size=2KiB,gap=100us",
    );
    let offered = |workload| arrivals(&workload, Some(100_000_000)).offered_iops.unwrap();
    assert_within(0.005, offered(mix(&[(fast, ""), (slow, "")])), 1_010_000.0);

    // A burst that the drive cannot finish, and then one request before the end and one after it.
    let mut requests: Vec<_> = (0..4999).map(|it| read(it % 1000)).collect();
    requests.extend([at(50_000_000, read(0)), at(100_000_000, read(0))]);
    assert_eq!(offered(listed(&requests)), 100_000.0);
}
