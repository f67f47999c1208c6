//! What a pass wrote, to be read back.

use std::collections::{BTreeMap, VecDeque};

/// Writes of one size, each right after the one before.
#[derive(Clone, Copy)]
struct Run {
    offset_bytes: u64,
    size_bytes: u32,
    count: u32,
}

impl Run {
    fn end_bytes(&self) -> u64 {
        self.offset_bytes + u64::from(self.size_bytes) * u64::from(self.count)
    }
}

#[derive(Default)]
pub struct Written(VecDeque<Run>);

impl Written {
    pub fn push(&mut self, offset_bytes: u64, size_bytes: u64) {
        let size_bytes = size_bytes as u32;
        match self.0.back_mut().filter(|run| run.count < u32::MAX) {
            Some(run) if (run.end_bytes(), run.size_bytes) == (offset_bytes, size_bytes) => {
                run.count += 1
            }
            _ => self.0.push_back(Run { offset_bytes, size_bytes, count: 1 }),
        }
    }

    /// The offset and the size of the next write.
    pub fn pop(&mut self) -> Option<(u64, u64)> {
        let run = self.0.front_mut()?;
        let write = (run.offset_bytes, run.size_bytes.into());
        (run.offset_bytes, run.count) = (write.0 + write.1, run.count - 1);
        if run.count == 0 {
            self.0.pop_front();
        }
        Some(write)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sorts the writes by offset, without those that a later one touched.
    pub fn keep_latest(&mut self) {
        if self.0.iter().is_sorted_by(|run, next| run.end_bytes() <= next.offset_bytes) {
            return;
        }
        let mut latest = BTreeMap::new();
        while let Some((offset_bytes, size_bytes)) = self.pop() {
            while let Some((&start, &size)) = latest.range(..offset_bytes + size_bytes).next_back()
                && start + size > offset_bytes
            {
                latest.remove(&start);
            }
            latest.insert(offset_bytes, size_bytes);
        }
        latest.into_iter().for_each(|(offset, size)| self.push(offset, size));
    }
}
