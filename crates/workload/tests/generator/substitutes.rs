use flashlane_workload::stats::{PAGE_BYTES, Stats};
use flashlane_workload::{Substitute, substitutes};

use crate::{DRAW, draw_with, end_bytes, open};

fn check_row(row: &Substitute) {
    let workload = open(&format!("like:{}", row.name)).unwrap();
    let stats = Stats::of(&workload, DRAW, &mut |_, _| true).unwrap();
    let footprint_bytes = (stats.footprint_pages * PAGE_BYTES) as f64;
    let figures = [
        ("requests", Some(stats.requests as f64), Some(row.requests as f64)),
        ("read share", stats.read_share, Some(row.read_share)),
        ("read size", stats.mean_read_bytes, row.mean_read_bytes),
        ("write size", stats.mean_write_bytes, Some(row.mean_write_bytes)),
        ("gap", stats.mean_gap_s.map(|s| s * 1e9), Some(row.mean_gap_ns)),
        ("footprint", Some(footprint_bytes), row.footprint_bytes.map(|bytes| bytes as f64)),
    ];
    for (figure, measured, published) in figures {
        let is_near = published.is_none_or(|it| (measured.unwrap() - it).abs() <= 0.01 * it);
        assert!(is_near, "{}: {figure} is {measured:?}, not {published:?}", row.name);
    }
}

const LONG_REQUESTS: u64 = 2_000_000;

#[test]
fn the_shorter_substitutes_are_within_1_percent_of_their_rows() {
    substitutes().iter().filter(|row| row.requests < LONG_REQUESTS).for_each(check_row);
}

#[test]
#[ignore = "draws 190 million requests"]
fn the_longer_substitutes_are_within_1_percent_of_their_rows() {
    substitutes().iter().filter(|row| row.requests >= LONG_REQUESTS).for_each(check_row);
}

#[test]
fn the_rows_are_the_papers() {
    let all = substitutes();
    let count = |paper: &str, class: &str| {
        all.iter().filter(|it| it.name.starts_with(paper) && it.class.starts_with(class)).count()
    };
    let classes = ["read-dominant s", "read-dominant l", "write-dominant s", "write-dominant l"];
    assert_eq!(classes.map(|class| count("tavakkol2016/", class)), [10, 6, 10, 6]);
    assert_eq!([count("hu2013/", ""), count("he2014/", ""), all.len()], [11, 4, 47]);

    let row = |name| all.iter().find(|it| it.name == name).unwrap();
    let fin1 = row("tavakkol2016/fin1");
    assert_eq!((fin1.read_share, fin1.mean_gap_ns, fin1.requests), (0.23, 8.2e6, 5_334_949));
    assert_eq!((fin1.footprint_bytes, fin1.locality), (Some(69_440 * 8192), Some("financial")));
    assert!(fin1.ours.is_empty());
    // 15 KiB on average, so small by the rule; and 32 KiB, with no label in its paper.
    assert_eq!(row("tavakkol2016/web-0").class, "write-dominant large-sized");
    assert_eq!(row("hu2013/rad").class, "write-dominant large-sized");
    assert_eq!(row("hu2013/dev").class, "read-dominant small-sized");
    assert_eq!(row("he2014/livemapsbe").mean_read_bytes, Some(110.0 * 512.0));
    assert_eq!(row("he2014/msn").ours, ["class", "mean_gap_ns", "requests", "footprint_bytes"]);
}

#[test]
fn every_substitute_opens_and_says_that_it_is_synthetic() {
    for row in substitutes() {
        let workload = open(&format!("like:{}", row.name)).unwrap();
        assert!(workload.is_generated());
        assert!(workload.notes()[0].to_string().contains(&format!("{} is synthetic", row.name)));
    }
}

#[test]
fn fewer_requests_are_the_start_of_the_same_workload() {
    let long = draw_with("like:tavakkol2016/exch,requests=20000", DRAW);
    assert_eq!(draw_with("like:Tavakkol2016/EXCH,requests=5000", DRAW), long[..5000]);
}

#[test]
fn a_span_confines_a_substitute_to_a_small_drive() {
    let requests = draw_with("like:hu2013/msn,requests=20000,span=16MiB", DRAW);
    assert_eq!(requests.iter().map(end_bytes).max(), Some(16 << 20));
}
