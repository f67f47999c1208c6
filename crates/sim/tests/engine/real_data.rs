//! Real traces, against the results of an independent implementation of the same model.

use std::path::PathBuf;

use flashlane_sim::Mode;
use flashlane_workload::{Options, Workload};

use crate::support::*;

fn compare(trace: &str) {
    let folder = PathBuf::from(std::env::var_os("FLASHLANE_TEST_DATA").unwrap());
    // The other implementation has one address space for all disks.
    let mut options = Options::default();
    options.set("disks", "overlay").unwrap();
    let path = folder.join("traces").join(trace);
    let workload = Workload::open(path.as_os_str(), &options, &mut |_, _| true).unwrap();
    let table = std::fs::read_to_string(folder.join("expected-page-mapping.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split('\t').collect()).collect();
    let (mut compared, mut misses) = (0, Vec::new());
    for row in rows.iter().filter(|row| row[0] == trace) {
        let device =
            device(row[1], &format!("host.link_rate=unlimited allocation.strategy={}", row[2]));
        let latency = figures(&device, &workload, Mode::Timed).latency_us.all.mean;
        let iops = figures(&device, &workload, Mode::Saturated).iops;
        let errors = [(latency, row[3]), (iops, row[4])]
            .map(|(found, expected)| found.unwrap() / expected.parse::<f64>().unwrap() - 1.0);
        let line = format!("{row:?}: {:+.2}%, {:+.2}%", errors[0] * 100.0, errors[1] * 100.0);
        println!("{line}");
        let tolerance = if row[2].len() == 4 { 0.02 } else { 0.05 };
        if errors.iter().any(|error| error.abs() > tolerance) {
            misses.push(line);
        }
        compared += 1;
    }
    assert_eq!((compared, misses), (18, vec![]));
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn financial() {
    compare("disksim-ascii/financial1-asu9.test.file.xz");
    compare("ssdsim-ascii/example.ascii");
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn msr() {
    compare("ioda-bytes/msr.rw_20_80.105.trace");
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn iozone() {
    compare("disksim-ascii/ssd-iozone-aligned2-100K.trace.xz");
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn msn() {
    compare("disksim-ascii/MSN-FS-30s-ms.xz");
}

#[test]
#[ignore = "needs FLASHLANE_TEST_DATA"]
fn web_search() {
    compare("mqsim-ascii/wsrch-small.trace.xz");
}
