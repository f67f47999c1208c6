//! `--layout compact` and `--layout tiled`.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};

use super::*;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

fn laid_out(requests: &[Request], layout: &str) -> Workload {
    Workload::from_requests(requests.to_vec(), &options(&format!("layout={layout}"))).unwrap()
}

fn played(workload: &Workload, draw: Draw) -> Vec<Request> {
    workload.replay(draw).one_by_one().map(Result::unwrap).collect()
}

#[test]
fn compaction_closes_gaps_and_keeps_runs_and_alignment() {
    let rows = [
        (Op::Write, 9 * GIB + 20 * KIB, 4 * KIB),
        (Op::Read, GIB + 512, 16 * KIB),
        (Op::Read, GIB + 512 + 16 * KIB, 16 * KIB),
        (Op::Write, 500 * GIB, 128 * KIB),
        (Op::Trim, 2 * GIB, 100 * GIB),
        (Op::Trim, 900 * GIB, GIB),
        (Op::Flush, 0, 0),
        (Op::Write, 9 * GIB + 20 * KIB, 4 * KIB),
    ];
    let requests: Vec<_> = (0..).zip(rows).map(|(at, it)| request(at, it.0, it.1, it.2)).collect();
    let workload = laid_out(&requests, "compact");
    let moved: Vec<_> =
        replayed(&workload).iter().map(|it| (it.offset_bytes, it.size_bytes)).collect();
    // The reads cover three pieces of 16 KiB, the small write one, and the large one stays aligned.
    let small = (52 * KIB, 4 * KIB);
    let reads = [(512, 16 * KIB), (512 + 16 * KIB, 16 * KIB)];
    let (large, trim) = ((128 * KIB, 128 * KIB), (48 * KIB, 16 * KIB));
    assert_eq!(moved, [small, reads[0], reads[1], large, trim, (0, 0), (0, 0), small]);
    assert_eq!(workload.reach_bytes(), Some(256 * KIB));
    assert_eq!(laid_out(&requests, "recorded").reach_bytes(), Some(901 * GIB));
}

#[test]
fn compaction_keeps_disks_apart_unless_they_are_overlaid() {
    let text = "time_ms,disk,op,offset,size\n0,0,w,1048576,4096\n1,7,w,1048576,4096\n";
    let offsets =
        |settings| read(text, settings).iter().map(|it| it.offset_bytes).collect::<Vec<_>>();
    assert_eq!(offsets("layout=compact"), [0, 16 * KIB]);
    assert_eq!(offsets("layout=compact disks=overlay"), [0, 0]);
    assert_refused("op,offset,size\nreset,0,0\n", "layout=tiled", &["zone ops", "--layout"]);
}

/// Each request has a size of its own. Bursts of 1 to 300 requests lie a second apart.
fn bursty(count: u64) -> Vec<Request> {
    let (mut random, mut now_ns) = (rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(count), 0);
    let mut left = 100;
    let mut draw = |index| {
        let offset_bytes = random.random_range(0..200) * GIB;
        let op = if random.random() { Op::Read } else { Op::Write };
        let drawn = request(now_ns, op, offset_bytes, 1 + index);
        left -= 1;
        now_ns += if left == 0 { 1_000_000_000 } else { 1000 + index };
        left = if left == 0 { random.random_range(1..=300) } else { left };
        drawn
    };
    (0..count).map(&mut draw).collect()
}

/// The requests of each copy, at their addresses within it and without their times.
fn by_copy(requests: &[Request], tile_bytes: u64) -> BTreeMap<u64, Vec<Request>> {
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for it in requests {
        let within = Request { arrival_ns: 0, offset_bytes: it.offset_bytes % tile_bytes, ..*it };
        copies.entry(it.offset_bytes / tile_bytes).or_default().push(within);
    }
    copies
}

