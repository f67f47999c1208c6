use std::collections::{HashMap, HashSet};

use flashlane_workload::{Draw, Op, Request};

use crate::{DRAW, GIB, assert_near, draw_with, end_bytes, open, synthetic};

fn share<T>(items: &[T], test: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| test(item)).count() as f64 / items.len() as f64
}

fn mean(values: impl ExactSizeIterator<Item = u64>) -> f64 {
    let count = values.len();
    values.sum::<u64>() as f64 / count as f64
}

fn gaps(settings: &str) -> Vec<u64> {
    synthetic(settings).windows(2).map(|pair| pair[1].arrival_ns - pair[0].arrival_ns).collect()
}

/// Offsets with their counts, the most popular first.
fn ranking(requests: &[Request]) -> Vec<(u64, usize)> {
    let mut counts = HashMap::new();
    requests.iter().for_each(|request| *counts.entry(request.offset_bytes).or_insert(0) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(offset, count)| (usize::MAX - count, offset));
    counts
}

fn pages(requests: &[Request]) -> HashSet<u64> {
    requests.iter().flat_map(|it| it.offset_bytes / 8192..end_bytes(it).div_ceil(8192)).collect()
}

#[test]
fn by_default_uniform_aligned_and_poisson_over_the_drive() {
    let requests = synthetic("reads=30%,size=24KiB");
    assert_eq!((requests.len(), requests[0].arrival_ns), (100_000, 0));
    assert_near(share(&requests, |it| it.op == Op::Read), 0.3, 0.02);
    assert!(requests.iter().all(|it| it.size_bytes == 24_576 && it.offset_bytes % 24_576 == 0));
    assert_near(share(&requests, |it| it.offset_bytes < 16 * GIB), 0.25, 0.02);
    let gaps = gaps("gap=2ms");
    assert_near(mean(gaps.iter().copied()), 2e6, 0.01);
    assert_near(share(&gaps, |&gap| gap > 4_000_000), (-2.0f64).exp(), 0.03);
}

#[test]
fn fixed_and_bursty_arrivals_keep_the_mean_gap() {
    assert!(gaps("arrivals=fixed,gap=30us").iter().all(|&gap| gap == 30_000));
    let gaps = gaps("arrivals=bursty:75%:30us,gap=100us");
    assert_near(share(&gaps, |&gap| gap == 30_000), 0.75, 0.01);
    assert_near(mean(gaps.into_iter()), 1e5, 0.02);
}

#[test]
fn mixed_sizes_have_their_shares_and_align_to_their_common_unit() {
    let requests = synthetic("size=8KiB:70%+12KiB:30%");
    assert_near(share(&requests, |it| it.size_bytes == 8192), 0.7, 0.01);
    assert_near(share(&requests, |it| it.size_bytes == 12_288), 0.3, 0.02);
    assert!(requests.iter().all(|it| it.offset_bytes % 4096 == 0));
    assert_near(share(&requests, |it| it.offset_bytes % 8192 == 0), 0.5, 0.02);
}

#[test]
fn exponential_sizes_keep_their_mean_however_coarse_the_alignment() {
    let requests = synthetic("size=exponential:4.7KiB/exponential:16KiB,align=4KiB");
    let (reads, writes): (Vec<Request>, _) = requests.into_iter().partition(|it| it.op == Op::Read);
    assert_near(mean(reads.iter().map(|it| it.size_bytes)), 4.7 * 1024.0, 0.01);
    assert_near(mean(writes.iter().map(|it| it.size_bytes)), 16_384.0, 0.015);
    // Geometric with a mean of 4 units: over 4 units with probability 0.75^4.
    assert_near(share(&writes, |it| it.size_bytes > 16_384), 0.3164, 0.03);
    assert!(writes.iter().all(|it| it.size_bytes % 4096 == 0));
}

#[test]
fn sequential_addresses_wrap_at_the_span_and_go_on_in_the_next_round() {
    let text = "synthetic:addresses=sequential,requests=5,size=4KiB,span=13KiB";
    let offsets = |round| -> Vec<_> {
        draw_with(text, Draw { round, ..DRAW }).iter().map(|it| it.offset_bytes / 4096).collect()
    };
    assert_eq!(offsets(0), [0, 1, 2, 0, 1]);
    assert_eq!(offsets(1), [2, 0, 1, 2, 0]);
}

#[test]
fn zipf_counts_fall_as_the_power_of_the_rank() {
    let ranking = ranking(&synthetic("addresses=zipf:0.8,span=8000KiB,requests=400000"));
    let total: f64 = (1..=1000).map(|rank| f64::from(rank).powf(-0.8)).sum();
    for rank in [1, 2, 10] {
        assert_near(ranking[rank - 1].1 as f64, 4e5 * (rank as f64).powf(-0.8) / total, 0.05);
    }
    assert_eq!(ranking.len(), 1000);
    assert!(ranking[..10].iter().any(|&(offset, _)| offset > 4_000_000), "hot pages are scattered");
}

