use flashlane_workload::{Op, StandIn, stand_ins};

use crate::{DRAW, draw_with, end_bytes, open};

fn check_row(row: &StandIn) {
    let workload = open(&format!("like:{}", row.name)).unwrap();
    let mut replay = workload.replay(DRAW);
    let (mut count, mut bytes, mut last_ns) = ([0u64; 2], [0u64; 2], 0);
    let mut touched =
        vec![0u64; row.footprint_bytes.unwrap_or(DRAW.capacity_bytes) as usize / 8192 / 64 + 1];
    while let Some(batch) = replay.next_batch().unwrap() {
        for it in batch {
            let kind = usize::from(it.op == Op::Write);
            count[kind] += 1;
            bytes[kind] += u64::from(it.size_bytes);
            last_ns = it.arrival_ns;
            for page in it.offset_bytes / 8192..end_bytes(it).div_ceil(8192) {
                touched[page as usize / 64] |= 1 << (page % 64);
            }
        }
    }
    let n = (count[0] + count[1]) as f64;
    let pages: u64 = touched.iter().map(|it| u64::from(it.count_ones())).sum();
    let figures = [
        ("requests", n, Some(row.requests as f64)),
        ("read share", count[0] as f64 / n, Some(row.read_share)),
        ("read size", bytes[0] as f64 / count[0] as f64, row.mean_read_bytes),
        ("write size", bytes[1] as f64 / count[1] as f64, Some(row.mean_write_bytes)),
        ("gap", last_ns as f64 / n, Some(row.mean_gap_ns)),
        ("footprint", pages as f64 * 8192.0, row.footprint_bytes.map(|bytes| bytes as f64)),
    ];
    for (figure, measured, published) in figures {
        let is_near = published.is_none_or(|it| (measured - it).abs() <= 0.01 * it);
        assert!(is_near, "{}: {figure} is {measured}, not {published:?}", row.name);
    }
}

const LONG_REQUESTS: u64 = 2_000_000;

#[test]
fn the_shorter_stand_ins_are_within_1_percent_of_their_rows() {
    stand_ins().iter().filter(|row| row.requests < LONG_REQUESTS).for_each(check_row);
}

#[test]
#[ignore = "draws 190 million requests"]
fn the_longer_stand_ins_are_within_1_percent_of_their_rows() {
    stand_ins().iter().filter(|row| row.requests >= LONG_REQUESTS).for_each(check_row);
}

#[test]
fn the_rows_are_the_papers() {
    let all = stand_ins();
    let count = |paper: &str, class: &str| {
        all.iter().filter(|it| it.name.starts_with(paper) && it.class.starts_with(class)).count()
    };
    let classes = ["read-small", "read-large", "write-small", "write-large"];
    assert_eq!(classes.map(|class| count("tavakkol2016/", class)), [10, 6, 10, 6]);
    assert_eq!([count("hu2013/", ""), count("he2014/", ""), all.len()], [11, 4, 47]);

    let row = |name| all.iter().find(|it| it.name == name).unwrap();
    let fin1 = row("tavakkol2016/fin1");
    assert_eq!((fin1.read_share, fin1.mean_gap_ns, fin1.requests), (0.23, 8.2e6, 5_334_949));
    assert_eq!((fin1.footprint_bytes, fin1.locality), (Some(69_440 * 8192), Some("financial")));
    assert!(fin1.ours.is_empty());
    assert_eq!(row("he2014/livemapsbe").mean_read_bytes, Some(110.0 * 512.0));
    assert_eq!(row("he2014/msn").ours, ["class", "mean_gap_ns", "requests", "footprint_bytes"]);
}

#[test]
fn every_stand_in_opens_and_says_that_it_is_synthetic() {
    for row in stand_ins() {
        let workload = open(&format!("like:{}", row.name)).unwrap();
        assert!(workload.is_generated());
        assert!(workload.notes()[0].contains(&format!("{} is synthetic", row.name)));
    }
}

#[test]
fn fewer_requests_are_the_start_of_the_same_workload() {
    let long = draw_with("like:tavakkol2016/exch,requests=20000", DRAW);
    assert_eq!(draw_with("like:Tavakkol2016/EXCH,requests=5000", DRAW), long[..5000]);
}

#[test]
fn a_span_confines_a_stand_in_to_a_small_drive() {
    let requests = draw_with("like:hu2013/msn,requests=20000,span=16MiB", DRAW);
    assert_eq!(requests.iter().map(end_bytes).max(), Some(16 << 20));
}
