//! Drawing the requests of one job.

use std::sync::{Arc, Mutex, PoisonError};

use rand::{Rng as _, SeedableRng};

use super::offsets::{BlockSampler, Distribution};
use super::pace::Pace;
use super::spec::{READ, Spec, TRIM, Traffic, WRITE};
use crate::generator::Random;
use crate::request::trim_pieces;
use crate::tenant::Requests;
use crate::zoning::ZoneHost;
use crate::{Error, MAX_TRIM_BYTES, Op, Request};

/// Where one queue's requests go, and how many there are.
pub struct Course {
    pub start_bytes: u64,
    /// On zones, this counts only their capacity.
    pub range_bytes: u64,
    /// Of one pass.
    pub amount_bytes: u64,
    /// How many of the section's `numjobs` the queue stands for.
    pub copies: u64,
    /// Whether its amount is meant for more than its own range.
    pub is_shared: bool,
    pub stride: Option<Stride>,
    pub zoned: Option<Zoned>,
}

/// `zonemode=strided`: `amount_bytes` within each window, and then on by `step_bytes`.
#[derive(Clone, Copy)]
pub struct Stride {
    pub window_bytes: u64,
    pub amount_bytes: u64,
    pub step_bytes: u64,
}

#[derive(Clone)]
pub struct Zoned {
    pub host: ZoneHost,
    pub capacity_bytes: u64,
    /// Whether the drive has no zones, and so hears of no resets.
    pub is_emulated: bool,
    /// Told of each zone that may be left open, if a later phase needs to know.
    pub left_open: Option<Arc<Mutex<Vec<u64>>>>,
}

/// The offsets and sizes of one direction, within the job's range.
#[derive(Clone)]
struct Cursor {
    sampler: BlockSampler,
    slot_bytes: u64,
    /// Where the last request started and ended.
    last: Option<(u64, u64)>,
    drawn: u64,
    /// The start of the stride's window, and the bytes done in it.
    window: (u64, u64),
    random: Random,
}

/// What a pass wrote, to be read back.
struct ReadBack {
    cursor: Cursor,
    zoned: Option<Zoned>,
    writes: u64,
}

pub struct Stream<'a> {
    spec: &'a Spec,
    course: Course,
    cursors: [Cursor; 3],
    pace: Pace,
    random: Random,
    /// Whether it stops at the end of its range, if that comes before the end of its amount.
    stops_at_end: bool,
    passes_left: u64,
    bytes_left: u64,
    requests_left: u64,
    writes: u64,
    read_back: Option<ReadBack>,
    /// Requests that follow from the last one, the first of them last.
    waiting: Vec<Request>,
}

impl<'a> Stream<'a> {
    pub fn new(
        spec: &'a Spec,
        course: Course,
        start_ns: u64,
        layout_seed: u64,
        mut random: Random,
    ) -> Self {
        let span_bytes = course.stride.map_or(course.range_bytes, |stride| stride.window_bytes);
        let cursors = [READ, WRITE, TRIM].map(|direction| {
            let mut random = Random::from_rng(&mut random);
            let (least_bytes, most_bytes) = match &course.zoned {
                Some(zoned) if direction == TRIM => (zoned.capacity_bytes, zoned.capacity_bytes),
                _ => spec.blocks[direction].bounds(),
            };
            let slot_bytes = spec.align_bytes[direction].unwrap_or(least_bytes);
            let slots = span_bytes.saturating_sub(least_bytes) / slot_bytes + 1;
            let distribution = &spec.distributions[direction];
            let is_mapped = spec.has_random_map && *distribution == Distribution::Uniform;
            let sampler = match is_mapped && slot_bytes == least_bytes && least_bytes == most_bytes
            {
                true => BlockSampler::mapped(slots, &mut random),
                false => BlockSampler::new(
                    distribution,
                    slots,
                    slot_bytes,
                    &mut Random::seed_from_u64(layout_seed),
                ),
            };
            Cursor { sampler, slot_bytes, last: None, drawn: 0, window: (0, 0), random }
        });
        let is_bounded = !spec.time_based && spec.io_size.is_none() && !course.is_shared;
        Self {
            spec,
            pace: Pace::new(spec, course.copies, start_ns, Random::from_rng(&mut random)),
            stops_at_end: is_bounded && !spec.is_random,
            course,
            cursors,
            random,
            passes_left: if spec.time_based { u64::MAX } else { spec.loops },
            bytes_left: 0,
            requests_left: 0,
            writes: 0,
            read_back: None,
            waiting: Vec::new(),
        }
    }

