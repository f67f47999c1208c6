use flashlane_workload::{Op, Zones};

use crate::*;

#[test]
fn a_flush_follows_every_so_many_writes_and_changes_no_other_request() {
    let zones = Zones {
        size_bytes: GIB,
        capacity_bytes: GIB,
        count: 64,
        max_open: 4,
        initially_full: 0,
        are_full_where_read: false,
    };
    for draw in [DRAW, Draw { zones: Some(zones), ..DRAW }] {
        let text = "synthetic:requests=5000,reads=30%,trims=5%";
        let requests = draw_with(&format!("{text},flush_every=7"), draw);
        let others = requests.iter().copied().filter(|it| it.op != Op::Flush);
        assert!(others.eq(draw_with(text, draw)));
        assert!(requests.is_sorted_by_key(|it| it.arrival_ns));
        let runs: Vec<_> = requests.split(|it| it.op == Op::Flush).collect();
        let writes = |run: &[Request]| run.iter().filter(|it| it.op == Op::Write).count();
        let (last, whole) = runs.split_last().unwrap();
        assert!(whole.len() > 400 && writes(last) < 7);
        assert!(whole.iter().all(|run| writes(run) == 7 && run[run.len() - 1].op == Op::Write));
    }
}

#[test]
fn a_flush_comes_halfway_to_the_next_request() {
    let requests = synthetic("requests=2,reads=0%,arrivals=fixed,gap=1ms,flush_every=1");
    assert_eq!([requests[1], requests[3]], [500_000, 1_500_000].map(Request::flush));
}
