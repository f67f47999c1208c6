//! Where a job's next request in one of its files goes, and how large it is.

use flashlane_base::Permutation;
use rand::{Rng as _, SeedableRng};

use super::course::{Course, Extent};
use super::offsets::{Distribution, Skew, zoned_block};
use super::random_map::RandomMap;
use super::spec::{READ, Spec, TRIM, Traffic, WRITE};
use crate::generator::Random;

/// fio takes the next free block when it draws a used one. From this many blocks on, that puts under
/// 1% of requests in sequence, and a shuffle can stand for it.
const LEAST_SHUFFLED: u64 = 1 << 12;

/// What the cursors of a job's files share.
pub struct Shared<'a> {
    pub spec: &'a Spec,
    pub course: Course,
    /// Generators for offsets and for other choices. Under `randrepeat`, each pass reseeds them.
    pub places: Random,
    pub choices: Random,
    /// The generator for `zipf` and `pareto`, which is not reseeded between passes.
    pub ranks: Random,
    /// The requests that may still follow in sequence, under `rw=randwrite:N`.
    pub run_left: u64,
    /// The bytes moved so far in the stride's window.
    pub window_done_bytes: u64,
}

/// A request, with its offset in its file.
#[derive(Clone, Copy)]
pub struct Access {
    pub direction: usize,
    pub offset_bytes: u64,
    pub size_bytes: u64,
}

/// The source of a file's random blocks.
enum Source {
    /// Each draw is independent.
    Any,
    Skewed(Skew),
    /// The random map where every request is one block. A shuffle needs no memory.
    Shuffled {
        order: Option<Permutation>,
        count: u64,
        drawn: u64,
    },
    Mapped(RandomMap),
    /// `random_generator=lfsr`, whose order never changes.
    Cycle {
        order: Permutation,
        count: u64,
        drawn: u64,
    },
}

pub struct Cursor {
    pub extent: Extent,
    /// The extent's start, unless strides have moved it.
    base: u64,
    /// Where the last request of each direction ended, and started.
    ends: [u64; 3],
    starts: [Option<u64>; 3],
    /// Under `trimwrite`, what is to be written next.
    trimmed: Option<Access>,
    source: Source,
}

impl Cursor {
    pub fn new(spec: &Spec, course: &Course, extent: Extent, seed: u64) -> Self {
        let random = &mut Random::seed_from_u64(seed);
        let least_bytes = course.block_bounds().0;
        let count = course.stride.map_or(extent.length, |it| it.window_bytes) / least_bytes;
        let is_one_block = |it| !spec.has(it) || course.blocks[it].bounds().1 == least_bytes;
        let unit_bytes = course.blocks[READ].bounds().0.min(course.blocks[WRITE].bounds().0);
        let skew = || Skew::new(&spec.distribution, extent.length.div_ceil(unit_bytes), random);
        let source = match spec.is_random.then(skew).flatten() {
            Some(skew) => Source::Skewed(skew),
            None if spec.is_random && spec.uses_lfsr => {
                Source::Cycle { order: Permutation::new(count.max(1), random), count, drawn: 0 }
            }
            None if !spec.uses_random_map() => Source::Any,
            None if count >= LEAST_SHUFFLED && (READ..=TRIM).all(is_one_block) => {
                Source::Shuffled { order: None, count, drawn: 0 }
            }
            None => Source::Mapped(RandomMap::new(count)),
        };
        let base = extent.start;
        Self { extent, base, ends: [base; 3], starts: [None; 3], trimmed: None, source }
    }

    /// Resets the cursor, as fio does when it opens the file for a pass.
    pub fn open(&mut self) {
        self.base = self.extent.start;
        self.rewind();
    }

    fn rewind(&mut self) {
        (self.ends, self.starts, self.trimmed) = ([self.base; 3], [None; 3], None);
        match &mut self.source {
            Source::Any | Source::Skewed(_) => {}
            Source::Shuffled { order, drawn, .. } => (*order, *drawn) = (None, 0),
            Source::Mapped(map) => map.clear(),
            Source::Cycle { drawn, .. } => *drawn = 0,
        }
    }

    pub fn has_written(&self) -> bool {
        self.starts[WRITE].is_some()
    }

    pub fn go_on_reading_at(&mut self, offset_bytes: u64) {
        self.ends[READ] = offset_bytes;
    }

