//! Where a job's next request of one direction goes, and how large it is.

use std::sync::{Arc, Mutex};

use rand::{Rng as _, SeedableRng};

use super::offsets::{BlockSampler, Distribution};
use super::spec::{Spec, TRIM};
use crate::generator::Random;
use crate::zoning::ZoneHost;

/// Where one queue's requests go, and how many there are.
pub struct Course {
    pub start_bytes: u64,
    /// On zones, this counts only their capacity.
    pub range_bytes: u64,
    /// Of one pass.
    pub amount_bytes: u64,
    /// How many of the section's `numjobs` the queue stands for.
    pub copies: u64,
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
pub struct Cursor {
    direction: usize,
    pub least_bytes: u64,
    slot_bytes: u64,
    /// Where the last request started and ended.
    last: Option<(u64, u64)>,
    drawn: u64,
    /// The start of the stride's window, and the bytes done in it.
    window: (u64, u64),
    random: Random,
}

impl Cursor {
    pub fn new(spec: &Spec, direction: usize, course: &Course, random: Random) -> Self {
        let least_bytes = match &course.zoned {
            Some(zoned) if direction == TRIM => zoned.capacity_bytes,
            _ => spec.blocks[direction].bounds().0,
        };
        let slot_bytes = spec.align_bytes[direction].unwrap_or(least_bytes);
        Self { direction, least_bytes, slot_bytes, last: None, drawn: 0, window: (0, 0), random }
    }

    /// What draws its random blocks.
    pub fn sampler(
        &self,
        spec: &Spec,
        course: &Course,
        layout_seed: u64,
        random: &mut Random,
    ) -> BlockSampler {
        let span_bytes = course.stride.map_or(course.range_bytes, |stride| stride.window_bytes);
        let slots = span_bytes.saturating_sub(self.least_bytes) / self.slot_bytes + 1;
        let (distribution, (least, most)) =
            (&spec.distributions[self.direction], spec.blocks[self.direction].bounds());
        let has_whole_slots = least == most && self.slot_bytes == self.least_bytes;
        if spec.has_random_map && has_whole_slots && *distribution == Distribution::Uniform {
            return BlockSampler::mapped(slots, random);
        }
        BlockSampler::new(
            distribution,
            slots,
            self.slot_bytes,
            &mut Random::seed_from_u64(layout_seed),
        )
    }

    pub fn rewind(&mut self) {
        (self.last, self.window) = (None, (0, 0));
    }

    /// An offset and a size.
    #[inline]
    pub fn next(&mut self, spec: &Spec, course: &Course, sampler: &mut BlockSampler) -> (u64, u64) {
        let Self { direction, least_bytes, .. } = *self;
        let mut size_bytes = match &course.zoned {
            Some(zoned) if direction == TRIM => zoned.capacity_bytes,
            _ => spec.blocks[direction].draw(&mut self.random),
        };
        let mut span_bytes = course.range_bytes;
        if let Some(stride) = course.stride {
            self.follow(stride, size_bytes, course.range_bytes);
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
                let offset_bytes = sampler.draw(&mut self.random) * self.slot_bytes;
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
                match next.filter(|next| next + least_bytes <= span_bytes) {
                    Some(next) => {
                        size_bytes =
                            size_bytes.min((span_bytes - next) / least_bytes * least_bytes);
                        next
                    }
                    None if is_backwards => {
                        (span_bytes - size_bytes) / self.slot_bytes * self.slot_bytes
                    }
                    None => 0,
                }
            }
        };
        self.last = Some((offset_bytes, offset_bytes + size_bytes));
        (self.window.0 + offset_bytes, size_bytes)
    }

    /// Moves the window on when it has had its amount.
    fn follow(&mut self, stride: Stride, size_bytes: u64, range_bytes: u64) {
        let (mut start_bytes, mut done_bytes) = self.window;
        if done_bytes >= stride.amount_bytes {
            (start_bytes, done_bytes, self.last) =
                (start_bytes.saturating_add(stride.step_bytes), 0, None);
        }
        let end_bytes = self.last.map_or(0, |(_, end)| end) % stride.window_bytes;
        if start_bytes.saturating_add(end_bytes + size_bytes) > range_bytes {
            (start_bytes, done_bytes, self.last) = (0, 0, None);
        }
        self.window = (start_bytes, done_bytes + size_bytes);
    }
}
