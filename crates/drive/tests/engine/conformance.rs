//! Every registered FTL and policy, on whole configurations drawn from a seed, under the checkers.
//!
//! `make soak FIRST=0 COUNT=100000` runs many more seeds than the tests do.

use std::panic::catch_unwind;

use flashlane_drive::device::{Device, InitialState, keys};
use flashlane_drive::{Mode, Observer, Outcome, Progress, RequestRecord, RunOptions, ftl};
use flashlane_workload::{Op, Request};
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::support::*;

/// Values to draw for the keys that have no named ones. A repeated value is a likelier one.
const NUMBERS: &[(&str, &[&str])] = &[
    ("geometry.channels", &["1", "1", "2", "3", "4"]),
    ("geometry.chips_per_channel", &["1", "1", "2", "3"]),
    ("geometry.dies_per_chip", &["1", "2", "2", "3"]),
    ("geometry.planes_per_die", &["1", "2", "2", "3"]),
    ("geometry.blocks_per_plane", &["5", "8", "12", "17", "32"]),
    ("geometry.pages_per_block", &["1", "2", "4", "5", "8", "12", "16", "16"]),
    ("geometry.page_size", &["512B", "1536B", "2KiB"]),
    ("geometry.bad_blocks", &["0", "0", "0.02", "0.1"]),
    ("timing.read", &["1us", "20us", "500us"]),
    ("timing.program", &["1us", "200us", "200us"]),
    ("timing.bus_rate", &["40MT/s", "1066MT/s"]),
    ("timing.command_cycles", &["0", "7", "7"]),
    ("host.queue_depth", &["1", "4", "32", "512"]),
    ("host.link_rate", &["unlimited", "unlimited", "50MB/s"]),
    ("ftl.random_logs", &["1", "2", "3", "7"]),
    ("ftl.sequential_logs", &["0", "1", "1", "3"]),
    ("ftl.concurrent_merges", &["1", "1", "2", "16"]),
    ("ftl.kast.associativity", &["1", "2", "8"]),
    ("ftl.kast.max_gap", &["0", "1", "4"]),
    ("ftl.kast.nearly_full", &["0", "0.5", "0.875", "1"]),
    ("ftl.vbp-fast.channels", &["auto", "auto", "1", "2"]),
    ("ftl.vbp-fast.virtual_share", &["0.2", "0.5", "0.5", "0.9", "1"]),
    ("ftl.dftl.cache_size", &["8B", "64B", "1KiB", "1MiB"]),
    ("gc.threshold", &["auto", "auto", "0", "0.2"]),
    ("gc.choices", &["1", "3"]),
    ("wear.static_threshold", &["off", "off", "1", "3"]),
    ("wear.erase_limit", &["off", "off", "off", "off", "off", "1", "6"]),
    ("buffer.size", &["0B", "0B", "2KiB", "8KiB", "64KiB"]),
];

/// A device of one kind, as often as not with the least spare that loads.
fn draw_device(rng: &mut Rng, kind: &str) -> (Device, String) {
    loop {
        let mut settings = String::new();
        for key in keys().iter().filter(|key| key.name != "ftl.kind") {
            let named = key.values().map(|value| value.to_string().replace('"', ""));
            let numbers = NUMBERS.iter().filter(|(name, _)| *name == key.name).flat_map(|it| it.1);
            let values: Vec<_> = named.chain(numbers.map(|it| it.to_string())).collect();
            if let Some(value) = values.choose(rng) {
                settings += &format!("{}={value} ", key.name);
            }
        }
        let loads = |spare: u32| {
            let settings =
                format!("{settings}ftl.kind={kind} ftl.spare_factor={}", f64::from(spare) / 1e3);
            try_device("hu2013", &settings).ok().map(|device| (device, settings))
        };
        let least = (0..800).collect::<Vec<_>>().partition_point(|&spare| loads(spare).is_none());
        let extra = if rng.random() { 0 } else { rng.random_range(0..200) };
        if let Some(found) = loads(least as u32 + extra) {
            return found;
        }
    }
}

/// Bursts of one pattern after another; then a read of every page, so that none goes unchecked.
fn draw_requests(rng: &mut Rng, device: &Device) -> Vec<Request> {
    let (page_bytes, pages) = (u64::from(device.geometry.page_bytes), device.user_pages());
    let block_pages = u64::from(device.geometry.pages_per_block);
    let (mut requests, mut arrival_ns) = (Vec::new(), 0);
    for _ in 0..rng.random_range(1..12) {
        let span = *[pages, pages, pages.min(4), pages.div_ceil(10)].choose(rng).unwrap();
        let stride = *[0, 0, 1, block_pages, device.geometry.planes().into()].choose(rng).unwrap();
        let longest = *[1, 1, 3, 2 * block_pages].choose(rng).unwrap();
        let gap_ns = *[0, 0, 20_000, 2_000_000, 150_000_000].choose(rng).unwrap();
        let (reads, trims) =
            (*[0.0, 0.3, 0.8].choose(rng).unwrap(), *[0.0, 0.1].choose(rng).unwrap());
        let (ragged, mut lpa) = (rng.random_bool(0.3), rng.random_range(0..pages));
        lpa -= if rng.random() { lpa % block_pages } else { 0 };
        for _ in 0..rng.random_range(1..(500 / longest).max(2)) {
            let length = rng.random_range(1..=longest);
            let (mut offset_bytes, mut size_bytes) = (lpa * page_bytes, length * page_bytes);
            if ragged {
                offset_bytes += rng.random_range(0..page_bytes);
                size_bytes = rng.random_range(0..=size_bytes);
            }
            let op = match rng.random::<f64>() {
                draw if draw < trims => Op::Trim,
                draw if draw < trims + reads => Op::Read,
                _ => Op::Write,
            };
            requests.push(Request { arrival_ns, offset_bytes, size_bytes: size_bytes as u32, op });
            arrival_ns += rng.random_range(0..=gap_ns);
            lpa = if stride == 0 {
                rng.random_range(0..span)
            } else {
                (lpa + stride.max(length)) % pages
            };
        }
    }
    let size_bytes = (pages * page_bytes) as u32;
    requests.push(Request {
        arrival_ns: arrival_ns + 1_000_000_000,
        offset_bytes: 0,
        size_bytes,
        op: Op::Read,
    });
    requests
}

