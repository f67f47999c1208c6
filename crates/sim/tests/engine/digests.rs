//! Pinned behaviour: hashes of the results, request logs and timelines of stored configurations.
//!
//! A row of a table in `pinned/` stores its settings. The whole result is hashed but for its copy of the
//! device, so a new key moves no digest. After a result is corrected or gets a new field, `make digests`
//! rewrites the hashes, and the commit says why.

use std::collections::BTreeSet;
use std::fmt::Write;

use flashlane_sim::{Mode, Outcome, RequestRecord, RunOptions, TimelineEntry};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::cases::Case;
use crate::support::*;

const PAPERS: Table = Table { file: "cases.tsv", text: include_str!("pinned/cases.tsv") };
/// The superblock and zoned FTLs, and page mapping on today's flash.
const MODERN: Table = Table { file: "modern.tsv", text: include_str!("pinned/modern.tsv") };
/// In place of bursts, its rows have the tenants that [`mix`] takes.
const TENANTS: Table = Table { file: "tenants.tsv", text: include_str!("pinned/tenants.tsv") };
const DIGESTS: [&str; 3] = ["result", "requests", "timeline"];

struct Table {
    file: &'static str,
    text: &'static str,
}

impl Table {
    fn header(&self) -> &'static str {
        self.text.lines().next().unwrap()
    }

    fn rows(&self) -> impl Iterator<Item = Row> + use<> {
        let header = self.header().split('\t');
        let row = move |line: &'static str| Row(header.clone().zip(line.split('\t')).collect());
        self.text.lines().skip(1).map(row)
    }

    /// Returns the summary of each row.
    fn assert_unchanged(&self) -> Vec<Value> {
        let (mut changed, mut summaries) = (Vec::new(), Vec::new());
        for row in self.rows() {
            let (digests, summary) = row.run();
            summaries.push(summary);
            let found = DIGESTS.into_iter().zip(digests);
            let differing = found.filter(|(column, digest)| row.cell(column) != digest);
            let place = format!("seed {} ({})", row.cell("seed"), row.cell("ftl.kind"));
            changed.extend(differing.map(|(column, _)| format!("{column} of {place}")));
        }
        assert!(changed.is_empty(), "{} digests changed: {}", changed.len(), changed.join(", "));
        summaries
    }
}

/// The cells of one case, by column. A column with a dot in its name is a device key.
struct Row(Vec<(&'static str, &'static str)>);

impl Row {
    fn find(&self, column: &str) -> Option<&'static str> {
        self.0.iter().find(|cell| cell.0 == column).map(|cell| cell.1)
    }

    fn cell(&self, column: &str) -> &'static str {
        self.find(column).unwrap()
    }

    fn case(&self) -> Case {
        let settings = self.0.iter().filter(|(column, _)| column.contains('.'));
        Case {
            settings: settings.map(|(key, value)| format!("{key}={value} ")).collect(),
            bursts: serde_json::from_str(self.find("bursts").unwrap_or("[]")).unwrap(),
            mode: if self.cell("mode") == "timed" { Mode::Timed } else { Mode::Saturated },
            seed: self.cell("seed").parse().unwrap(),
        }
    }

    /// The three digests of a checked run, which a plain run must agree with, and its summary.
    fn run(&self) -> ([String; 3], Value) {
        let case = self.case();
        let device = case.device();
        let workload = match self.find("tenants") {
            Some(tenants) => mix(&serde_json::from_str::<Vec<_>>(tenants).unwrap()),
            None => listed(&case.requests(&device)),
        };
        let steady_state = self.cell("steady_state") == "true";
        let plain = RunOptions { steady_state, max_drive_writes: 4.0, ..case.options() };
        let timeline_ns = Some(0..u64::MAX);
        let watched = RunOptions { check: true, log_requests: true, timeline_ns, ..plain.clone() };
        let mut log = Vec::new();
        let full = flashlane_sim::run(&device, &workload, &watched, &mut log);
        let full = full.unwrap_or_else(|error| panic!("seed {}: {error}", case.seed));
        let [mut result, unwatched] =
            [&full, &outcome(&device, &workload, &plain)].map(hashed_part);
        assert_eq!(result, unwatched, "watching changed the result of seed {}", case.seed);
        let timeline = timeline_lines(&full.timeline.unwrap().entries);
        let digests = [result.to_string(), request_lines(&log), timeline]
            .map(|text| format!("{:016x}", xxh3_64(text.as_bytes())));
        (digests, result["summary"].take())
    }
}