    /// `None` ends the pass over this file.
    #[inline]
    pub fn next(&mut self, job: &mut Shared, drawn: usize) -> Option<Access> {
        let is_pair = job.spec.traffic == Traffic::TrimWrite;
        let direction = if is_pair { TRIM } else { drawn };
        let goes_on = job.run_left > 0;
        job.run_left = if goes_on { job.run_left } else { job.spec.run_length() } - 1;
        if let Some(trim) = self.trimmed.take() {
            return Some(Access { direction: WRITE, ..trim });
        }
        self.follow_stride(job, direction);
        let (within_bytes, is_drawn) = self.place(job, direction, goes_on)?;
        let offset_bytes = self.base.checked_add(within_bytes)?;
        let Extent { start, length, limit, .. } = self.extent;
        let blocks = &job.course.blocks[direction];
        let room_bytes = (start + length).saturating_sub(offset_bytes);
        let mut size_bytes = blocks.draw(room_bytes, &mut job.choices)?;
        if within_bytes >= length || offset_bytes.saturating_add(size_bytes) > limit {
            return None;
        }
        if let (Source::Mapped(map), true) = (&mut self.source, is_drawn) {
            let least_bytes = blocks.bounds().0;
            let free = map.take(within_bytes / least_bytes, size_bytes.div_ceil(least_bytes));
            size_bytes = size_bytes.min(free.max(1) * least_bytes);
        }
        job.window_done_bytes = job.window_done_bytes.wrapping_add(size_bytes);
        self.starts[direction] = Some(offset_bytes);
        self.ends[direction] = offset_bytes + size_bytes;
        let access = Access { direction, offset_bytes, size_bytes };
        self.trimmed = is_pair.then_some(access);
        Some(access)
    }

    fn follow_stride(&mut self, job: &mut Shared, direction: usize) {
        let Some(stride) = job.course.stride else { return };
        if job.window_done_bytes >= stride.amount_bytes {
            let next = self.base.saturating_add(stride.step_bytes);
            self.base = if next < self.extent.end { next } else { self.extent.start };
            job.window_done_bytes = 0;
        }
        if job.window_done_bytes.is_multiple_of(stride.window_bytes) {
            self.rewind();
        } else if self.ends[direction] >= self.base.saturating_add(stride.window_bytes) {
            self.ends[direction] = self.base;
        }
    }

    /// An offset from the base, and whether it counts in the random map.
    fn place(&mut self, job: &mut Shared, direction: usize, goes_on: bool) -> Option<(u64, bool)> {
        let (spec, percent) = (job.spec, job.spec.random_percent[direction]);
        if !spec.is_random {
            return Some((self.in_sequence(spec, direction)?, false));
        } else if goes_on && spec.repeats_offset {
            return Some((self.starts[direction].map_or(0, |it| it - self.base), false));
        } else if !goes_on && (percent == 100 || job.choices.random_range(0..100) < percent) {
            return Some((self.at_random(job, direction)?, true));
        }
        let next = self.in_sequence(spec, direction);
        Some((next.or_else(|| self.at_random(job, direction))?, false))
    }

    fn in_sequence(&mut self, spec: &Spec, direction: usize) -> Option<u64> {
        let (Extent { start, length, end, .. }, base) = (self.extent, self.base);
        let skip_bytes = if spec.is_random { 0 } else { spec.modifier };
        let last = &mut self.ends[direction];
        if *last >= start + length && spec.time_based && spec.nrfiles == 1 {
            *last = base;
        }
        if *last >= end {
            return None;
        } else if *last == base && base > 0 && skip_bytes < 0 {
            *last = length;
        }
        // fio's offsets wrap round below 0, and so count as past the end.
        let within_bytes = last.wrapping_sub(base);
        Some(match within_bytes.wrapping_add_signed(skip_bytes) {
            _ if within_bytes == 0 || skip_bytes == 0 => within_bytes,
            next if next < end => next,
            _ if skip_bytes > 0 => base,
            _ => length.wrapping_add_signed(skip_bytes),
        })
    }

    fn at_random(&mut self, job: &mut Shared, direction: usize) -> Option<u64> {
        let least_bytes = job.course.blocks[direction].bounds().0;
        let slot_bytes = job.spec.align_bytes[direction].unwrap_or(least_bytes);
        let span_bytes = job.course.stride.map_or(self.extent.length, |it| it.window_bytes);
        let usable_bytes = span_bytes.saturating_sub(least_bytes.saturating_sub(slot_bytes));
        let slots = Some(usable_bytes / slot_bytes).filter(|&slots| slots > 0)?;
        let mut block = self.block(job, direction, slots, slot_bytes);
        if block.is_none() && job.spec.time_based {
            self.rewind();
            block = self.block(job, direction, slots, slot_bytes);
        }
        block?.checked_mul(slot_bytes)
    }

    fn block(&mut self, job: &mut Shared, direction: usize, slots: u64, bytes: u64) -> Option<u64> {
        let places = &mut job.places;
        let take = |drawn: &mut u64, count| {
            *drawn += 1;
            (*drawn <= count).then(|| *drawn - 1)
        };
        match &mut self.source {
            Source::Any => Some(match &job.spec.distribution {
                Distribution::Zoned(parts) => zoned_block(&parts[direction], slots, bytes, places),
                _ => places.random_range(0..slots),
            }),
            Source::Skewed(skew) => Some(skew.draw(&mut job.ranks)),
            Source::Shuffled { order, count, drawn } => take(drawn, *count).map(|turn| {
                order.get_or_insert_with(|| Permutation::new(*count, places)).forward(turn)
            }),
            Source::Mapped(map) => map.free_from(places.random_range(0..slots)),
            Source::Cycle { order, count, drawn } => {
                take(drawn, *count).map(|it| order.forward(it))
            }
        }
    }
}
