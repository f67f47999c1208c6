//! The convergence of a replay, thinned as it grows so that it stays a few hundred points long.

use flashlane_base::ratio;

use crate::metrics::Curves;
use crate::replay::Totals;

const MAX_POINTS: usize = 512;

#[derive(Clone, Copy)]
pub struct Point {
    time_ns: u64,
    round: u64,
    totals: Totals,
    rt_rep_us: Option<f64>,
    /// The lowest and highest RT-REP since the point before.
    rt_rep_range_us: Option<(f64, f64)>,
}

impl Point {
    /// `round_start` is the totals when this round began.
    pub fn new(time_ns: u64, round: u64, totals: Totals, round_start: Totals) -> Point {
        let rt_rep_us = mean_latency_us(totals, round_start);
        Point { time_ns, round, totals, rt_rep_us, rt_rep_range_us: rt_rep_us.map(|it| (it, it)) }
    }

    pub fn rt_sst_us(&self) -> Option<f64> {
        mean_latency_us(self.totals, Totals::default())
    }

    pub fn gc_sst_per_s(&self) -> Option<f64> {
        ratio(self.totals.collections as f64, self.time_ns as f64 / 1e9)
    }

    /// One point in place of this and the next.
    fn followed_by(self, next: Point) -> Point {
        let ranges = [self, next].into_iter().filter_map(|point| point.rt_rep_range_us);
        Point { rt_rep_range_us: ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))), ..next }
    }
}

fn mean_latency_us(end: Totals, start: Totals) -> Option<f64> {
    ratio((end.latency_ns - start.latency_ns) as f64, (end.requests - start.requests) as f64 * 1e3)
}

#[derive(Default)]
pub struct Recorder {
    points: Vec<Point>,
    samples: u64,
    /// Each point stands for two to this power samples.
    halvings: u32,
}

impl Recorder {
    pub fn add(&mut self, point: Point) {
        let begins_point = self.samples.is_multiple_of(1 << self.halvings);
        self.samples += 1;
        match self.points.last_mut() {
            Some(last) if !begins_point => *last = last.followed_by(point),
            _ => self.points.push(point),
        }
        if self.points.len() > MAX_POINTS {
            let merge = |pair: &[Point]| pair.iter().copied().reduce(Point::followed_by);
            self.points = self.points.chunks(2).filter_map(merge).collect();
            self.halvings += 1;
        }
    }

    pub fn curves(&self, user_pages: u64) -> Curves {
        let (mut curves, mut before) = (Curves::default(), Totals::default());
        for point in &self.points {
            let Totals { programs, written_pages, .. } = point.totals;
            curves.time_s.push(point.time_ns as f64 / 1e9);
            curves.round.push(point.round);
            curves.drive_writes.push(written_pages as f64 / user_pages as f64);
            curves.rt_sst_us.push(point.rt_sst_us());
            curves.rt_rep_us.push(point.rt_rep_us);
            curves.rt_rep_min_us.push(point.rt_rep_range_us.map(|range| range.0));
            curves.rt_rep_max_us.push(point.rt_rep_range_us.map(|range| range.1));
            curves.gc_sst_per_s.push(point.gc_sst_per_s());
            let written = (written_pages - before.written_pages) as f64;
            curves.write_amplification.push(ratio((programs - before.programs) as f64, written));
            before = point.totals;
        }
        curves
    }
}