    fn start_pass(&mut self) {
        let spec = self.spec;
        self.passes_left -= 1;
        self.bytes_left = self.course.amount_bytes;
        self.requests_left =
            spec.number_ios.map_or(u64::MAX, |it| it.saturating_mul(self.course.copies));
        if !spec.time_based {
            self.cursors
                .iter_mut()
                .for_each(|cursor| (cursor.last, cursor.window) = (None, (0, 0)));
        } else if spec.number_ios.is_some() {
            // It ends even a job that has time left.
            (self.bytes_left, self.passes_left) = (u64::MAX, 0);
        }
        self.read_back = spec.reads_back().then(|| ReadBack {
            cursor: self.cursors[WRITE].clone(),
            zoned: self.course.zoned.clone(),
            writes: 0,
        });
    }

    /// The next request of the pass, before zones have their say.
    fn draw(&mut self, now_ns: u64) -> Option<Request> {
        let spec = self.spec;
        if self.requests_left == 0 || self.bytes_left == 0 {
            return None;
        }
        let direction = match spec.traffic {
            Traffic::Only(direction) => direction,
            Traffic::TrimWrite => WRITE,
            Traffic::ReadsAndWrites => {
                let drawn = usize::from(self.random.random_range(0..100) >= spec.read_percent);
                if spec.has(1 - drawn) { self.pace.choose(drawn, 1 - drawn, now_ns) } else { drawn }
            }
        };
        let cursor = &mut self.cursors[direction];
        let (offset_bytes, size_bytes, has_wrapped) = cursor.next(spec, direction, &self.course);
        if has_wrapped && self.stops_at_end {
            return None;
        }
        let least_bytes = cursor.least_bytes(spec, direction, &self.course);
        self.bytes_left = self.bytes_left.saturating_sub(size_bytes);
        if self.bytes_left < least_bytes && spec.io_size.is_none() {
            self.bytes_left = 0;
        }
        self.requests_left -= 1;
        if let Some(read_back) = self.read_back.as_mut().filter(|_| direction == WRITE) {
            read_back.writes += 1;
        }
        let arrival_ns = self.pace.issue(direction, size_bytes, now_ns);
        Some(Request { arrival_ns, offset_bytes, size_bytes, op: Op::ALL[direction], hint: 0 })
    }

    fn draw_read_back(&mut self, now_ns: u64) -> Option<Request> {
        let ReadBack { cursor, zoned, writes } =
            self.read_back.as_mut().filter(|it| it.writes > 0)?;
        *writes -= 1;
        let (offset_bytes, size_bytes, _) = cursor.next(self.spec, WRITE, &self.course);
        let mut write = Request { offset_bytes, size_bytes, op: Op::Write, ..Request::default() };
        match zoned {
            Some(Zoned { host, .. }) => {
                if self.spec.is_random {
                    host.write(write)
                } else {
                    host.write_next(write)
                }
                let writes = std::iter::from_fn(|| host.take()).filter(|it| it.op == Op::Write);
                write = writes.reduce(|first, _| first)?;
            }
            None => write.offset_bytes += self.course.start_bytes,
        }
        let arrival_ns = self.pace.issue(READ, write.size_bytes, now_ns);
        Some(Request { arrival_ns, op: Op::Read, ..write })
    }

    /// Puts a drawn request on the drive, as the first of the requests that it becomes.
    fn place(&mut self, mut request: Request) -> Option<Request> {
        let spec = self.spec;
        if request.op == Op::Write {
            let offset_bytes = self.course.start_bytes + request.offset_bytes;
            request.hint = spec.placement.hint(self.writes, offset_bytes, &mut self.random);
            self.writes += 1;
        }
        let Some(zoned) = &mut self.course.zoned else {
            request.offset_bytes += self.course.start_bytes;
            let is_long_trim =
                request.op == Op::Trim && request.size_bytes.div_ceil(MAX_TRIM_BYTES) > 1;
            if spec.traffic != Traffic::TrimWrite && !is_long_trim {
                return Some(request);
            }
            self.waiting.extend((request.op == Op::Write).then_some(request));
            let pieces =
                trim_pieces(request.offset_bytes..request.offset_bytes + request.size_bytes);
            let trim = |(offset_bytes, size_bytes)| Request {
                offset_bytes,
                size_bytes,
                op: Op::Trim,
                hint: 0,
                ..request
            };
            self.waiting.extend(pieces.map(trim).collect::<Vec<_>>().into_iter().rev());
            return self.waiting.pop();
        };
        let host = &mut zoned.host;
        // The last request may never be submitted, so a zone that it fills still counts as open.
        let mut left_open =
            zoned.left_open.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(zones) = &mut left_open {
            zones.clear();
            zones.extend(host.open_zones());
        }
        match request.op {
            Op::Read if spec.read_beyond_wp || !spec.changes_data() => host.read_anywhere(request),
            Op::Read => host.read(request),
            Op::Trim => host.trim(request),
            _ => {
                let period = (1.0 / spec.reset_frequency) as u64;
                if spec.reset_frequency > 0.0
                    && self.writes.is_multiple_of(period)
                    && host.written_share() >= spec.reset_threshold
                {
                    host.trim(request);
                }
                request.op =
                    if spec.appends && !zoned.is_emulated { Op::Append } else { Op::Write };
                if spec.is_random { host.write(request) } else { host.write_next(request) }
            }
        }
        if let Some(zones) = &mut left_open {
            let opened: Vec<_> = host.open_zones().filter(|zone| !zones.contains(zone)).collect();
            zones.extend(opened);
        }
        drop(left_open);
        self.take_waiting()
    }

