//! A job's way through its files: `nrfiles`, `file_service_type` and `openfiles`.

use rand::{Rng as _, SeedableRng};

use super::course::Course;
use super::cursor::{Access, Cursor, Shared};
use super::spec::{Service, Spec};
use crate::generator::Random;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Closed,
    Open,
    Done,
}

pub struct Walk<'a> {
    pub job: Shared<'a>,
    cursors: Vec<Cursor>,
    states: Vec<State>,
    open_count: u64,
    done_count: usize,
    /// The file in use, and how many more requests it gets.
    current: usize,
    turns_left: u64,
    /// The next file in the round.
    following: usize,
    seeds: [u64; 2],
}

impl<'a> Walk<'a> {
    pub fn new(spec: &'a Spec, course: Course, random: &mut Random) -> Self {
        let cursor = |&extent| Cursor::new(spec, &course, extent, random.random());
        let cursors: Vec<_> = course.extents.iter().map(cursor).collect();
        let seeds: [u64; 2] = random.random();
        let [places, choices] = seeds.map(Random::seed_from_u64);
        let ranks = Random::from_rng(random);
        Self {
            job: Shared { spec, course, places, choices, ranks, run_left: 0, window_done_bytes: 0 },
            states: vec![State::Closed; cursors.len()],
            cursors,
            open_count: 0,
            done_count: 0,
            current: 0,
            turns_left: 0,
            following: 0,
            seeds,
        }
    }

    /// Goes back to the start of each file, for another pass.
    pub fn restart(&mut self) {
        self.states.fill(State::Closed);
        (self.open_count, self.done_count, self.job.window_done_bytes) = (0, 0, 0);
        if self.job.spec.repeats_passes() {
            [self.job.places, self.job.choices] = self.seeds.map(Random::seed_from_u64);
        }
    }

    pub fn is_done(&self) -> bool {
        self.done_count == self.cursors.len()
    }

    /// The cursor of the file that the last request went to.
    pub fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursors[self.current]
    }

    /// `direction` is asked once the file is known.
    #[inline]
    pub fn next(
        &mut self,
        mut direction: impl FnMut(&Cursor, &mut Random) -> usize,
    ) -> Option<Access> {
        while !self.is_done() {
            self.choose_file();
            let cursor = &mut self.cursors[self.current];
            let direction = direction(cursor, &mut self.job.choices);
            match cursor.next(&mut self.job, direction) {
                None => self.end_file(),
                access => return access,
            }
        }
        None
    }

    /// A flush is of one file, and so takes that file's turn. Returns whether any file is left.
    pub fn take_turn(&mut self) -> bool {
        (!self.is_done()).then(|| self.choose_file()).is_some()
    }

    pub fn end_file(&mut self) {
        self.states[self.current] = State::Done;
        self.open_count -= 1;
        self.done_count += 1;
    }

    #[inline]
    fn choose_file(&mut self) {
        let (spec, count) = (self.job.spec, self.cursors.len());
        let stays = count == 1 || spec.service == Service::Sequential || self.turns_left > 0;
        if stays && self.states[self.current] == State::Open {
            self.turns_left = self.turns_left.saturating_sub(1);
            return;
        }
        let may_open = self.open_count < spec.open_files.unwrap_or(u64::MAX);
        loop {
            self.current = match spec.service {
                Service::Random => self.job.choices.random_range(0..count),
                _ => self.following,
            };
            self.following = (self.following + 1) % count;
            match self.states[self.current] {
                State::Open => break,
                State::Closed if may_open => {
                    self.cursors[self.current].open();
                    self.states[self.current] = State::Open;
                    self.open_count += 1;
                    break;
                }
                _ => {}
            }
        }
        self.turns_left = spec.service_turns - 1;
    }
}
