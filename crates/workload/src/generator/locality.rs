//! What a workload remembers of its last reads, or of its last writes, to return to them.

use rand::Rng;

use super::random::Random;
use super::spec::Habits;

/// A repeat returns to one of this many requests. `benchmarks/calibrate.py` fits to the same number.
const REPEAT_WINDOW: usize = 32;

/// Where a sequential run has got to.
#[derive(Clone, Copy)]
pub struct Run {
    pub end_bytes: u64,
    /// The footprint's lane that it set out in, if any.
    pub lane: Option<usize>,
}

pub enum Choice {
    Continue(Run),
    Repeat { offset_bytes: u64 },
    Elsewhere,
}

pub struct Locality {
    sequential_share: f64,
    repeat_share: f64,
    runs: Vec<Option<Run>>,
    current_run: usize,
    recent_offsets: [u64; REPEAT_WINDOW],
    remembered: usize,
}

impl Locality {
    /// `None` if requests never depend on earlier ones.
    pub fn new(habits: &Habits) -> Option<Self> {
        (habits.sequential_share + habits.repeat_share > 0.0).then(|| Self {
            sequential_share: habits.sequential_share,
            repeat_share: habits.repeat_share,
            runs: vec![None; habits.streams],
            current_run: 0,
            recent_offsets: [0; REPEAT_WINDOW],
            remembered: 0,
        })
    }

    pub fn choose(&mut self, random: &mut Random) -> Choice {
        self.current_run = random.random_range(0..self.runs.len() as u32) as usize;
        let roll: f64 = random.random();
        if roll < self.sequential_share {
            self.runs[self.current_run].map_or(Choice::Elsewhere, Choice::Continue)
        } else if roll < self.sequential_share + self.repeat_share && self.remembered > 0 {
            let index = random.random_range(0..self.remembered.min(REPEAT_WINDOW) as u32);
            Choice::Repeat { offset_bytes: self.recent_offsets[index as usize] }
        } else {
            Choice::Elsewhere
        }
    }

    /// Notes the request that followed the last choice.
    pub fn remember(&mut self, offset_bytes: u64, run: Run) {
        self.runs[self.current_run] = Some(run);
        self.recent_offsets[self.remembered % REPEAT_WINDOW] = offset_bytes;
        self.remembered += 1;
    }
}
