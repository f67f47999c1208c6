//! Generated workloads, judged by counting what they draw.

mod distributions;
mod flushes;
mod keys;
mod substitutes;

use flashlane_workload::{Draw, Error, Options, Request, Workload};

const GIB: u64 = 1 << 30;
const DRAW: Draw = Draw {
    capacity_bytes: 64 * GIB,
    page_bytes: 8192,
    channels: 8,
    chips_per_channel: 4,
    zones: None,
    seed: 1,
    round: 0,
    repeats: false,
};

fn open(text: &str) -> Result<Workload, Error> {
    Workload::open(text.as_ref(), &Options::default(), &mut |_, _| true)
}

fn draw_with(text: &str, draw: Draw) -> Vec<Request> {
    let workload = open(text).unwrap();
    let mut replay = workload.replay(draw);
    let mut requests = Vec::new();
    while let Some(batch) = replay.next_batch().unwrap() {
        requests.extend(batch);
    }
    requests
}

fn synthetic(settings: &str) -> Vec<Request> {
    draw_with(&format!("synthetic:{settings}"), DRAW)
}

fn end_bytes(request: &Request) -> u64 {
    request.offset_bytes + request.size_bytes
}

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance * expected, "{measured} is not {expected}");
}