fn hashed_part(outcome: &Outcome) -> Value {
    let mut result = json!({"summary": outcome.summary, "detail": outcome.detail});
    result["summary"]["device"].take();
    result
}

/// Each of these figures is above zero in the summary of some row.
#[track_caller]
fn assert_occur(summaries: &[Value], figures: &[&str]) {
    for figure in figures {
        let occurs = |summary: &Value| summary.pointer(figure).and_then(Value::as_f64) > Some(0.0);
        assert!(summaries.iter().any(occurs), "no case has any {figure}");
    }
}

fn request_lines(log: &[RequestRecord]) -> String {
    let mut text = String::new();
    for it in log {
        let request = (it.arrival_ns, it.op.name(), it.offset_bytes, it.size_bytes, it.latency_ns);
        let waits = (it.queue_ns, it.link_ns, it.collection_ns, it.contention_ns);
        let work = (it.controller_ns, it.transfer_ns, it.cell_ns);
        writeln!(text, "{} {request:?} {waits:?} {work:?}", it.tenant).unwrap();
    }
    text
}

fn timeline_lines(entries: &[TimelineEntry]) -> String {
    let mut text = String::new();
    for it in entries {
        let command = (it.command, it.cause, it.die, it.plane, it.block, it.page, it.planes);
        writeln!(text, "{command:?} {} {} {}", it.start_ns, it.channel_end_ns, it.end_ns).unwrap();
    }
    text
}

#[test]
fn results_request_logs_and_timelines_are_as_pinned() {
    PAPERS.assert_unchanged();
}

#[test]
fn those_of_modern_drives_are_as_pinned() {
    let summaries = MODERN.assert_unchanged();
    assert_occur(&summaries, &["/suspensions/program", "/suspensions/erase"]);
    assert_occur(&summaries, &["/zones/resets", "/zones/finishes", "/zones/padded_bytes"]);
    let streams_with = |summary: &Value, count: &str| {
        let streams = summary["streams"].as_object().into_iter().flat_map(|it| it.values());
        streams.filter(|stream| stream[count].as_u64() > Some(0)).count()
    };
    for count in ["writes", "moved_in"] {
        assert!(summaries.iter().any(|it| streams_with(it, count) > 1), "{count} of two streams");
    }
}

#[test]
fn those_of_tenants_are_as_pinned() {
    let summaries = TENANTS.assert_unchanged();
    assert_occur(&summaries, &["/tenants/t0/requests/writes", "/tenants/t2/requests/reads"]);
    assert_occur(&summaries, &["/gc/moved_pages", "/zones/resets", "/steady_state/rounds"]);
}

#[test]
fn the_cases_cover_the_papers_ftls_and_every_strategy_command_state_and_policy() {
    let values = |column| PAPERS.rows().map(|row| row.cell(column)).collect::<BTreeSet<_>>();
    let kinds = ["bast", "block", "dftl", "fast", "kast", "page", "vbp-fast"];
    assert_eq!(values("ftl.kind"), kinds.into());
    let page_mapped =
        || PAPERS.rows().filter(|row| ["page", "dftl"].contains(&row.cell("ftl.kind")));
    let commands = ["commands.interleave", "commands.multiplane_write", "commands.copyback"];
    for key in ["allocation.strategy", "initial.state", "gc.policy"].into_iter().chain(commands) {
        let pinned: BTreeSet<_> = page_mapped().map(|row| row.cell(key)).collect();
        let all = flashlane_device::find_key(key).unwrap().values().filter_map(Value::as_str);
        // A policy that is added later need not be pinned.
        let released = all.take(if key == "gc.policy" { 5 } else { usize::MAX });
        assert_eq!(pinned, released.collect(), "{key}");
    }
}

#[test]
#[ignore = "run it with `make digests`"]
fn rewrite() {
    for table in [PAPERS, MODERN, TENANTS] {
        let mut text = format!("{}\n", table.header());
        for row in table.rows() {
            let rest: Vec<_> = row.0[DIGESTS.len()..].iter().map(|cell| cell.1).collect();
            writeln!(text, "{}\t{}", row.run().0.join("\t"), rest.join("\t")).unwrap();
        }
        std::fs::write(format!("tests/engine/pinned/{}", table.file), text).unwrap();
    }
}
