//! The passes of one job: how long each goes on, and whether another follows.

use rand::{Rng as _, SeedableRng};

use super::course::Course;
use super::cursor::{Access, Cursor};
use super::pace::Pace;
use super::spec::{READ, Spec, Traffic, WRITE};
use super::verify::Written;
use super::walk::Walk;
use super::zoned::Zoned;
use crate::generator::Random;
use crate::tenant::Requests;
use crate::{Error, Op, Request};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Drawing,
    /// The pass is over, and so many of its closing flushes are left.
    Closing(u64),
    ReadingBack,
    Ended,
}

pub struct Stream<'a> {
    spec: &'a Spec,
    walk: Walk<'a>,
    zoned: Option<Zoned>,
    pace: Pace,
    hints: Random,
    written: Written,
    stage: Stage,
    loops_left: u64,
    /// The bytes that this pass has moved, and the most that a pass may.
    pass_bytes: u64,
    pass_limit_bytes: u64,
    /// The bytes left for all passes. Trims before writes do not count, nor do verifying reads.
    bytes_left: u64,
    /// All requests since the end of the ramp.
    done_bytes: u64,
    done_count: u64,
    is_in_ramp: bool,
    writes: u64,
    /// Whether the last request of this pass was a flush.
    has_flushed: bool,
}

/// A pass ends at the job's `size`, unless it writes at random without a map. fio counts only queued
/// requests towards that, so under a synchronous engine a pass goes on until its files are done.
pub fn pass_limit_bytes(spec: &Spec, course: &Course) -> u64 {
    let is_free = spec.may_write() && spec.is_random && spec.is_without_map();
    let bytes = course.size_bytes.max(if is_free { course.amount_bytes() } else { 0 });
    match spec.traffic {
        _ if spec.completes_inline => u64::MAX,
        Traffic::TrimWrite => {
            bytes.saturating_add(course.amount_bytes().saturating_mul(course.loops))
        }
        _ => bytes,
    }
}

impl<'a> Stream<'a> {
    pub fn new(spec: &'a Spec, course: Course, zoned: Option<Zoned>, mut random: Random) -> Self {
        Self {
            spec,
            zoned,
            pace: Pace::new(spec, course.copies, Random::from_rng(&mut random)),
            hints: Random::from_rng(&mut random),
            written: Written::default(),
            stage: Stage::Drawing,
            loops_left: course.loops - 1,
            pass_bytes: 0,
            pass_limit_bytes: pass_limit_bytes(spec, &course),
            bytes_left: course.amount_bytes().saturating_mul(course.loops),
            done_bytes: 0,
            done_count: 0,
            is_in_ramp: spec.ramp_ns > 0,
            writes: 0,
            has_flushed: false,
            walk: Walk::new(spec, course, &mut random),
        }
    }

    fn has_enough_requests(&self) -> bool {
        let Course { number_ios, loops, .. } = self.walk.job.course;
        number_ios.is_some_and(|count| self.done_count >= count.saturating_mul(loops))
    }

    #[inline]
    fn is_pass_over(&self) -> bool {
        let is_full = self.pass_bytes >= self.pass_limit_bytes;
        match self.spec.time_based {
            true => is_full && self.spec.verifies(),
            false => is_full || self.bytes_left == 0 || self.has_enough_requests(),
        }
    }

    /// After its loops, a job goes on only to make up its `io_size`, or else its `size`.
    fn has_another_pass(&mut self) -> bool {
        let course = &self.walk.job.course;
        if self.spec.time_based || self.loops_left > 0 {
            self.loops_left = self.loops_left.saturating_sub(1);
            return true;
        }
        course.amount_bytes().saturating_sub(self.done_bytes) >= course.block_bounds().1
            && !self.has_enough_requests()
            && (course.io_size_bytes.is_some() || !self.walk.is_done())
    }

    fn issue(&mut self, direction: usize, request: Request, now_ns: u64) -> Request {
        self.done_bytes = self.done_bytes.saturating_add(request.size_bytes);
        self.done_count += 1;
        Request { arrival_ns: self.pace.issue(direction, request.size_bytes, now_ns), ..request }
    }

