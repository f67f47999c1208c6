//! The view inside the drive, and the warnings that the set-up decides a result.

use flashlane_sim::{Mode, RunOptions};
use serde_json::json;

use crate::support::{open, outcome, shaped};

const SHAPE: [u32; 6] = [2, 1, 2, 2, 64, 16];

#[test]
fn every_page_is_valid_invalid_or_free_under_every_ftl() {
    for kind in flashlane_ftl::KINDS.iter().map(|it| it.name).filter(|&it| it != "zoned") {
        let settings = format!(
            "ftl.kind={kind} ftl.spare_factor=0.4 ftl.dftl.cache_size=1KiB buffer.size=64KiB \
             geometry.page_size=8KiB initial.state=full"
        );
        let device = shaped(SHAPE, &settings);
        let workload = open("synthetic:requests=12000,reads=10%,size=4KiB,addresses=hot-cold");
        let plain = RunOptions { mode: Mode::Saturated, ..RunOptions::default() };
        let looked =
            outcome(&device, &workload, &RunOptions { look_inside: true, ..plain.clone() });
        assert_eq!(json!(looked.summary), json!(outcome(&device, &workload, &plain).summary));

        let (inside, units) = (looked.inside.unwrap(), u64::from(device.units_per_page()));
        assert!((32..=129).contains(&inside.samples.len()), "{kind}: {}", inside.samples.len());
        let last = inside.samples.last().unwrap();
        let valid: u64 = last.valid_pages.iter().sum();
        // DFTL's map is valid data too: four bytes for each page.
        let page_bytes = u64::from(device.geometry.page_bytes);
        let map = if kind == "dftl" { (4 * device.user_pages()).div_ceil(page_bytes) } else { 0 };
        assert_eq!(valid, device.user_pages() + map, "{kind}");
        let invalid: u64 = last.invalid_pages.iter().sum();
        assert_eq!(valid + invalid + last.free_pages, device.geometry.pages() * units, "{kind}");
        let programs: u64 = last.counts.programs.iter().sum();
        assert_eq!(programs, looked.summary.figures.flash.programs * units, "{kind}");
        assert!(inside.blocks.iter().any(|it| it.erases > 0), "{kind}");
    }
}

#[test]
fn counts_run_on_through_the_rounds_of_a_steady_state() {
    let device = shaped(SHAPE, "ftl.spare_factor=0.3");
    let options = RunOptions {
        mode: Mode::Saturated,
        steady_state: true,
        look_inside: true,
        ..RunOptions::default()
    };
    let run = outcome(&device, &open("synthetic:requests=1000,reads=0%,size=2KiB"), &options);
    let (steady, inside) = (run.summary.steady_state.unwrap(), run.inside.unwrap());
    assert_eq!(inside.samples.last().unwrap().counts.written_pages, 1000 * steady.rounds);
    let wear = steady.wear_curve;
    assert!(
        wear.drive_writes.is_sorted() && wear.drive_writes[0] < 0.2 && wear.erase_std[0] == 0.0
    );
    assert!(wear.drive_writes.last().unwrap() * 1.06 > steady.drive_writes);
}
