//! The trace readers, tested through the crate's public interface.

mod samples;

use std::path::Path;

use flashlane_workload::stats::Stats;
use flashlane_workload::{Draw, Error, Options, Workload};

const DRAW: Draw = Draw { capacity_bytes: 1 << 36, page_bytes: 8192, seed: 1, round: 0 };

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

fn stats(workload: &Workload) -> Stats {
    Stats::of(workload, DRAW, &mut |_, _| true).unwrap()
}
