//! Every registered FTL and policy, on whole configurations drawn from a seed, under the checkers.
//!
//! `make soak FIRST=0 COUNT=100000` runs many more seeds than the tests do, and `KIND=zoned`
//! keeps to one FTL.

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flashlane_device::{Device, InitialState};
use flashlane_sim::{Observer, Outcome, Progress, RequestRecord, RunOptions};
use flashlane_workload::{Op, Request};

use crate::array_cases::conform_as_array;
use crate::cases::{Case, draw_mix};
use crate::erratic::with_plugins;
use crate::reservation::compare_schedulers;
use crate::support::*;

const SEEDS_IN_TESTS: u64 = 150 * flashlane_ftl::KINDS.len() as u64;

/// The runs in which each kind of plug-in was asked to the end.
static PLUGIN_RUNS: [AtomicU64; 6] = [const { AtomicU64::new(0) }; 6];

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

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), flashlane_base::Error> {
        self.log.requests(records)
    }
}

fn conform(seed: u64) {
    let in_turn = flashlane_ftl::KINDS[seed as usize % flashlane_ftl::KINDS.len()].name;
    let kind = &std::env::var("KIND").ok().filter(|it| !it.is_empty()).unwrap_or(in_turn.into());
    let case = Case::draw(seed, kind);
    let (device, mode, settings) = (case.device(), case.mode, &case.settings);
    let requests = case.requests(&device);
    let (workload, mut watchdog) = (listed(&requests), Watchdog::default());
    let options = RunOptions { seed, log_requests: true, ..checked(mode) };
    let judged = catch_unwind(std::panic::AssertUnwindSafe(|| {
        let watched = flashlane_sim::run(&device, &workload, &options, &mut watchdog).unwrap();
        judge(&device, &requests, &watched, &watchdog.log);
        if seed.is_multiple_of(5) {
            let plain = outcome(&device, &workload, &case.options());
            let json = |outcome: &Outcome| serde_json::to_string(&outcome.summary).unwrap();
            assert_eq!(json(&plain), json(&watched), "watching changed the result");
        }
        match seed / flashlane_ftl::KINDS.len() as u64 % 4 {
            0 | 2 => conform_with_tenants(&device, &options),
            1 => conform_with_plugins(&case, &options),
            _ => {}
        }
        if kind == "page" {
            compare_schedulers(&case);
        }
        if seed / flashlane_ftl::KINDS.len() as u64 % 8 == 3 {
            conform_as_array(&case);
        }
    }));
    assert!(
        judged.is_ok(),
        "{mode:?} on hu2013 with {settings}\nrepeat: make soak FIRST={seed} COUNT=1 KIND={kind}"
    );
}

fn conform_with_plugins(case: &Case, options: &RunOptions) {
    let case = Case { settings: with_plugins(&case.settings), ..case.clone() };
    let (device, mut watchdog) = (case.device(), Watchdog::default());
    let (kind, gc) = (device.ftl_kind, &device.gc);
    let has_streams = kind.name == "superblock" || device.has_host_layer();
    let is_asked = [
        gc.policy.plugin().is_some() && (kind.allocates_dynamically || has_streams),
        gc.placement.plugin().is_some() && has_streams,
        device.allocation.strategy.plugin().is_some() && kind.allocates_dynamically,
        device.pool_sizes().is_some() || device.read_cache_pages() > 0,
        device.ftl.map_plugin().is_some() && kind.name == "superblock",
        device.scheduler.policy.plugin().is_some(),
    ];
    if !is_asked.contains(&true) {
        return;
    }
    let requests = case.requests(&device);
    match flashlane_sim::run(&device, &listed(&requests), options, &mut watchdog) {
        Ok(outcome) => judge(&device, &requests, &outcome, &watchdog.log),
        // It may fill a plane with valid data, or open more streams than the buffer holds.
        Err(error) => {
            let code = error.diagnostic().map(|it| it.code);
            return assert_eq!(code, Some("policy-stops-progress"), "{error}");
        }
    }
    for (runs, is_asked) in PLUGIN_RUNS.iter().zip(is_asked) {
        runs.fetch_add(is_asked.into(), Relaxed);
    }
}