    /// The next request of the pass, with its address on the drive. A job that also writes zones does
    /// so whenever it has found nothing to read.
    #[inline]
    fn draw(&mut self, now_ns: u64, found_nothing: bool) -> Option<Request> {
        let (spec, pace) = (self.spec, &self.pace);
        let needs_data = self.zoned.is_some() && !spec.read_beyond_wp && spec.has(WRITE);
        let direction = |cursor: &Cursor, random: &mut Random| match spec.traffic {
            Traffic::Only(direction) => direction,
            Traffic::ReadsAndWrites if !needs_data || cursor.has_written() && !found_nothing => {
                let drawn = usize::from(random.random_range(0..100) >= spec.read_percent);
                if spec.has(1 - drawn) { pace.choose(drawn, 1 - drawn, now_ns) } else { drawn }
            }
            _ => WRITE,
        };
        let Access { direction, offset_bytes, size_bytes } = self.walk.next(direction)?;
        let op = Op::ALL[direction];
        let mut request = Request { offset_bytes, size_bytes, op, ..Request::default() };
        match &mut self.zoned {
            None => request.offset_bytes += self.walk.cursor().extent.shift,
            Some(zoned) if direction == READ => {
                let Some(read) = zoned.read(spec, request) else {
                    if needs_data {
                        self.walk.cursor().go_on_reading_at(offset_bytes);
                        return self.draw(now_ns, true);
                    }
                    self.walk.end_file();
                    return None;
                };
                request = read;
                self.walk.cursor().go_on_reading_at(zoned.end_of(&request));
            }
            Some(_) => {}
        }
        if direction == WRITE {
            let start_bytes = self.zoned.as_ref().map_or(0, |it| it.reader.range.start);
            request.hint =
                spec.placement.hint(self.writes, start_bytes + offset_bytes, &mut self.hints);
            request.fua = spec.has_fua();
            self.writes += 1;
        }
        self.pass_bytes = self.pass_bytes.saturating_add(request.size_bytes);
        if spec.traffic != Traffic::TrimWrite || direction == WRITE {
            self.bytes_left = self.bytes_left.saturating_sub(request.size_bytes);
        }
        let mut request = self.issue(direction, request, now_ns);
        request.arrival_ns = request.arrival_ns.max(self.pace.think(now_ns));
        match &mut self.zoned {
            Some(zoned) if direction != READ => {
                zoned.change(spec, request, self.writes);
                return zoned.take(spec, now_ns, &mut self.written);
            }
            None if direction == WRITE && spec.reads_back() => {
                self.written.push(request.offset_bytes, size_bytes)
            }
            _ => {}
        }
        Some(request)
    }

    fn end_pass(&mut self) {
        // For fio, a job that runs for a time has only one pass, unless it verifies.
        let is_seen = !self.spec.time_based || self.spec.verifies();
        let flushes = is_seen && self.spec.may_write() && !self.has_flushed;
        self.has_flushed &= !is_seen;
        self.stage = match self.spec.closing_flushes() {
            _ if self.pass_bytes == 0 => Stage::Ended,
            count @ 1.. if flushes => Stage::Closing(count),
            _ => Stage::ReadingBack,
        };
        if self.spec.verifies() && self.spec.do_verify {
            self.walk.restart();
            if !self.spec.uses_random_map() {
                self.written.keep_latest();
            }
        }
    }
}

impl Requests for Stream<'_> {
    fn next(&mut self, now_ns: u64) -> Result<Option<Request>, Error> {
        let spec = self.spec;
        let waiting = self.zoned.as_mut().and_then(|it| it.take(spec, now_ns, &mut self.written));
        if waiting.is_some() {
            return Ok(waiting);
        } else if self.is_in_ramp && now_ns >= spec.ramp_ns {
            (self.is_in_ramp, self.done_bytes, self.done_count) = (false, 0, 0);
        }
        loop {
            match self.stage {
                Stage::Drawing if self.is_pass_over() => self.end_pass(),
                Stage::Drawing
                    if spec.flushes_after(self.writes)
                        && !self.has_flushed
                        && self.walk.take_turn() =>
                {
                    self.has_flushed = true;
                    return Ok(Some(Request::flush(0)));
                }
                Stage::Drawing => match self.draw(now_ns, false) {
                    None => self.end_pass(),
                    request => {
                        self.has_flushed = false;
                        return Ok(request);
                    }
                },
                Stage::Closing(left) => {
                    self.stage =
                        if left > 1 { Stage::Closing(left - 1) } else { Stage::ReadingBack };
                    return Ok(Some(Request::flush(0)));
                }
                Stage::ReadingBack => {
                    if let Some((offset_bytes, size_bytes)) = self.written.pop() {
                        let read = Request { offset_bytes, size_bytes, ..Request::default() };
                        return Ok(Some(self.issue(READ, read, now_ns)));
                    }
                    self.stage =
                        if self.has_another_pass() { Stage::Drawing } else { Stage::Ended };
                    self.pass_bytes = 0;
                    if spec.traffic == Traffic::TrimWrite {
                        // fio doubles the count for the trims again in each pass.
                        let count = &mut self.walk.job.course.number_ios;
                        *count = count.map(|it| it.saturating_mul(2));
                    }
                    self.walk.restart();
                }
                Stage::Ended => return Ok(None),
            }
        }
    }

    fn waits_for_all(&self) -> bool {
        match self.stage {
            Stage::Drawing => self.pace.is_about_to_think() || self.is_pass_over(),
            Stage::Closing(_) => true,
            Stage::ReadingBack => self.written.is_empty(),
            Stage::Ended => false,
        }
    }
}
