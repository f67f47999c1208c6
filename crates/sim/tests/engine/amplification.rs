//! Write amplification under uniform one-page writes, against the mean-field models.

use flashlane_sim::Mode;

use crate::support::*;

const POLICIES: [&str; 6] = [
    "greedy",
    "fifo",
    "d-choices gc.choices=2",
    "d-choices gc.choices=4",
    "d-choices gc.choices=8",
    "random",
];
const THEORY: [(f64, [f64; 6]); 3] = [
    (0.07, [6.615, 7.318, 9.635, 7.718, 7.004, 14.286]),
    (0.14, [3.566, 3.755, 4.964, 4.067, 3.737, 7.143]),
    (0.21, [2.490, 2.575, 3.373, 2.802, 2.593, 4.762]),
];

/// Two drive-writes of timed commands, on one aged plane of 4,096 blocks of 64 pages.
fn check(row: usize, column: usize) {
    let ((spare, expected), policy) = (THEORY[row], POLICIES[column]);
    let settings =
        format!("ftl.spare_factor={spare} gc.threshold=0 initial.state=aged gc.policy={policy}");
    let device = shaped([1, 1, 1, 1, 4096, 64], &settings);
    let workload =
        open(format!("synthetic:requests={},reads=0%,size=2KiB", 2 * device.user_pages()));
    let found = figures(&device, &workload, Mode::Saturated).write_amplification.unwrap();
    println!("spare {spare}, {policy}: {found:.3} against {:.3}", expected[column]);
    assert_within(0.03, found, expected[column]);
}

#[test]
fn greedy_at_each_spare_factor() {
    (0..3).for_each(|row| check(row, 0));
}

#[test]
fn each_policy_at_the_largest_spare_factor() {
    (1..6).for_each(|column| check(2, column));
}

#[test]
#[ignore = "takes some ten seconds; run it with `make validate`"]
fn the_whole_table() {
    (0..3).for_each(|row| (0..6).for_each(|column| check(row, column)));
}
