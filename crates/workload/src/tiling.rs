//! Plays a compacted trace on each of the copies that fill a drive, for `--layout tiled`.
//!
//! The trace is cut into segments. One that starts a share s through the trace has a delay of
//! s times the number of copies. Lap n plays the segments with their own gaps, each on copy n less
//! its delay. So a lap has the trace's rate, bursts and runs, and a copy gets its next segments in
//! the next laps, which makes data live as much longer as the drive is larger.
//!
//! A single pass leaves out the segments for which there is no such copy, so each copy plays the
//! trace once, from its start. A round of a steady-state run is one whole lap, in which the numbers
//! of the copies wrap round.

use flashlane_base::units::rough_duration;
use flashlane_base::{Diagnostic, Setting};

use crate::request::MAX_ARRIVAL_NS;
use crate::trace::{Buffers, TenantRows, Trace};
use crate::{Draw, Error, Op, Request};

/// In requests. Between these lengths, a segment ends at the first gap that is no shorter than the
/// mean, so that it seldom cuts a burst.
const SEGMENT_LENGTHS: (u64, u64) = (64, 1024);

impl Trace {
    /// How many copies of it fill a drive.
    fn copies(&self, draw: Draw) -> u64 {
        self.tile_bytes.map_or(1, |bytes| (draw.capacity_bytes / bytes).max(1))
    }

    /// How many times a replay plays each of its requests.
    pub(crate) fn passes(&self, draw: Draw) -> u64 {
        if draw.repeats { 1 } else { self.copies(draw) }
    }
}

/// The start of a block of the trace.
#[derive(Clone, Copy, Default)]
struct Cursor {
    block: usize,
    index: u64,
    previous_ns: u64,
    segment_start: u64,
    delay: u64,
}

pub(crate) struct Tiling<'a> {
    trace: &'a Trace,
    tenant: Option<&'a TenantRows>,
    buffers: Buffers,
    count: u64,
    copies: u64,
    tile_bytes: u64,
    /// The trace's duration, and one mean gap.
    period_ns: u64,
    wraps: bool,
    pub has_times: bool,
    lap: u64,
    left: u64,
    /// No later lap plays a request before this.
    lap_start: Cursor,
    at: Cursor,
    first_ns: u64,
    /// What is added to the trace's times in this lap. It may be negative, and so wraps.
    shift_ns: u64,
    /// When the lap's first request arrives, until that has been found.
    resume_ns: Option<u64>,
}

impl<'a> Tiling<'a> {
    pub fn new(
        trace: &'a Trace,
        tenant: Option<&'a TenantRows>,
        tile_bytes: u64,
        draw: Draw,
    ) -> Self {
        let (count, copies) = (tenant.map_or(trace.count, |it| it.count), trace.copies(draw));
        Self {
            trace,
            tenant,
            buffers: Buffers::default(),
            count,
            copies,
            tile_bytes,
            period_ns: trace.span_ns + trace.span_ns / (trace.count - 1).max(1),
            wraps: draw.repeats,
            has_times: true,
            lap: if draw.repeats { draw.round.into() } else { 0 },
            left: count.saturating_mul(trace.passes(draw)),
            lap_start: Cursor::default(),
            at: Cursor::default(),
            first_ns: 0,
            shift_ns: 0,
            resume_ns: None,
        }
    }

    /// Replaces `batch` with the next requests. It is left empty at the end.
    pub fn fill(&mut self, batch: &mut Vec<Request>) -> Result<(), Error> {
        self.check_duration()?;
        batch.clear();
        while batch.is_empty() && self.left > 0 {
            self.trace.read_block(self.tenant, self.at.block, &mut self.buffers, batch)?;
            match batch.first() {
                Some(first) if self.at.index == 0 => self.first_ns = first.arrival_ns,
                Some(_) => {}
                None => {
                    self.end_lap(self.first_ns + self.period_ns);
                    continue;
                }
            }
            self.place(batch);
            self.left -= batch.len() as u64;
        }
        Ok(())
    }

    /// Keeps the requests of a block that this lap plays, and moves them to their copies.
    fn place(&mut self, batch: &mut Vec<Request>) {
        let (mean_gap_ns, mut kept) = (self.period_ns / self.count, 0);
        let mut base_bytes = self.base_bytes();
        for index in 0..batch.len() {
            let (mut request, at) = (batch[index], &mut self.at);
            let gap_ns = request.arrival_ns - at.previous_ns;
            let length = at.index - at.segment_start;
            if length >= SEGMENT_LENGTHS.0 && (gap_ns >= mean_gap_ns || length >= SEGMENT_LENGTHS.1)
            {
                let delay = u128::from(at.index) * u128::from(self.copies) / u128::from(self.count);
                (at.segment_start, at.delay) = (at.index, delay as u64);
                if at.delay > self.lap && !self.wraps {
                    batch.truncate(kept);
                    return self.end_lap(request.arrival_ns);
                }
                base_bytes = self.base_bytes();
            }
            (self.at.index, self.at.previous_ns) = (self.at.index + 1, request.arrival_ns);
            let Some(base_bytes) = base_bytes else { continue };
            if let Some(resume_ns) = self.resume_ns.take() {
                self.shift_ns = resume_ns.wrapping_sub(request.arrival_ns);
            }
            request.arrival_ns =
                if self.has_times { request.arrival_ns.wrapping_add(self.shift_ns) } else { 0 };
            request.offset_bytes += if request.op == Op::Flush { 0 } else { base_bytes };
            batch[kept] = request;
            kept += 1;
        }
        batch.truncate(kept);
        self.at.block += 1;
        if kept == 0 {
            self.lap_start = self.at;
        }
    }

    /// Where the copy of the current segment starts. `None` if every copy has played that segment.
    fn base_bytes(&self) -> Option<u64> {
        let copy = match self.wraps {
            true => (self.lap + self.copies - self.at.delay) % self.copies,
            false => self.lap - self.at.delay,
        };
        (copy < self.copies).then(|| copy * self.tile_bytes)
    }

    /// The next lap starts when the trace's next request, at `next_ns`, would have arrived.
    fn end_lap(&mut self, next_ns: u64) {
        self.resume_ns = Some(next_ns.wrapping_add(self.shift_ns));
        (self.lap, self.at) = (self.lap + 1, self.lap_start);
    }

    fn check_duration(&self) -> Result<(), Error> {
        let duration_ns = self.copies as f64 * self.period_ns as f64;
        if self.wraps || !self.has_times || duration_ns <= MAX_ARRIVAL_NS as f64 {
            return Ok(());
        }
        let [duration, limit] = [duration_ns, MAX_ARRIVAL_NS as f64].map(rough_duration);
        let problem =
            format!("its {} copies take {duration}, over the limit of {limit}", self.copies);
        let error = Diagnostic::new("workload-too-long", problem)
            .suggest("use a smaller drive, or {}", [Setting::named("steady_state")]);
        Err(self.trace.origin.error(error))
    }
}