#[test]
fn hot_cold_sends_its_share_to_the_hot_part() {
    let requests = synthetic("addresses=hot-cold:90%:12.5%");
    assert_near(share(&requests, |it| it.offset_bytes < 8 * GIB), 0.9, 0.005);
    assert_near(share(&requests, |it| it.offset_bytes >= 36 * GIB), 0.05, 0.06);
}

#[test]
fn runs_are_shared_out_among_the_streams() {
    for (streams, adjacent) in [(1, 0.6), (4, 0.15)] {
        let requests = synthetic(&format!("reads=0%,sequential=60%,streams={streams}"));
        let windows: Vec<_> = requests.windows(65).collect();
        let continues = |earlier: &Request, w: &[Request]| end_bytes(earlier) == w[64].offset_bytes;
        assert_near(share(&windows, |w| continues(&w[63], w)), adjacent, 0.03);
        assert_near(share(&windows, |w| w.iter().any(|it| continues(it, w))), 0.6, 0.02);
    }
}

#[test]
fn repeats_return_to_a_recent_request_of_their_own_kind() {
    let requests = synthetic("repeats=0%/40%");
    for (op, expected) in [(Op::Read, 0.0), (Op::Write, 0.4)] {
        let offsets: Vec<_> =
            requests.iter().filter(|it| it.op == op).map(|it| it.offset_bytes).collect();
        let windows: Vec<_> = offsets.windows(33).collect();
        assert!((share(&windows, |w| w[..32].contains(&w[32])) - expected).abs() < 0.01);
    }
}

#[test]
fn a_footprint_is_covered_whatever_the_locality() {
    for settings in [
        "size=8KiB",
        "size=8KiB,align=512B,repeats=90%",
        "size=exponential:20KiB,addresses=zipf:1.2,sequential=50%,streams=3",
        "size=20KiB,addresses=hot-cold",
    ] {
        let requests = synthetic(&format!("footprint=700MiB,{settings}"));
        assert_near(pages(&requests).len() as f64, 89_600.0, 0.002);
        assert!(pages(&requests[..50_000]).len() >= 44_800, "{settings}: the pace is even");
    }
}

#[test]
fn covering_a_footprint_spares_the_popular_pages_and_a_sequence() {
    // Half of all requests must touch a new page. The top page's share is 1 / H(50,000).
    let requests = synthetic("footprint=400000KiB,addresses=zipf:1");
    assert_eq!(pages(&requests).len(), 50_000);
    assert_near(ranking(&requests)[0].1 as f64, 1e5 / 11.397, 0.04);
    assert_eq!(
        synthetic("footprint=400MiB,addresses=sequential"),
        synthetic("span=400MiB,addresses=sequential")
    );
}

#[test]
fn a_seed_repeats_and_a_round_is_fresh_but_keeps_its_hot_pages() {
    let text = "synthetic:addresses=zipf,requests=5000";
    let first = draw_with(text, DRAW);
    let next_round = draw_with(text, Draw { round: 1, ..DRAW });
    let other_seed = draw_with(text, Draw { seed: 2, ..DRAW });
    assert_eq!(first, draw_with(text, DRAW));
    assert_ne!(first, next_round);
    assert_eq!(ranking(&first)[0].0, ranking(&next_round)[0].0);
    assert_ne!(ranking(&first)[0].0, ranking(&other_seed)[0].0);
    assert_eq!(other_seed, draw_with(&format!("{text},seed=2"), DRAW));
}

#[test]
fn identical_rounds_repeat_the_first() {
    for text in ["synthetic:addresses=sequential", "like:tavakkol2016/exch"] {
        let first = draw_with(&format!("{text},requests=500"), DRAW);
        let text = format!("{text},requests=500,rounds=identical");
        assert_eq!(first, draw_with(&text, Draw { round: 3, ..DRAW }));
    }
}

#[test]
fn changing_the_addresses_leaves_the_rest_alone() {
    let rest = |settings: &str| -> Vec<_> {
        let requests = synthetic(&format!("requests=1000,size=exponential:8KiB,{settings}"));
        requests.iter().map(|it| (it.arrival_ns, it.op, it.size_bytes)).collect()
    };
    assert_eq!(rest(""), rest("addresses=zipf,repeats=30%,footprint=1MiB"));
}

#[test]
fn trims_take_their_share_from_writes_or_from_both() {
    for (settings, reads) in [("trims=20%,reads=50%", 0.5), ("trims=20%", 0.4)] {
        let requests = synthetic(settings);
        assert_near(share(&requests, |it| it.op == Op::Trim), 0.2, 0.02);
        assert_near(share(&requests, |it| it.op == Op::Read), reads, 0.02);
    }
    assert!(open("synthetic:trims=60%,reads=50%").is_err());
}