/// Keeps the log, and stops a run that has taken far more steps than any of these can need.
#[derive(Default)]
struct Watchdog {
    log: Vec<RequestRecord>,
    reports: u32,
}

impl Observer for Watchdog {
    fn progress(&mut self, _: &Progress) -> bool {
        self.reports += 1;
        self.reports < 5000
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), String> {
        self.log.requests(records)
    }
}

fn conform(seed: u64) {
    let rng = &mut Rng::seed_from_u64(seed);
    let (device, settings) = draw_device(rng, ftl::KINDS[seed as usize % ftl::KINDS.len()].name);
    let requests = draw_requests(rng, &device);
    let mode = if rng.random() { Mode::Timed } else { Mode::Saturated };
    let (workload, mut watchdog) = (listed(&requests), Watchdog::default());
    let options = RunOptions { seed, log_requests: true, ..checked(mode) };
    let judged = catch_unwind(std::panic::AssertUnwindSafe(|| {
        let watched = flashlane_drive::run(&device, &workload, &options, &mut watchdog).unwrap();
        judge(&device, &requests, &watched, &watchdog.log);
        if seed.is_multiple_of(5) {
            let plain =
                outcome(&device, &workload, &RunOptions { seed, mode, ..RunOptions::default() });
            let json = |outcome: &Outcome| serde_json::to_string(&outcome.summary).unwrap();
            assert_eq!(json(&plain), json(&watched), "watching changed the result");
        }
    }));
    assert!(
        judged.is_ok(),
        "{mode:?} on hu2013 with {settings}\nrepeat: make soak FIRST={seed} COUNT=1"
    );
}

fn judge(device: &Device, requests: &[Request], outcome: &Outcome, log: &[RequestRecord]) {
    let figures = &outcome.summary.figures;
    let (flash, by_cause) = (&figures.flash, &figures.flash.programs_by_cause);
    let upkeep =
        by_cause.collection + by_cause.merge + by_cause.wear + by_cause.map + by_cause.padding;
    assert_eq!(flash.programs, by_cause.host + upkeep);
    let histogram = &outcome.detail.erase_histogram;
    assert_eq!(histogram.iter().sum::<u64>(), device.geometry.blocks() - device.bad_blocks());
    assert_eq!(
        (0..).zip(histogram).map(|(erases, blocks)| erases * blocks).sum::<u64>(),
        flash.erases
    );
    for share in [figures.utilization.channel, figures.utilization.die].into_iter().flatten() {
        assert!((0.0..=1.0).contains(&share));
    }
    for it in log {
        let parts = [
            it.queue_ns,
            it.link_ns,
            it.collection_ns,
            it.contention_ns,
            it.transfer_ns,
            it.cell_ns,
        ];
        assert_eq!(parts.iter().sum::<u64>(), it.latency_ns);
    }
    if outcome.summary.lifetime.as_ref().is_some_and(|lifetime| lifetime.worn_out) {
        assert!(outcome.summary.lifetime.as_ref().unwrap().retired_blocks > 0);
        return;
    }
    assert_eq!((figures.requests.total, log.len()), (requests.len() as u64, requests.len()));
    assert!(
        log.iter()
            .zip(requests)
            .all(|(row, it)| (row.op, row.offset_bytes) == (it.op, it.offset_bytes))
    );

    let page_bytes = u64::from(device.geometry.page_bytes);
    let touched = |it: &Request| {
        (it.offset_bytes % page_bytes + u64::from(it.size_bytes)).div_ceil(page_bytes)
    };
    let written: u64 =
        requests.iter().filter(|it| it.op == Op::Write && it.size_bytes > 0).map(touched).sum();
    match &figures.buffer {
        None => assert_eq!(by_cause.host, written),
        Some(buffer) => assert!(by_cause.host + buffer.dirty_pages <= written),
    }
    if device.initial_state == InitialState::Empty {
        let erased =
            device.geometry.pages() + flash.erases * u64::from(device.geometry.pages_per_block);
        assert!(flash.programs + flash.wasted_pages <= erased);
        assert!(flash.invalidated_pages <= flash.programs);
    }
}

#[test]
fn every_ftl_serves_every_request_with_the_right_data() {
    (0..150 * ftl::KINDS.len() as u64).for_each(conform);
}

#[test]
#[ignore = "run it with `make soak`"]
fn soak() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, count) = (number("FIRST").unwrap_or(0), number("COUNT").unwrap_or(1000));
    let fails = |&seed: &u64| catch_unwind(|| conform(seed)).is_err();
    let failed: Vec<_> = (first..first + count).filter(fails).take(5).collect();
    assert!(failed.is_empty(), "seeds {failed:?} failed");
    println!("{count} configurations passed, from seed {first}");
}
