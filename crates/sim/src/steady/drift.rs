//! Changes in the drive's state that its figures do not show yet.
//!
//! Write amplification follows the invalid pages that GC has to work with. It can be flat for a long
//! time while something slowly takes those away, so each window samples the blocks.

use super::window::Window;
use crate::replay::{Replayer, Totals};

/// A slow change is projected over this many drive-writes, which is about the life of a drive.
const HORIZON_DRIVE_WRITES: f64 = 1000.0;
/// The share of the invalid pages that a change may yet take, and how far the last window's write
/// amplification may be from that of the later half of the replay.
const TOLERANCE: f64 = 0.02;
/// While GC works through the initial data, write amplification may change with the logarithm of
/// time. It must then have changed by under this share while the replay doubled, to at least this length.
const DOUBLING_TOLERANCE: f64 = 0.01;
const DOUBLED_DRIVE_WRITES: u64 = 16;
/// With the invalid pages of fewer blocks than this to work with, GC can rest on one write
/// amplification for long, and then step to another when it takes a single stranded block.
const LEAST_WORKING_BLOCKS: u64 = 20;
/// The share of a window's programs that may come out of the free pages.
const MAX_FREE_SHARE: f64 = 0.005;

#[derive(Clone, Copy, Default)]
struct BlockHistory {
    valid_pages: u32,
    erases: u32,
    is_full: bool,
    /// The first look since which it has been full, and not erased.
    full_since: u32,
}

/// The drive at the end of a window.
#[derive(Clone, Copy, Default)]
struct Look {
    totals: Totals,
    valid_pages: u64,
    invalid_pages: u64,
    free_pages: u64,
    /// Of the blocks that GC has left alone for the later half of the replay: their valid pages, and
    /// those that they have lost in this window.
    cold_pages: u64,
    cold_lost_pages: u64,
    /// Their invalid pages, which GC does not get to work with.
    stranded_pages: u64,
    /// All pages of the blocks that GC has left alone from the start.
    untouched_pages: u64,
    block_pages: u64,
}

impl Look {
    fn working_pages(&self) -> u64 {
        self.invalid_pages - self.stranded_pages
    }

    fn is_mostly_stranded(&self) -> bool {
        self.stranded_pages > self.working_pages()
    }
}

pub struct Drift {
    blocks: Vec<BlockHistory>,
    looks: Vec<Look>,
    user_pages: u64,
    /// The most pages that the workload may ever make valid.
    reach_pages: u64,
    levels_wear: bool,
    grain: f64,
}

impl Drift {
    pub fn new(replayer: &mut Replayer<'_>) -> Drift {
        let device = replayer.simulation.device();
        let span_bytes = replayer.workload.generated_span_bytes(device.capacity_bytes());
        let span_bytes = span_bytes.filter(|_| !replayer.workload.has_identical_rounds());
        let span_bytes = span_bytes.or(replayer.tenants.as_ref().map(|_| device.capacity_bytes()));
        let mut drift = Drift {
            blocks: vec![BlockHistory::default(); device.all_blocks() as usize],
            looks: Vec::new(),
            user_pages: device.user_pages(),
            // If rounds are identical, the first has written all that they will.
            reach_pages: span_bytes.map_or(0, |it| it.div_ceil(device.logical_page_bytes().into())),
            grain: Window::of(device).grain,
            levels_wear: device.wear.static_threshold.is_some()
                && !device.ftl_kind.ignores.contains(&"wear.static_threshold"),
        };
        drift.look(replayer);
        drift
    }

    pub fn look(&mut self, replayer: &mut Replayer<'_>) {
        let number = self.looks.len() as u32;
        let mut look = Look { totals: replayer.totals(), ..Look::default() };
        let simulation = &replayer.simulation;
        let wear = simulation.wear();
        for it in simulation.blocks() {
            let index = simulation.device().geometry.block_index(it.block);
            let (before, erases) = (self.blocks[index], wear[index]);
            let has_rested = before.is_full && it.is_full && before.erases == erases;
            let full_since = if has_rested { before.full_since } else { number };
            if has_rested && full_since <= number / 2 {
                look.cold_pages += u64::from(it.valid_pages);
                // An empty block waits only because GC has others that are as good.
                if it.valid_pages > 0 {
                    look.stranded_pages += u64::from(it.pages - it.valid_pages);
                }
                look.cold_lost_pages +=
                    u64::from(before.valid_pages.saturating_sub(it.valid_pages));
            }
            if it.is_full && full_since == 0 {
                look.untouched_pages += u64::from(it.pages);
            }
            self.blocks[index] = BlockHistory {
                valid_pages: it.valid_pages,
                erases,
                is_full: it.is_full,
                full_since,
            };
            look.block_pages = it.pages.into();
            look.valid_pages += u64::from(it.valid_pages);
            look.free_pages += u64::from(it.free_pages);
            if it.is_full {
                look.invalid_pages += u64::from(it.pages - it.valid_pages);
            }
        }
        self.looks.push(look);
    }

