//! What is learnt of a trace while it is read, for the notes, the warnings and the range check.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::batch::Batch;

/// Ten minutes. A shorter step of the clock is an idle host, never a jump.
const LONG_STEP_NS: u64 = 600_000_000_000;
const LONG_STEPS_KEPT: usize = 8;
const OTHER_DISKS_KEPT: usize = 17;
/// Past this many marks, a disk keeps only its highest.
const MAX_MARKS: usize = 1 << 20;

/// A time, or a length of time, and the line that has it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeAtLine {
    pub ns: u64,
    pub line: u64,
}

/// A request that reached further into its disk than any before it.
#[derive(Debug, Clone, Copy)]
pub struct HighWaterMark {
    pub disk: u32,
    pub end_bytes: u64,
    pub line: u64,
}

#[derive(Debug, Default)]
pub struct Observations {
    pub count: u64,
    /// The bytes of reads and writes, without trims.
    pub moved_bytes: u128,
    /// Every bit that is set in some offset, in some size, and in some tag.
    pub offset_bits: u64,
    pub size_bits: u64,
    pub tag_bits: u64,
    first: TimeAtLine,
    last: TimeAtLine,
    /// The sum of the steps between neighbouring rows, forwards or backwards.
    pub travelled_ns: u128,
    /// The longest of those steps, longest first.
    pub long_steps: Vec<TimeAtLine>,
    /// Whether some row's time is no later than that of the row before it.
    pub has_stalls: bool,
    pub backward_steps: u64,
    pub first_backward_line: u64,
    pub longest_backward: TimeAtLine,
    /// The highest request on each disk.
    pub disks: FxHashMap<u32, HighWaterMark>,
    /// In the order of the file. Kept only when out-of-range requests are errors.
    pub marks: Vec<HighWaterMark>,
    /// Some of the disks that `--disk` left out.
    pub other_disks: BTreeSet<u32>,
}

impl Observations {
    pub fn of(batch: &Batch, lines: &[u64], keeps_marks: bool) -> Self {
        let time_at = |index: usize| TimeAtLine { ns: batch.times_ns[index], line: lines[index] };
        let (first, last) = (time_at(0), time_at(batch.len() - 1));
        let all_bits = |values: &[u64]| values.iter().fold(0, |bits, value| bits | value);
        let mut observed = Self {
            count: batch.len() as u64,
            moved_bytes: batch.moved_bytes().into(),
            offset_bits: all_bits(&batch.offsets),
            size_bits: all_bits(&batch.sizes),
            tag_bits: all_bits(&batch.tags),
            first,
            last,
            ..Self::default()
        };
        let steps = || batch.times_ns.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
        let step_bits = steps().fold(0, |bits, step| bits | step);
        if step_bits < LONG_STEP_NS && first.ns <= last.ns {
            observed.travelled_ns = (last.ns - first.ns).into();
            // Among such short steps, only one of 0 sets the top bit. This form is vectorised.
            observed.has_stalls =
                steps().fold(0, |bits, step| bits | step.wrapping_sub(1)) >> 63 == 1;
        } else {
            (1..batch.len()).for_each(|index| observed.step(time_at(index - 1).ns, time_at(index)));
        }
        observed.find_highest(batch, lines, keeps_marks);
        observed
    }

    fn find_highest(&mut self, batch: &Batch, lines: &[u64], keeps_marks: bool) {
        // Spares the map a look-up for each request: most disks have a slot to themselves.
        let mut highest: [Option<(u32, u64)>; 64] = [None; 64];
        for (record, &line) in batch.records().zip(lines) {
            let (disk, end_bytes) = (record.disk, record.offset_bytes + record.size_bytes);
            let slot = &mut highest[disk as usize % 64];
            if !slot.is_some_and(|(known, known_end)| known == disk && end_bytes <= known_end) {
                *slot = Some((disk, end_bytes));
                self.reach(HighWaterMark { disk, end_bytes, line }, keeps_marks);
            }
        }
    }

    fn reach(&mut self, mark: HighWaterMark, keeps_marks: bool) {
        if self.disks.get(&mark.disk).is_none_or(|known| mark.end_bytes > known.end_bytes) {
            self.disks.insert(mark.disk, mark);
            if keeps_marks && self.marks.len() < MAX_MARKS {
                self.marks.push(mark);
            }
        }
    }

    fn step(&mut self, from_ns: u64, to: TimeAtLine) {
        let step = TimeAtLine { ns: to.ns.abs_diff(from_ns), line: to.line };
        self.travelled_ns += u128::from(step.ns);
        self.has_stalls |= to.ns <= from_ns;
        if to.ns < from_ns {
            self.step_back(1, to.line, step);
        }
        if step.ns >= LONG_STEP_NS {
            self.keep_long_step(step);
        }
    }

    fn step_back(&mut self, count: u64, first_line: u64, longest: TimeAtLine) {
        if self.backward_steps == 0 {
            self.first_backward_line = first_line;
        }
        self.backward_steps += count;
        self.longest_backward = self.longest_backward.max(longest);
    }

    fn keep_long_step(&mut self, step: TimeAtLine) {
        let rank = self.long_steps.partition_point(|longer| longer.ns >= step.ns);
        self.long_steps.insert(rank, step);
        self.long_steps.truncate(LONG_STEPS_KEPT);
    }

    pub fn other_disk(&mut self, disk: u32) {
        if self.other_disks.len() < OTHER_DISKS_KEPT {
            self.other_disks.insert(disk);
        }
    }

    /// Adds what was observed of the rows that come next in the file.
    pub fn append(&mut self, next: Self) {
        next.other_disks.iter().for_each(|&disk| self.other_disk(disk));
        if next.count == 0 {
            return;
        }
        match self.count {
            0 => self.first = next.first,
            _ => self.step(self.last.ns, next.first),
        }
        self.last = next.last;
        self.count += next.count;
        self.moved_bytes += next.moved_bytes;
        self.offset_bits |= next.offset_bits;
        self.size_bits |= next.size_bits;
        self.tag_bits |= next.tag_bits;
        self.has_stalls |= next.has_stalls;
        self.travelled_ns += next.travelled_ns;
        next.long_steps.into_iter().for_each(|step| self.keep_long_step(step));
        self.step_back(next.backward_steps, next.first_backward_line, next.longest_backward);
        next.marks.into_iter().for_each(|mark| self.reach(mark, true));
        next.disks.into_values().for_each(|mark| self.reach(mark, false));
    }
}
