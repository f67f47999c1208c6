//! Touching every page of a footprint, at an even pace, without a table of the pages touched.
//!
//! Random draws cannot do it: some published workloads touch a new page with nearly every access.
//! So the footprint is cut into lanes, and a request that must touch new pages takes the next
//! pages of a random lane.

use rand::Rng;

use super::pattern::Space;
use super::random::Random;
use crate::class::PAGE_BYTES;

const MAX_LANES: u64 = 16_384;
/// Long enough that little is wasted where a request runs into the next lane.
const LANE_REQUESTS: f64 = 64.0;
/// How far ahead coverage tries to stay, so that it seldom has to cut a run or a repeat short.
const LEAD_REQUESTS: f64 = 64.0;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub bytes: u64,
    /// All of it is touched after this many.
    pub requests: u64,
}

pub struct Coverage {
    space: Space,
    /// Each lane ends where the next starts.
    starts: Vec<u64>,
    cursors: Vec<u64>,
    unfinished: Vec<usize>,
    bytes_per_request: f64,
    lead_bytes: f64,
    owed_bytes: f64,
}

impl Coverage {
    pub fn new(footprint: Footprint, space: Space, mean_bytes: f64, random: &mut Random) -> Self {
        let request_bytes = mean_bytes.max(PAGE_BYTES as f64);
        let lanes = (space.span_bytes as f64 / (LANE_REQUESTS * request_bytes)) as u64;
        let lanes = lanes.clamp(1, MAX_LANES);
        let lane_pages = (space.span_bytes / PAGE_BYTES) as f64 / lanes as f64;
        // Evenly spaced lanes could all start on one chip.
        let inner = (1..lanes)
            .map(|lane| ((lane as f64 + random.random_range(-0.4..0.4)) * lane_pages) as u64);
        let starts = [0].into_iter().chain(inner.map(|page| page * PAGE_BYTES));
        let bytes_per_request = footprint.bytes as f64 / footprint.requests as f64;
        Self {
            space,
            starts: starts.chain([space.span_bytes]).collect(),
            cursors: Vec::new(),
            unfinished: Vec::new(),
            bytes_per_request,
            lead_bytes: LEAD_REQUESTS * bytes_per_request,
            owed_bytes: 0.0,
        }
    }

    /// How far ahead of its pace it is: at 1 it needs nothing, under 0 it needs this request
    /// whatever it is. Asked once for each request.
    pub fn lead(&mut self) -> f64 {
        self.owed_bytes += self.bytes_per_request;
        -self.owed_bytes / self.lead_bytes
    }

    /// A lane, and the offset of a request that starts in its first untouched page.
    pub fn untouched_offset(&mut self, size_bytes: u64, random: &mut Random) -> (usize, u64) {
        let lane = self.unfinished_lane(random);
        let inside_page = if self.space.align_bytes < PAGE_BYTES {
            random.random_range(0..PAGE_BYTES)
        } else {
            0
        };
        let offset_bytes = self.space.align_down(self.cursors[lane] + inside_page);
        (lane, self.space.fit(offset_bytes, size_bytes))
    }

    /// Notes a request that touched new pages in `lane`, or continued one that did.
    pub fn touch(&mut self, lane: usize, offset_bytes: u64, end_bytes: u64) {
        let cursor = self.cursors[lane];
        let step_bytes = self.space.align_bytes.max(PAGE_BYTES);
        let mut next = end_bytes.next_multiple_of(step_bytes);
        // A last sliver of the span is beyond any aligned request.
        if end_bytes + self.space.align_bytes > self.space.span_bytes {
            next = self.space.span_bytes;
        }
        next = next.min(self.starts[lane + 1]);
        if offset_bytes < cursor + PAGE_BYTES && next > cursor {
            self.cursors[lane] = next;
            self.owed_bytes -= (next - cursor) as f64;
        }
    }

    fn unfinished_lane(&mut self, random: &mut Random) -> usize {
        loop {
            // At the start, and whenever the span has been covered.
            if self.unfinished.is_empty() {
                self.cursors.clone_from(&self.starts);
                self.unfinished.extend(0..self.starts.len() - 1);
            }
            let index = random.random_range(0..self.unfinished.len() as u32) as usize;
            let lane = self.unfinished[index];
            if self.cursors[lane] < self.starts[lane + 1] {
                return lane;
            }
            self.unfinished.swap_remove(index);
        }
    }
}
