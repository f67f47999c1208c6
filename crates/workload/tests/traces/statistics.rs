//! `trace info`, against hand calculation.

use flashlane_workload::Op::{Read, Trim, Write};

use crate::*;

fn stats_of(requests: &[Request]) -> Stats {
    stats(&Workload::from_requests(requests.to_vec(), &options("")).unwrap())
}

#[test]
fn a_small_trace_by_hand() {
    // The pages 0 to 4 are touched 3, 2, 1, 0 and 1 times, and page 16 once.
    let stats = stats_of(&[
        request(0, Write, 0, 16_384),
        request(1_000, Read, 32_768, 4096),
        request(2_000, Write, 16_384, 512),
        request(3_000, Trim, 1 << 20, 1 << 20),
        request(4_000, Read, 8191, 2),
        request(5_000, Write, 131_072, 8192),
        request(6_000_000_000, Read, 0, 512),
    ]);
    assert_eq!((stats.requests, stats.reads, stats.writes, stats.trims), (7, 3, 3, 1));
    assert_eq!((stats.read_bytes, stats.write_bytes), (4610, 25_088));
    assert_eq!((stats.read_share, stats.mean_read_bytes), (Some(0.5), Some(4610.0 / 3.0)));
    assert_eq!((stats.duration_s, stats.mean_gap_s), (6.0, Some(1.0)));
    assert_eq!((stats.highest_byte, stats.footprint_pages), (2 << 20, 5));
    assert_eq!((stats.skew, stats.sequentiality), (Some(3.0 / 8.0), Some(1.0 / 5.0)));
}

#[test]
fn the_classes_part_at_half_reads_and_24_kib() {
    let class =
        |op, size| stats_of(&[request(0, Read, 0, size), request(1, op, 0, size)]).class.unwrap();
    assert_eq!(class(Read, 24_576), "read-dominant small-sized");
    assert_eq!(class(Read, 24_577), "read-dominant large-sized");
    assert_eq!(class(Write, 24_576), "write-dominant small-sized");
    assert_eq!(class(Write, 24_577), "write-dominant large-sized");
}

#[test]
fn a_figure_that_does_not_exist_is_null() {
    let json = stats_of(&[request(0, Trim, 0, 512)]).to_json();
    for key in [
        "read_share",
        "mean_read_bytes",
        "mean_write_bytes",
        "mean_gap_s",
        "skew",
        "sequentiality",
        "class",
    ] {
        assert_eq!(json.get(key), Some(&serde_json::Value::Null), "{key}");
    }
    assert_eq!(stats_of(&[request(0, Read, 100, 0)]).footprint_pages, 0);
}
