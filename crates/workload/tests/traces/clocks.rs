//! Clocks that are coarse, absent or corrupt.

use crate::*;

const HEADER: &str = "op,offset,size\n";

/// A table with this many requests at each of these times.
fn table(time_column: &str, ticks: impl IntoIterator<Item = (String, usize)>) -> String {
    let rows = ticks.into_iter().map(|(time, count)| format!("{time},r,0,4096\n").repeat(count));
    format!("{time_column},{HEADER}{}", rows.collect::<String>())
}

fn arrivals_us(text: &str) -> Vec<u64> {
    read(text, "").iter().map(|request| request.arrival_ns / 1000).collect()
}

#[test]
fn whole_seconds_are_spread_evenly_in_the_order_of_the_file() {
    // More requests than a block holds share the first second.
    let row = |n: u64| format!("{},{n},8,1,7\n", 1_538_323_200 + n / 10_000 * 3);
    let requests = read((0..10_004).map(row).collect::<String>(), "");
    let expected = (0..10_000).map(|n| n * 100).chain((0..4).map(|n| 3_000_000 + n * 250_000));
    assert!(requests.iter().map(|it| it.arrival_ns / 1000).eq(expected));
    assert!(requests.is_sorted_by_key(|it| it.offset_bytes));
}

#[test]
fn the_tick_is_that_of_the_last_digit_or_of_the_date() {
    for (column, first, second, tick_us) in [
        ("time_s", "0", "1", 1_000_000),
        ("time_s", "7.0", "8.0", 1_000_000),
        ("time_s", "0.01", "0.02", 10_000),
        ("time_ms", "5", "6", 1000),
        ("time", "2020-01-01 00:00:07", "2020-01-01 00:00:08", 1_000_000),
        ("time_ms", "1600000000000", "1600000001000", 1_000_000),
    ] {
        let text = table(column, [(first.into(), 20), (second.into(), 20)]);
        assert!(arrivals_us(&text).into_iter().eq((0..40).map(|n| n * tick_us / 20)), "{first}");
    }
}

#[test]
fn a_coarse_clock_shows_through_fine_digits_but_planned_bursts_stay() {
    let ticks =
        |count: fn(usize) -> usize| (0..20).map(move |n| ((n * 15_625).to_string(), count(n)));
    let uneven = arrivals_us(&table("time_us", ticks(|n| 5 + n % 3)));
    assert_eq!(uneven[..6], [0, 3125, 6250, 9375, 12_500, 15_625]);
    for text in [
        table("time_us", ticks(|_| 5)),
        table("arrival_ns", (0..20).map(|n| ((n * 1_000_000).to_string(), 5 + n % 3))),
        table("time_ms", [("0.000".into(), 20), ("1.000".into(), 20)]),
        table("time_s", [("0".into(), 5), ("1".into(), 1)]),
    ] {
        assert_eq!(arrivals_us(&text)[..5], [0; 5], "{text}");
    }
}

#[test]
fn a_trace_has_no_times_if_it_gives_none_or_leaves_them_all_alike() {
    let has_times = |text: &str| open(text, "").unwrap().has_times();
    let log = "fio version 2 iolog\nf add\nf open\nf read 0 4096\n";
    assert!(!has_times(log));
    assert!(!has_times(&format!("{HEADER}r,0,4096\n")));
    assert!(!has_times(&"0 0 8 8 1\n".repeat(2000)));
    assert!(has_times(&"0 0 8 8 1\n".repeat(20)));
    assert!(has_times(&format!("{log}f wait 500 0\nf read 0 4096\n")));
}

#[test]
fn a_jump_of_years_is_corrupt_and_one_of_hours_a_pause() {
    let check = |last_ns: u64| {
        let text = rows(100).concat() + &format!("{last_ns} 0 8 8 1\n");
        open(text, "").unwrap().check_times().map_err(|error| error.to_string())
    };
    assert_eq!(check(36_000_000_000_000), Ok(()));
    assert_says(&check(1 << 60).unwrap_err(), &["line 101", "--mode saturated", "--limit"]);
}
