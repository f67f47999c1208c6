//! DFTL, by hand and against page mapping.

use flashlane_sim::Mode;

use crate::support::*;

const READ: u64 = 72_975;
const WRITE: u64 = 252_975;

#[test]
fn with_a_warm_cache_of_the_whole_map_it_is_page_mapping() {
    let workload = open("synthetic:requests=5000,reads=30%,size=3KiB,gap=300us");
    for strategy in ["CWDP", "D", "F"] {
        let [page, mut dftl] = ["page", "dftl"].map(|kind| {
            let settings =
                format!("ftl.kind={kind} allocation.strategy={strategy} initial.state=aged");
            figures(&shaped([2, 2, 2, 2, 32, 16], &settings), &workload, Mode::Timed)
        });
        assert_eq!(dftl.ftl["map_cache"].take()["hit_rate"], 1.0);
        dftl.mapping_table = page.mapping_table;
        assert_eq!(format!("{dftl:?}"), format!("{page:?}"));
    }
}

/// A translation page of `hu2013` maps 512 pages.
#[test]
fn a_miss_reads_a_translation_page_and_evicting_a_dirty_entry_rewrites_one() {
    let device =
        shaped([1, 1, 1, 1, 64, 64], "ftl.kind=dftl ftl.dftl.cache_size=24B initial.state=full");
    let requests = one_by_one([write(0), write(1), read(600), read(1200), read(1800), read(1800)]);
    let (outcome, log) = logged(&device, &requests);
    // The fourth evicts entry 0, and that rewrite cleans entry 1, which the fifth evicts for nothing.
    let expected = [READ + WRITE, READ + WRITE, 2 * READ, 3 * READ + WRITE, 2 * READ, READ];
    assert_eq!(log.iter().map(|it| it.latency_ns).collect::<Vec<_>>(), expected);
    let figures = outcome.summary.figures;
    assert_eq!(
        (figures.flash.programs_by_cause.map, statistic(&figures, "map_cache", "misses")),
        (1, 5)
    );
    // Three entries, and a directory of seven translation pages.
    assert_eq!(figures.mapping_table.bytes, 24 + 7 * 4);
}

#[test]
fn the_pages_of_one_request_share_the_read_of_their_translation_page() {
    let device = shaped([1, 1, 1, 1, 64, 64], "ftl.kind=dftl ftl.dftl.cache_size=1KiB");
    assert_eq!(logged(&device, &[sized(8 * PAGE, read(0))]).0.summary.figures.flash.reads, 9);
}

#[test]
fn translation_blocks_are_collected_too() {
    let device =
        shaped([1, 1, 1, 1, 64, 16], "ftl.kind=dftl ftl.dftl.cache_size=16B initial.state=aged");
    let flash = random_writes(&device, 5.0, "").summary.figures.flash;
    assert!(flash.programs_by_cause.map > device.geometry.pages());
}

#[test]
fn a_partial_write_looks_its_entry_up_once() {
    let device =
        shaped([1, 1, 1, 1, 64, 64], "ftl.kind=dftl ftl.dftl.cache_size=80B initial.state=full");
    let requests = one_by_one([0, 1, 2, 0].map(|lpn| sized(512, write(lpn))));
    let cache = &logged(&device, &requests).0.summary.figures.ftl["map_cache"];
    assert_eq!((cache["hit_rate"].as_f64(), cache["misses"].as_u64()), (Some(0.25), Some(3)));
}