    fn take_waiting(&mut self) -> Option<Request> {
        let Some(zoned) = &mut self.course.zoned else { return self.waiting.pop() };
        let only_trims = self.spec.traffic == Traffic::Only(TRIM);
        std::iter::from_fn(|| zoned.host.take()).find_map(|request| match request.op {
            Op::Reset if zoned.is_emulated => {
                let size_bytes = zoned.capacity_bytes.min(MAX_TRIM_BYTES);
                only_trims.then_some(Request { op: Op::Trim, size_bytes, ..request })
            }
            _ => Some(request),
        })
    }
}

impl Requests for Stream<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        if let Some(request) = self.take_waiting() {
            return Ok(Some(request));
        }
        loop {
            if let Some(request) = self.draw(now_ns) {
                return Ok(self.place(request));
            }
            self.bytes_left = 0;
            let read = self.draw_read_back(now_ns);
            if read.is_some() || self.passes_left == 0 {
                return Ok(read);
            }
            self.start_pass();
        }
    }
}

impl Cursor {
    fn least_bytes(&self, spec: &Spec, direction: usize, course: &Course) -> u64 {
        match &course.zoned {
            Some(zoned) if direction == TRIM => zoned.capacity_bytes,
            _ => spec.blocks[direction].bounds().0,
        }
    }

    /// An offset, a size, and whether a sequence had to start again to fit them.
    #[inline]
    fn next(&mut self, spec: &Spec, direction: usize, course: &Course) -> (u64, u64, bool) {
        let mut size_bytes = match &course.zoned {
            Some(zoned) if direction == TRIM => zoned.capacity_bytes,
            _ => spec.blocks[direction].draw(&mut self.random),
        };
        let (mut span_bytes, mut has_wrapped) = (course.range_bytes, false);
        if let Some(stride) = course.stride {
            has_wrapped = self.follow(stride, size_bytes, course.range_bytes);
            span_bytes = stride.window_bytes.min(course.range_bytes - self.window.0);
        }
        let starts_run = spec.modifier <= 1 || self.drawn.is_multiple_of(spec.modifier as u64);
        let percent = spec.random_percent[direction];
        self.drawn += 1;
        let offset_bytes = match self.last {
            _ if spec.is_random
                && starts_run
                && (percent == 100 || self.random.random_range(0..100) < percent) =>
            {
                let offset_bytes = self.sampler.draw(&mut self.random) * self.slot_bytes;
                match offset_bytes + size_bytes <= span_bytes {
                    true => offset_bytes,
                    false => (span_bytes - size_bytes) / self.slot_bytes * self.slot_bytes,
                }
            }
            Some((start, _)) if spec.is_random && spec.repeats_offset && !starts_run => {
                start.min(span_bytes - size_bytes)
            }
            last => {
                let skip_bytes = if spec.is_random { 0 } else { spec.modifier };
                let is_backwards = skip_bytes < 0 && skip_bytes.unsigned_abs() > size_bytes;
                let next = last.and_then(|(_, end)| end.checked_add_signed(skip_bytes));
                let least_bytes = self.least_bytes(spec, direction, course);
                match next.filter(|next| next + least_bytes <= span_bytes) {
                    Some(next) => {
                        size_bytes =
                            size_bytes.min((span_bytes - next) / least_bytes * least_bytes);
                        next
                    }
                    None => {
                        has_wrapped |= last.is_some() && course.stride.is_none();
                        if is_backwards {
                            (span_bytes - size_bytes) / self.slot_bytes * self.slot_bytes
                        } else {
                            0
                        }
                    }
                }
            }
        };
        self.last = Some((offset_bytes, offset_bytes + size_bytes));
        (self.window.0 + offset_bytes, size_bytes, has_wrapped)
    }

    /// Moves the window on when it has had its amount. Returns whether it went back to the start.
    fn follow(&mut self, stride: Stride, size_bytes: u64, range_bytes: u64) -> bool {
        let (mut start_bytes, mut done_bytes) = self.window;
        if done_bytes >= stride.amount_bytes {
            (start_bytes, done_bytes, self.last) =
                (start_bytes.saturating_add(stride.step_bytes), 0, None);
        }
        let end_bytes = self.last.map_or(0, |(_, end)| end) % stride.window_bytes;
        let has_wrapped = start_bytes.saturating_add(end_bytes + size_bytes) > range_bytes;
        if has_wrapped {
            (start_bytes, done_bytes, self.last) = (0, 0, None);
        }
        self.window = (start_bytes, done_bytes + size_bytes);
        has_wrapped
    }
}
