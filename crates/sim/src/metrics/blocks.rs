//! What a run's report shows of the blocks: their use over time, and their state at the end.

use std::collections::BTreeMap;

use flashlane_flash::Cause;
use flashlane_ftl::{BlockUse, StreamUse};
use flashlane_nand::Geometry;
use serde::Serialize;

const MAX_SAMPLES: usize = 128;
const VALID_STEPS: u64 = 50;

/// How the blocks were used over a run. Pages are logical ones, and a superblock or a set of VBlocks is
/// one block.
#[derive(Debug, Clone, Default, Serialize)]
pub struct BlockStatistics {
    pub streams: Vec<String>,
    pub causes: Vec<&'static str>,
    pub samples: Vec<Sample>,
    /// The full blocks at the end.
    pub blocks: Vec<BlockGroup>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Sample {
    pub time_s: f64,
    pub pages: u64,
    pub free_pages: u64,
    /// The valid pages of each stream.
    pub valid_pages: Vec<u64>,
    pub invalid_pages: Vec<u64>,
    /// The counts since the first request.
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Counts {
    pub written_pages: u64,
    /// The programs of each cause.
    pub programs: Vec<u64>,
    /// The writes and the moves, by the stream that the host wrote the data to.
    pub writes: Vec<u64>,
    pub moves: Vec<u64>,
}

/// Blocks that are alike.
#[derive(Debug, Clone, Serialize)]
pub struct BlockGroup {
    pub stream: u8,
    /// Rounded to the nearest step of 2%.
    pub valid_share: f64,
    pub erases: u32,
    pub blocks: u64,
}

impl Counts {
    pub(crate) fn new(written_pages: u64, programs: Vec<u64>, streams: &[StreamUse]) -> Counts {
        let (writes, moves) = streams.iter().map(|it| (it.writes, it.moves)).unzip();
        Counts { written_pages, programs, writes, moves }
    }

    fn add_growth(&mut self, before: &Counts, now: &Counts) {
        self.written_pages += now.written_pages - before.written_pages;
        for (sums, before, now) in [
            (&mut self.programs, &before.programs, &now.programs),
            (&mut self.writes, &before.writes, &now.writes),
            (&mut self.moves, &before.moves, &now.moves),
        ] {
            sums.resize(now.len(), 0);
            for (sum, (before, now)) in sums.iter_mut().zip(before.iter().zip(now)) {
                *sum += now - before;
            }
        }
    }
}

/// Samples the blocks after equal amounts of host writes, and half as often whenever it has too many samples.
#[derive(Clone)]
pub(crate) struct BlockSampler {
    samples: Vec<Sample>,
    stride_pages: u64,
    totals: Counts,
    /// The drive's counters when last seen. They start again with each period.
    seen: Counts,
}

impl BlockSampler {
    pub fn new(geometry: &Geometry, counts: Counts) -> BlockSampler {
        // A sample visits every block, which must not cost more than the writes between.
        let stride_pages = (geometry.blocks() / 128).max(16);
        BlockSampler { samples: Vec::new(), stride_pages, totals: Counts::default(), seen: counts }
    }

    pub fn count(&mut self, counts: Counts) {
        self.totals.add_growth(&self.seen, &counts);
        self.seen = counts;
    }

    /// Notes that the drive's counters have been reset to these values.
    pub fn count_from(&mut self, counts: Counts) {
        self.seen = counts;
    }

    pub fn is_due(&self) -> bool {
        let due = |last: &Sample| last.counts.written_pages + self.stride_pages;
        self.totals.written_pages >= self.samples.last().map_or(0, due)
    }

    pub fn sample(&mut self, now_ns: u64, blocks: &[BlockUse]) {
        if self.samples.len() == MAX_SAMPLES {
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.stride_pages = 2 * self.totals.written_pages / MAX_SAMPLES as u64;
        }
        let by_stream = vec![0; self.totals.writes.len()];
        let mut sample = Sample {
            time_s: now_ns as f64 / 1e9,
            pages: blocks.iter().map(|it| u64::from(it.pages)).sum(),
            free_pages: blocks.iter().map(|it| u64::from(it.free_pages)).sum(),
            valid_pages: by_stream.clone(),
            invalid_pages: by_stream,
            counts: self.totals.clone(),
        };
        for it in blocks {
            let Some(stream) = it.stream.map(usize::from) else { continue };
            sample.valid_pages[stream] += u64::from(it.valid_pages);
            sample.invalid_pages[stream] += u64::from(it.pages - it.free_pages - it.valid_pages);
        }
        self.samples.push(sample);
    }

    pub fn finish(
        self,
        streams: Vec<StreamUse>,
        blocks: &[BlockUse],
        erases: impl Fn(&BlockUse) -> u32,
    ) -> BlockStatistics {
        let mut groups = BTreeMap::new();
        for it in blocks.iter().filter(|it| it.is_full) {
            let (valid, pages) = (u64::from(it.valid_pages), u64::from(it.pages));
            let step = (valid * VALID_STEPS + pages / 2) / pages;
            *groups.entry((it.stream.unwrap_or(0), step, erases(it))).or_default() += 1;
        }
        let group = |((stream, step, erases), blocks): ((u8, u64, u32), u64)| BlockGroup {
            stream,
            valid_share: step as f64 / VALID_STEPS as f64,
            erases,
            blocks,
        };
        BlockStatistics {
            streams: streams.into_iter().map(|it| it.name).collect(),
            causes: Cause::NAMES.into(),
            samples: self.samples,
            blocks: groups.into_iter().map(group).collect(),
        }
    }
}