    /// What was still changing at the last look. It completes "the drive was still changing:".
    pub fn cause(&self) -> Option<&'static str> {
        let [.., before, now] = self.looks[..] else { return None };
        let middle = self.looks[(self.looks.len() - 1) / 2];
        let window = now.totals.since(before.totals);
        let windows_ahead =
            HORIZON_DRIVE_WRITES * self.user_pages as f64 / window.written_pages as f64;
        let matters = |pages: u64| pages as f64 > TOLERANCE * now.invalid_pages as f64;
        let to_come =
            |each_window: u64, most: u64| most.min((each_window as f64 * windows_ahead) as u64);

        // Where trims take away what writes add, the valid pages wander about their mean.
        let wanders = self.looks.windows(2).any(|it| it[1].valid_pages < it[0].valid_pages);
        // A slow approach to that mean is as fast in the later half as it was in the earlier.
        let [earlier_change, later_change] =
            [self.looks[0], now].map(|it| it.valid_pages.abs_diff(middle.valid_pages));
        let unwritten = self.reach_pages.saturating_sub(now.valid_pages);
        let amplifications =
            [window, now.totals.since(middle.totals)].map(Totals::write_amplification);
        let [last, later_half] = amplifications.map(|it| it.unwrap_or(0.0));
        Some(if wanders && (matters(later_change) || 4 * later_change > earlier_change) {
            "writes and trims had not come to balance"
        } else if !wanders && matters(to_come(now.valid_pages - before.valid_pages, unwritten)) {
            "the workload was still filling it"
        } else if before.free_pages.saturating_sub(now.free_pages) as f64
            > MAX_FREE_SHARE * window.programs as f64
                + 2.0 * self.grain * window.written_pages as f64
        {
            "some planes had not begun to collect"
        } else if matters(to_come(now.cold_lost_pages, now.cold_pages)) {
            "cold data was still eating the over-provisioning, in blocks that GC had left alone"
        } else if self.levels_wear && matters(now.cold_pages) {
            "static wear levelling had yet to come round to the cold data"
        } else if (last - later_half).abs() > (TOLERANCE + self.grain) * later_half {
            "its WAF was drifting"
        } else if later_half < 1.0 + TOLERANCE {
            // GC that moves next to nothing neither mixes data nor sorts it.
            return None;
        } else if self.is_creeping(now, middle, [last, later_half]) {
            "GC was still working through data that the workload does not write"
        } else if self.grain == 0.0
            // A sized drive never has that many to work with.
            && now.is_mostly_stranded()
            && now.working_pages() < LEAST_WORKING_BLOCKS * now.block_pages
        {
            "most invalid pages lay in blocks that GC had left alone, and taking any one of \
             those would change its WAF"
        } else {
            return None;
        })
    }

    /// Data that is never written gets mixed with the rest, or sorted out of it, only when GC happens
    /// to take one of its blocks. That becomes ever rarer, so windows agree long before it has ended.
    fn is_creeping(&self, now: Look, middle: Look, [last, later_half]: [f64; 2]) -> bool {
        let taken_pages = middle.untouched_pages - now.untouched_pages;
        let quarter = self.looks[(self.looks.len() - 1) / 4];
        let earlier = middle.totals.since(quarter.totals).write_amplification().unwrap_or(0.0);
        let differs = |other: f64| {
            (other - later_half).abs() > (DOUBLING_TOLERANCE + self.grain) * later_half
        };
        (taken_pages as f64 > TOLERANCE * now.working_pages() as f64 || now.is_mostly_stranded())
            && (now.totals.written_pages < DOUBLED_DRIVE_WRITES * self.user_pages
                || differs(earlier)
                || differs(last))
    }
}
