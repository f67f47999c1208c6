//! Drawing the requests of one job.

use std::sync::PoisonError;

use rand::{Rng as _, SeedableRng};

use super::cursor::{Course, Cursor, Zoned};
use super::offsets::BlockSampler;
use super::pace::Pace;
use super::spec::{READ, Spec, TRIM, Traffic, WRITE};
use crate::generator::Random;

use crate::tenant::Requests;
use crate::{Error, Op, Request};

/// What a pass wrote, to be read back.
struct ReadBack {
    cursor: Cursor,
    sampler: BlockSampler,
    zoned: Option<Zoned>,
    writes: u64,
}

pub struct Stream<'a> {
    spec: &'a Spec,
    course: Course,
    cursors: [Cursor; 3],
    samplers: [BlockSampler; 3],
    /// Whether a block that was read counts as drawn for writes too, as in fio.
    shares_map: bool,
    pace: Pace,
    random: Random,
    passes_left: u64,
    bytes_left: u64,
    requests_left: u64,
    writes: u64,
    read_back: Option<ReadBack>,
    /// The write that follows the last trim.
    waiting: Option<Request>,
}

impl<'a> Stream<'a> {
    pub fn new(
        spec: &'a Spec,
        course: Course,
        start_ns: u64,
        layout_seed: u64,
        mut random: Random,
    ) -> Self {
        let cursors = [READ, WRITE, TRIM]
            .map(|it| Cursor::new(spec, it, &course, Random::from_rng(&mut random)));
        let samplers =
            cursors.each_ref().map(|it| it.sampler(spec, &course, layout_seed, &mut random));
        let [reads, writes, _] = &spec.blocks;
        let is_alike = reads == writes
            && spec.align_bytes[READ] == spec.align_bytes[WRITE]
            && spec.distributions[READ] == spec.distributions[WRITE];
        Self {
            samplers,
            shares_map: is_alike && !spec.reads_back(),
            spec,
            pace: Pace::new(spec, course.copies, start_ns, Random::from_rng(&mut random)),
            course,
            cursors,
            random,
            passes_left: if spec.time_based { u64::MAX } else { spec.loops },
            bytes_left: 0,
            requests_left: 0,
            writes: 0,
            read_back: None,
            waiting: None,
        }
    }

    fn start_pass(&mut self) {
        let spec = self.spec;
        self.passes_left -= 1;
        self.bytes_left = self.course.amount_bytes;
        self.requests_left =
            spec.number_ios.map_or(u64::MAX, |it| it.saturating_mul(self.course.copies));
        if !spec.time_based && spec.number_ios.is_none() {
            self.cursors.iter_mut().for_each(Cursor::rewind);
        } else if spec.time_based && spec.number_ios.is_some() {
            // It ends even a job that has time left.
            (self.bytes_left, self.passes_left) = (u64::MAX, 0);
        }
        self.read_back = spec.reads_back().then(|| ReadBack {
            cursor: self.cursors[WRITE].clone(),
            sampler: self.samplers[WRITE].clone(),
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
        let sampler = &mut self.samplers
            [if self.shares_map && direction == READ { WRITE } else { direction }];
        let (offset_bytes, size_bytes) = cursor.next(spec, &self.course, sampler);
        self.bytes_left = self.bytes_left.saturating_sub(size_bytes);
        if self.bytes_left < cursor.least_bytes && spec.io_size.is_none() {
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
        let ReadBack { cursor, sampler, zoned, writes } =
            self.read_back.as_mut().filter(|it| it.writes > 0)?;
        *writes -= 1;
        let (offset_bytes, size_bytes) = cursor.next(self.spec, &self.course, sampler);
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
            if spec.traffic != Traffic::TrimWrite {
                return Some(request);
            }
            self.waiting = Some(request);
            return Some(Request { op: Op::Trim, hint: 0, ..request });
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
        let Some(zoned) = &mut self.course.zoned else { return self.waiting.take() };
        let only_trims = self.spec.traffic == Traffic::Only(TRIM);
        std::iter::from_fn(|| zoned.host.take()).find_map(|request| match request.op {
            Op::Reset if zoned.is_emulated => {
                let size_bytes = zoned.capacity_bytes;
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
