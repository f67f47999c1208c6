//! The trace readers, tested through the crate's public interface.

mod clocks;
mod convert;
mod examples;
mod flushes;
mod formats;
mod frames;
mod fuzz;
mod layouts;
mod limits;
mod options;
mod problems;
mod real_data;
mod saves;
mod statistics;
mod storage_stacks;
mod tables;
mod tracers;

use std::path::Path;

use flashlane_base::Diagnostic;
use flashlane_workload::stats::Stats;
use flashlane_workload::{Draw, Error, Op, Options, Request, Workload};

const DRAW: Draw = Draw {
    capacity_bytes: 1 << 36,
    page_bytes: 8192,
    channels: 8,
    chips_per_channel: 4,
    zones: None,
    seed: 1,
    round: 0,
    repeats: false,
};
const GIB: u64 = 1 << 30;

const fn request(arrival_ns: u64, op: Op, offset_bytes: u64, size_bytes: u64) -> Request {
    Request { arrival_ns, offset_bytes, size_bytes, op, hint: 0, fua: false, tenant: 0 }
}

/// Options written as `name=value name=value`.
fn options(text: &str) -> Options {
    let mut options = Options::default();
    for (name, value) in text.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
        options.set(name, value).unwrap();
    }
    options
}

fn open_path(path: &Path, settings: &str) -> Result<Workload, Error> {
    Workload::open(path.as_os_str(), &options(settings), &mut |_, _| true)
}

/// Opens a file with this content, and a name that gives nothing away.
fn open(content: impl AsRef<[u8]>, settings: &str) -> Result<Workload, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    open_path(file.path(), settings)
}

/// Every request, with the promises of a replay checked on the way.
fn replayed(workload: &Workload) -> Vec<Request> {
    let (mut replay, mut requests) = (workload.replay(DRAW), Vec::<Request>::new());
    while let Some(batch) = replay.next_batch().unwrap() {
        assert!((1..10_000).contains(&batch.len()));
        requests.extend(batch);
    }
    assert_eq!((requests.len() as u64, requests[0].arrival_ns), (workload.request_count(), 0));
    assert!(requests.is_sorted_by_key(|request| request.arrival_ns));
    assert!(requests.iter().all(|request| request.op == Op::Trim || request.size_bytes <= GIB));
    requests
}

#[track_caller]
fn read(content: impl AsRef<[u8]>, settings: &str) -> Vec<Request> {
    replayed(&open(content, settings).unwrap())
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no '{phrase}' in: {text}"));
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, settings: &str, phrases: &[&str]) {
    match open(content, settings) {
        Ok(workload) => {
            panic!("read {} requests as {}", workload.request_count(), workload.format())
        }
        Err(error) => assert_says(&said(&[error.diagnostic().unwrap().clone()]), phrases),
    }
}

#[track_caller]
fn assert_warned(content: impl AsRef<[u8]>, settings: &str, phrases: &[&str]) -> Vec<Request> {
    let workload = open(content, settings).unwrap();
    assert_says(&said(workload.warnings()), phrases);
    replayed(&workload)
}

fn stats(workload: &Workload) -> Stats {
    Stats::of(workload, DRAW, &mut |_, _| true).unwrap()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, content).unwrap();
    encoder.finish().unwrap()
}

/// Five-column rows, enough of them to fill several chunks when `count` is in the tens of thousands.
fn rows(count: u64) -> Vec<String> {
    (0..count)
        .map(|row| format!("{} 0 {} 8 {}\n", row * 100_000, row * 7919 % 10_007, row % 2))
        .collect()
}

/// Diagnostics as the command line words them, one to a line. Other front ends spell flags
/// differently, so a flag may come only from a setting.
fn said(diagnostics: &[Diagnostic]) -> String {
    for diagnostic in diagnostics {
        assert!(!diagnostic.worded(|_| String::new()).contains("--"), "{diagnostic:?}");
        assert!(diagnostic.code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'));
    }
    diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n")
}