#[test]
fn each_copy_plays_the_trace_once_and_each_request_keeps_its_gap() {
    for (count, copies) in [(1, 3), (50, 4), (700, 1), (700, 40), (9000, 7), (5000, 90)] {
        let (tiled, trace) = (laid_out(&bursty(count), "tiled"), bursty(count));
        let tile_bytes = tiled.reach_bytes().unwrap();
        let draw = Draw { capacity_bytes: (copies + 1) * tile_bytes - 1, ..DRAW };
        let requests = played(&tiled, draw);
        assert_eq!([requests.len() as u64, tiled.request_count_on(draw)], [copies * count; 2]);
        let one = by_copy(&replayed(&laid_out(&trace, "compact")), tile_bytes).remove(&0).unwrap();
        assert!(
            by_copy(&requests, tile_bytes).into_iter().eq((0..copies).map(|it| (it, one.clone())))
        );
        let mean_gap_ns = trace[trace.len() - 1].arrival_ns / (count - 1).max(1);
        for pair in requests.windows(2) {
            let index = pair[0].size_bytes as usize - 1;
            let next = trace.get(index + 1);
            let gap_ns = next.map_or(mean_gap_ns, |it| it.arrival_ns - trace[index].arrival_ns);
            assert_eq!(pair[1].arrival_ns - pair[0].arrival_ns, gap_ns);
        }
    }
}

#[test]
fn a_round_is_the_trace_itself_spread_over_the_copies() {
    let (trace, copies) = (bursty(5000), 12);
    let tiled = laid_out(&trace, "tiled");
    let tile_bytes = tiled.reach_bytes().unwrap();
    let draw = Draw { capacity_bytes: copies * tile_bytes, repeats: true, ..DRAW };
    assert!(!tiled.has_identical_rounds());
    let mut requests = Vec::new();
    for round in 5..5 + copies as u32 {
        let lap = played(&tiled, Draw { round, ..draw });
        let unplaced = |it: &Request| (it.arrival_ns, it.op, it.size_bytes);
        assert!(lap.iter().map(unplaced).eq(trace.iter().map(unplaced)));
        assert_eq!(by_copy(&lap, tile_bytes).len() as u64, copies);
        requests.extend(lap);
    }
    for own in by_copy(&requests, tile_bytes).values() {
        assert_eq!(own.len(), trace.len());
        assert!(own.windows(2).all(|it| it[1].size_bytes == it[0].size_bytes % 5000 + 1));
    }
}

#[test]
fn copies_that_would_outlast_the_clock_run_only_without_it() {
    let week_ns = 7 * 86_400_000_000_000;
    let tiled = laid_out(&[0, week_ns].map(|at| request(at, Op::Write, 0, 4096)), "tiled");
    let draw = Draw { capacity_bytes: 128 * MIB, ..DRAW };
    let error = tiled.replay(draw).next_batch().unwrap_err();
    assert_says(&error.to_string(), &["8192 copies", "smaller drive"]);
    assert_eq!(tiled.replay(draw).without_times().one_by_one().count(), 2 * 8192);
}

#[test]
fn the_traces_of_a_mix_are_laid_out_in_their_own_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let trace = "time_ms,op,offset,size\n0,w,1099511627776,1048576\n1,r,0,1048576\n";
    std::fs::write(folder.path().join("a.csv"), trace).unwrap();
    let mix = "[tenants.a]\nworkload = 'a.csv'\n[tenants.b]\nworkload = 'a.csv'\nlayout = 'tiled'\n\
               [tenants.c]\nworkload = 'synthetic:requests=5,span=1MiB'\n";
    std::fs::write(folder.path().join("mix.toml"), mix).unwrap();
    let workload = open_path(&folder.path().join("mix.toml"), "layout=compact").unwrap();
    assert_eq!((workload.warnings(), workload.reach_bytes()), (&[][..], Some(9 * MIB)));
    let draw = Draw { capacity_bytes: 12 * MIB, ..DRAW };
    let mut offsets = [vec![], vec![], vec![]];
    let note = |batch: &[Request], tenants: &[u16]| {
        (batch.iter().zip(tenants))
            .for_each(|(it, &at)| offsets[at as usize].push(it.offset_bytes / MIB));
        Ok::<_, Error>(())
    };
    workload.for_each_batch(draw, &mut |_, _| true, note).unwrap();
    assert_eq!(offsets, [vec![1, 0], vec![5, 4, 7, 6], vec![8; 5]]);
    assert_eq!(workload.request_count_on(draw), 11);
}
