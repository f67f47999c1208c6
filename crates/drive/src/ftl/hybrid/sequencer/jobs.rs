//! Takes jobs through their stages, and counts them when they end.

use smallvec::SmallVec;

use super::ring::NUMBER_MASK;
use super::{Action, SOURCE_READ, Sequencer};
use crate::ftl::FtlCounters;
use crate::ftl::hybrid::plan::MergeKind;
use crate::scheduler::Port;
use crate::work::{Cause, Work};

pub struct Chore {
    pub cause: Cause,
    /// Not counting the closing job.
    pub jobs_left: u32,
    pub closing: Option<u32>,
    /// Writes that need its result.
    pub waiting: SmallVec<[u32; 4]>,
    pub ended: bool,
    start_ns: Option<u64>,
}

impl Chore {
    pub fn new(cause: Cause) -> Chore {
        let waiting = SmallVec::new();
        Chore { cause, jobs_left: 0, closing: None, waiting, ended: false, start_ns: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    Reading,
    Programming,
    Erasing,
    Ended,
}

#[derive(Clone, Copy)]
pub struct Job {
    chore: u32,
    pub cause: Cause,
    pub kind: Option<MergeKind>,
    /// The turn of its logical block, and that block's job before it. A closing job has neither.
    pub turn: Option<u32>,
    pub previous: Option<u32>,
    /// Its operations have consecutive numbers, programs first.
    first: u32,
    pub program_count: u32,
    pub erase_count: u32,
    stage: Stage,
    /// What has yet to happen before the next stage.
    pub waits: u32,
}

impl Job {
    pub fn new(chore: u32, cause: Cause, first: u32) -> Job {
        Job {
            chore,
            cause,
            kind: None,
            turn: None,
            previous: None,
            first,
            program_count: 0,
            erase_count: 0,
            stage: Stage::Waiting,
            waits: 1,
        }
    }

    pub fn programs(&self) -> impl Iterator<Item = u32> + use<> {
        (self.first..self.first + self.program_count).map(|number| number & NUMBER_MASK)
    }

    fn erases(&self) -> impl Iterator<Item = u32> + use<> {
        let first = self.first + self.program_count;
        (first..first + self.erase_count).map(|number| number & NUMBER_MASK)
    }
}

impl Sequencer {
    #[inline]
    pub(super) fn unblock_job(&mut self, number: u32) {
        let job = &mut self.jobs[number];
        job.waits -= 1;
        if job.waits == 0 {
            self.due.push_back(number);
        }
    }

    /// Moves every job on as far as it can go.
    #[inline]
    pub fn run(&mut self, counters: &mut FtlCounters, port: &mut Port<'_>) {
        loop {
            if let Some(job) = self.due.pop_front() {
                while self.start_next_stage(job, counters, port) {}
            } else if self.places > 0
                && let Some(job) = self.queued.pop_front()
            {
                self.places -= 1;
                self.unblock_job(job);
            } else {
                return;
            }
        }
    }

    /// Returns whether that stage had nothing to do.
    fn start_next_stage(
        &mut self,
        number: u32,
        counters: &mut FtlCounters,
        port: &mut Port<'_>,
    ) -> bool {
        let job = self.jobs[number];
        let (stage, waits) = match job.stage {
            Stage::Waiting => {
                self.chores[job.chore].start_ns.get_or_insert(port.now_ns());
                (Stage::Reading, self.read_sources(&job, port))
            }
            Stage::Reading => {
                job.programs().for_each(|program| self.unblock(program, port));
                (Stage::Programming, job.program_count)
            }
            Stage::Programming => {
                job.erases().for_each(|erase| self.unblock(erase, port));
                (Stage::Erasing, job.erase_count)
            }
            Stage::Erasing | Stage::Ended => {
                self.jobs[number].stage = Stage::Ended;
                self.jobs.drop_front_while(|job| job.stage == Stage::Ended);
                self.end_job(&job, counters, port);
                return false;
            }
        };
        self.jobs[number] = Job { stage, waits, ..job };
        waits == 0
    }

    fn read_sources(&mut self, job: &Job, port: &mut Port<'_>) -> u32 {
        let mut reads = 0;
        for number in job.programs() {
            if let Action::Copy { from, copyback: false, .. } = self.operations[number].action {
                port.submit(Work::read(from, job.cause).reporting(SOURCE_READ | number));
                reads += 1;
            }
        }
        reads
    }

    fn end_job(&mut self, job: &Job, counters: &mut FtlCounters, port: &mut Port<'_>) {
        match job.kind {
            Some(MergeKind::Switch) => counters.merges.switch += 1,
            Some(MergeKind::Partial) => counters.merges.partial += 1,
            Some(MergeKind::Full) => counters.merges.full += 1,
            None => {}
        }
        if let Some(turn) = job.turn {
            self.release_logical_block(turn);
            let chore = &mut self.chores[job.chore];
            chore.jobs_left -= 1;
            if let (0, Some(closing)) = (chore.jobs_left, chore.closing) {
                return self.unblock_job(closing);
            }
        } else {
            self.end_chore(job.chore, counters, port);
        }
        self.places += u32::from(job.cause == Cause::Merge);
    }

    fn end_chore(&mut self, number: u32, counters: &mut FtlCounters, port: &mut Port<'_>) {
        let chore = &mut self.chores[number];
        chore.ended = true;
        if let (Cause::Merge, Some(start_ns)) = (chore.cause, chore.start_ns) {
            counters.merges.longest_ns = counters.merges.longest_ns.max(port.now_ns() - start_ns);
        }
        counters.collections += u64::from(chore.cause == Cause::Collection);
        std::mem::take(&mut chore.waiting).into_iter().for_each(|write| self.unblock(write, port));
        self.chores.drop_front_while(|chore| chore.ended);
    }
}
