//! The read cache.

use flashlane_sim::Mode;
use flashlane_workload::{Op, Request};

use crate::support::*;

/// A read of 4 KiB from the first page of [`one_tlc_die`].
const READ_NS: u64 = 54_096;

fn latencies_with(cache: &str, requests: &[Request]) -> Vec<u64> {
    let log = logged(&one_tlc_die(&format!("buffer.read_cache={cache}")), requests).1;
    log.iter().map(|it| it.latency_ns).collect()
}

#[test]
fn a_hit_takes_no_flash_time_and_the_least_recently_used_unit_goes() {
    let reads = one_by_one([0, 4, 0, 8, 0, 4].map(|offset_kib| kib(Op::Read, offset_kib, 4)));
    assert_eq!(latencies_with("8KiB", &reads), [READ_NS, READ_NS, 0, READ_NS, 0, READ_NS]);
    assert_eq!(latencies_with("0B", &reads), [READ_NS; 6]);
}

#[test]
fn a_read_fetches_only_the_units_that_it_misses() {
    let reads = one_by_one([kib(Op::Read, 0, 8), kib(Op::Read, 0, 16), kib(Op::Read, 0, 16)]);
    assert_eq!(latencies_with("1MiB", &reads), [58_192, 58_192, 0]);
}

#[test]
fn a_write_or_a_trim_drops_the_unit_even_while_it_is_being_read() {
    // The shadow map would object to the old data.
    for change in [kib(Op::Write, 0, 96), kib(Op::Trim, 0, 4), kib(Op::Trim, 0, 4096)] {
        for change_ns in [10, 1_000_000] {
            let read = kib(Op::Read, 0, 4);
            let found = latencies_with("1MiB", &[read, at(change_ns, change), at(9_000_000, read)]);
            assert_eq!(found[2], if change.op == Op::Write { READ_NS } else { 0 });
        }
    }
}

#[test]
fn uniform_reads_hit_in_proportion_to_the_cache_with_or_without_a_write_buffer() {
    let reads = open("synthetic:requests=20000,reads=100%,size=2KiB,span=1MiB");
    for kind in flashlane_ftl::KINDS.iter().filter(|it| it.name != "zoned") {
        let settings = format!(
            "{} buffer.read_cache=256KiB host.queue_depth=1 ftl.spare_factor=0.4",
            of_kind(kind)
        );
        let found = figures(&shaped([2, 1, 2, 2, 32, 16], &settings), &reads, Mode::Saturated);
        assert_within(0.05, found.buffer.unwrap().read_hit_rate.unwrap(), 0.25);
    }
}