fn conform_with_tenants(device: &Device, options: &RunOptions) {
    let (workload, mut watchdog) = (draw_mix(options.seed, device), Watchdog::default());
    let duration_ns = options.seed.is_multiple_of(3).then_some(20_000_000);
    let options = RunOptions { duration_ns, ..options.clone() };
    let outcome = match flashlane_sim::run(device, &workload, &options, &mut watchdog) {
        Ok(outcome) => outcome,
        Err(error) => {
            let mut refusals = vec!["confinement-no-room", "cannot-confine", "bad-tenant-range"];
            // Each tenant that writes needs a zone of its own.
            refusals.extend(
                device.zones().filter(|it| it.max_open < 4).map(|_| "too-many-active-zones"),
            );
            return assert!(
                error.diagnostic().is_some_and(|it| refusals.contains(&it.code)),
                "{error}"
            );
        }
    };
    let (figures, log) = (&outcome.summary.figures, watchdog.log);
    assert_eq!(figures.requests.total, log.len() as u64);
    for (number, tenant) in (0..).zip(tenants_of(&outcome)) {
        assert_eq!(
            tenant.requests.total,
            log.iter().filter(|it| it.tenant == number).count() as u64
        );
    }
    if duration_ns.is_none() {
        let as_request = |it: &RequestRecord| request(it.op, 0, it.offset_bytes, it.size_bytes);
        judge(device, &log.iter().map(as_request).collect::<Vec<_>>(), &outcome, &log);
        let worn_out = outcome.summary.lifetime.is_some_and(|it| it.worn_out);
        let (served, drawn) = (figures.requests.total, workload.request_count());
        // Zones add resets, and cut writes in two.
        assert!(worn_out || served == drawn || device.zones().is_some() && served > drawn);
    }
}

fn judge(device: &Device, requests: &[Request], outcome: &Outcome, log: &[RequestRecord]) {
    let figures = &outcome.summary.figures;
    let (flash, by_cause) = (&figures.flash, &figures.flash.programs_by_cause);
    let upkeep = by_cause.collection
        + by_cause.merge
        + by_cause.wear
        + by_cause.map
        + by_cause.padding
        + by_cause.parity
        + by_cause.fold
        + by_cause.reclaim;
    assert_eq!(flash.programs, by_cause.host + upkeep);
    let histogram = &outcome.detail.erase_histogram;
    assert_eq!(
        histogram.iter().sum::<u64>(),
        device.geometry.blocks() - device.geometry.bad_blocks()
    );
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
        assert_eq!(parts.iter().sum::<u64>(), it.latency_ns, "{it:?}");
        assert!(it.retry_ns <= it.transfer_ns + it.cell_ns, "{it:?}");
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

    let page_bytes = u64::from(device.logical_page_bytes());
    let touched =
        |it: &Request| (it.offset_bytes % page_bytes + it.size_bytes).div_ceil(page_bytes);
    let written: u64 = requests
        .iter()
        .filter(|it| matches!(it.op, Op::Write | Op::Append) && it.size_bytes > 0)
        .map(touched)
        .sum();
    match &figures.buffer {
        Some(buffer) if device.has_host_layer() => {
            let streams = figures.ftl["streams"].as_object().unwrap().values();
            let sum = |name| streams.clone().map(|it| it[name].as_u64().unwrap()).sum::<u64>();
            let moved_bytes = statistic(figures, "host_layer", "cleaning_write_bytes");
            assert_eq!((sum("writes"), sum("moves") * page_bytes), (written, moved_bytes));
            assert!(statistic(figures, "host_layer", "cleaning_read_bytes") >= moved_bytes);
            assert_eq!(statistic(figures, "zones", "resets"), figures.gc.collections);
            // The rest are the saves of the zones' last data, for flushes.
            let units = |pages: u64| pages * u64::from(device.units_per_page());
            let placed = written + sum("moves") - buffer.dirty_pages;
            assert!((placed..=placed + units(by_cause.padding)).contains(&units(flash.programs)));
            assert!(by_cause.padding == 0 || !device.buffer.is_protected);
        }
        Some(buffer) if device.zones().is_some() => {
            // A reset drops what has not yet filled a program unit.
            let padded = statistic(figures, "zones", "padded_bytes") / page_bytes;
            let programmed = flash.programs * u64::from(device.units_per_page());
            // The saves of the zones' last data, for flushes, count as padding.
            let saved = by_cause.padding
                * u64::from(device.units_per_page() * u32::from(!device.buffer.is_protected));
            let placed = written + padded - buffer.dirty_pages;
            assert!(programmed <= placed + saved);
            let dropped = placed.saturating_sub(programmed);
            let unit = device.geometry.planes_per_die
                * device.geometry.pages_per_wordline
                * device.units_per_page();
            assert!(dropped <= statistic(figures, "zones", "resets") * u64::from(unit - 1));
        }
        Some(buffer) if device.ftl_kind.striped.is_some() => {
            // Wordlines are counted by their main cause, so only the sum is exact.
            let streams = figures.ftl["streams"].as_object().unwrap().values();
            let [writes, moves] = ["writes", "moves"]
                .map(|name| streams.clone().map(|it| it[name].as_u64().unwrap()).sum::<u64>());
            let programmed = (flash.programs - by_cause.parity - by_cause.map)
                * u64::from(device.units_per_page());
            // A write-back buffer absorbs rewrites, loses pages to trims, and keeps some to the end.
            assert!(writes == written || writes < written && device.pool_sizes().is_some());
            let sum = |name| streams.clone().map(|it| it[name].as_u64().unwrap()).sum::<u64>();
            assert_eq!((sum("moved_in"), sum("collections")), (moves, figures.gc.collections));
            let (least, padded) = (
                writes.saturating_sub(buffer.dirty_pages),
                by_cause.padding * u64::from(device.units_per_page()),
            );
            // A program unit of the map, too, may count for another cause, or the other way round.
            let pages = device.geometry.planes_per_die * device.geometry.pages_per_wordline;
            let unit = u64::from(pages * device.units_per_page());
            let doubt = if by_cause.map > 0 { unit } else { 0 };
            let placed = if device.pool_sizes().is_some() { writes } else { least };
            let most = placed + moves + padded + doubt;
            assert!(
                (least.saturating_sub(doubt)..=most).contains(&programmed),
                "{least} {programmed} {most}"
            );
            if device.ftl.slc.is_on() {
                let bytes = |name| statistic(figures, "slc", name);
                assert_eq!(bytes("host_bytes") + bytes("bypassed_bytes"), writes * page_bytes);
                assert!(bytes("folded_bytes") <= bytes("host_bytes").min(moves * page_bytes));
            }
        }
        None => assert_eq!(by_cause.host, written),
        Some(buffer) => assert!(by_cause.host + buffer.dirty_pages <= written),
    }
    if device.initial.state == InitialState::Empty {
        let erased =
            device.geometry.pages() + flash.erases * u64::from(device.geometry.pages_per_block);
        assert!(flash.programs + flash.wasted_pages <= erased);
        assert!(flash.invalidated_pages <= flash.programs || device.ftl_kind.striped.is_some());
    }
}

