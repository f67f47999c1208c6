//! The statistics of a workload, as `trace info` reports them.
//!
//! The columns and the four classes are those of Table IV in Tavakkol et al., "Performance
//! Evaluation of Dynamic Page Allocation Strategies in SSDs", ACM TOMPECS 1(2), 2016.

mod pages;

use serde_json::{Value, json};

pub use crate::class::PAGE_BYTES;
use crate::class::class;
use crate::{Draw, Error, Op, Progress, Request, Workload};
use pages::PageCounts;

/// A request is sequential if it continues one of this many before it, so that a few interleaved
/// streams still count.
const STREAM_WINDOW: usize = 8;
/// Skew is the share of page accesses that go to this share of the pages.
const HOT_PAGE_SHARE: f64 = 0.2;

/// Shares, sizes and pages cover reads and writes; an append is a write, and the other ops are only
/// counted.
#[derive(Debug, Clone, PartialEq)]
pub struct Stats {
    pub format: &'static str,
    /// Without the flushes, as are the duration and the gaps.
    pub requests: u64,
    pub reads: u64,
    pub writes: u64,
    pub trims: u64,
    pub flushes: u64,
    pub fua_writes: u64,
    pub resets: u64,
    pub finishes: u64,
    /// Each tenant's name and count of requests.
    pub tenants: Vec<(String, u64)>,
    pub read_share: Option<f64>,
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub mean_read_bytes: Option<f64>,
    pub mean_write_bytes: Option<f64>,
    pub duration_s: f64,
    pub mean_gap_s: Option<f64>,
    pub disks: usize,
    /// The end of the request that reaches furthest.
    pub highest_byte: u64,
    /// Distinct pages of 8 KiB.
    pub footprint_pages: u64,
    /// Whether the footprint and the skew come from a sample of the address space.
    pub footprint_is_estimate: bool,
    /// The share of page accesses that go to the hottest fifth of the pages touched.
    pub skew: Option<f64>,
    /// The share of requests that start where one of the eight before them ended.
    pub sequentiality: Option<f64>,
    pub class: Option<&'static str>,
}

impl Stats {
    /// `progress` counts requests.
    pub fn of(workload: &Workload, draw: Draw, progress: Progress) -> Result<Self, Error> {
        let mut totals = Totals::default();
        let mut tenants: Vec<_> =
            workload.extras(draw)?.tenant_names.into_iter().map(|name| (name, 0)).collect();
        workload.for_each_batch(draw, progress, |batch, numbers| {
            for (request, &number) in batch.iter().zip(numbers) {
                tenants[usize::from(number)].1 += u64::from(request.op != Op::Flush);
            }
            batch.iter().for_each(|request| totals.add(request));
            Ok::<_, Error>(())
        })?;
        let [reads, writes, trims, appends, resets, finishes, flushes] = totals.counts;
        let [read_bytes, write_bytes, _, append_bytes, ..] = totals.bytes;
        let (writes, write_bytes) = (writes + appends, write_bytes.saturating_add(append_bytes));
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let read_share = ratio(reads, reads + writes);
        let mean_bytes = ratio(read_bytes.saturating_add(write_bytes), reads + writes);
        let requests = totals.counts.iter().sum::<u64>() - flushes;
        let duration_ns = totals.last_arrival_ns - totals.first_arrival_ns.unwrap_or(0);
        Ok(Self {
            format: workload.format(),
            requests,
            reads,
            writes,
            trims,
            flushes,
            fua_writes: totals.fua_writes,
            resets,
            finishes,
            tenants,
            read_share,
            read_bytes,
            write_bytes,
            mean_read_bytes: ratio(read_bytes, reads),
            mean_write_bytes: ratio(write_bytes, writes),
            duration_s: duration_ns as f64 / 1e9,
            mean_gap_s: ratio(duration_ns, requests.saturating_sub(1)).map(|ns| ns / 1e9),
            disks: workload.disk_count(),
            highest_byte: totals.highest_byte,
            footprint_pages: totals.pages.distinct(),
            footprint_is_estimate: totals.pages.is_sampled(),
            skew: totals.pages.share_of_hottest(HOT_PAGE_SHARE),
            sequentiality: ratio(totals.sequential, (reads + writes).saturating_sub(1)),
            class: read_share.zip(mean_bytes).map(|(share, bytes)| class(share, bytes)),
        })
    }

    /// The object that `trace info --json` prints.
    pub fn to_json(&self) -> Value {
        let mut object = json!({
            "schema": 1,
            "format": self.format,
            "requests": self.requests,
            "reads": self.reads,
            "writes": self.writes,
            "trims": self.trims,
            "flushes": self.flushes,
            "fua_writes": self.fua_writes,
            "read_share": self.read_share,
            "read_bytes": self.read_bytes,
            "write_bytes": self.write_bytes,
            "mean_read_bytes": self.mean_read_bytes,
            "mean_write_bytes": self.mean_write_bytes,
            "duration_s": self.duration_s,
            "mean_gap_s": self.mean_gap_s,
            "disks": self.disks,
            "highest_byte": self.highest_byte,
            "footprint_pages": self.footprint_pages,
            "footprint_is_estimate": self.footprint_is_estimate,
            "skew": self.skew,
            "sequentiality": self.sequentiality,
            "class": self.class,
        });
        if self.resets + self.finishes > 0 {
            object["zones"] = json!({ "resets": self.resets, "finishes": self.finishes });
        }
        for (name, requests) in &self.tenants {
            object["tenants"][name] = json!({ "requests": requests });
        }
        object
    }
}

#[derive(Default)]
struct Totals {
    /// Request counts, indexed by [`Op`].
    counts: [u64; Op::ALL.len()],
    bytes: [u64; Op::ALL.len()],
    fua_writes: u64,
    first_arrival_ns: Option<u64>,
    last_arrival_ns: u64,
    highest_byte: u64,
    sequential: u64,
    recent_ends: [Option<u64>; STREAM_WINDOW],
    oldest_end: usize,
    pages: PageCounts,
}

impl Totals {
    fn add(&mut self, &Request { arrival_ns, offset_bytes, size_bytes, op, fua, .. }: &Request) {
        let end_bytes = offset_bytes.saturating_add(size_bytes);
        self.counts[op as usize] += 1;
        if op == Op::Flush {
            return;
        }
        self.first_arrival_ns.get_or_insert(arrival_ns);
        self.bytes[op as usize] = self.bytes[op as usize].saturating_add(size_bytes);
        self.fua_writes += u64::from(fua);
        self.last_arrival_ns = arrival_ns;
        self.highest_byte = self.highest_byte.max(end_bytes);
        if !op.carries_data() {
            return;
        }
        self.sequential += u64::from(self.recent_ends.contains(&Some(offset_bytes)));
        self.recent_ends[self.oldest_end] = Some(end_bytes);
        self.oldest_end = (self.oldest_end + 1) % STREAM_WINDOW;
        if size_bytes > 0 {
            self.pages.touch(offset_bytes / PAGE_BYTES..end_bytes.div_ceil(PAGE_BYTES));
        }
    }
}