/// The name in each call of `reached`, in the source of all crates.
fn rare_paths_in(path: &Path) -> BTreeSet<String> {
    if let Ok(entries) = path.read_dir() {
        let paths = entries.map(|entry| entry.unwrap().path());
        return paths
            .filter(|it| !it.ends_with("tests"))
            .flat_map(|it| rare_paths_in(&it))
            .collect();
    }
    let source = std::fs::read_to_string(path).unwrap_or_default();
    let calls = source.split(" reached(").skip(1).filter_map(|rest| rest.trim().strip_prefix('"'));
    calls.map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
}

fn assert_every_rare_path_ran() {
    let (marked, reached) = (rare_paths_in(Path::new("..")), flashlane_base::paths_reached());
    assert!(reached.iter().all(|&path| marked.contains(path)), "the source was misread");
    let missed: Vec<_> = marked.iter().filter(|path| !reached.contains(path.as_str())).collect();
    assert!(missed.is_empty(), "no configuration got to where {missed:#?}");
    let plugin_runs = PLUGIN_RUNS.each_ref().map(|it| it.load(Relaxed));
    assert!(!plugin_runs.contains(&0), "a kind of plug-in never ran to the end: {plugin_runs:?}");
    println!("all {} rare paths ran, and the plug-ins {plugin_runs:?} times", marked.len());
}

#[test]
fn every_ftl_serves_every_request_with_the_right_data_and_every_rare_path_runs() {
    // Each new key deals every seed anew, and the rarest path may then lie a little further on.
    let marked = rare_paths_in(Path::new("..")).len();
    (0..8 * SEEDS_IN_TESTS)
        .take_while(|&seed| seed < SEEDS_IN_TESTS || flashlane_base::paths_reached().len() < marked)
        .for_each(conform);
    assert_every_rare_path_ran();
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
    if count >= 8 * SEEDS_IN_TESTS && std::env::var("KIND").unwrap_or_default().is_empty() {
        assert_every_rare_path_ran();
    }
}
