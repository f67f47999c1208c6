//! Takes jobs through their stages, and counts them when they end.

use flashlane_flash::{Cause, Flash, Transaction};

use super::operations::Sequencer;
use super::records::{Action, MergeJob, MergeStage, SOURCE_READ};
use crate::ftl::FtlCounters;
use crate::hybrid::plan::MergeKind;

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
    pub fn run(&mut self, counters: &mut FtlCounters, flash: &mut Flash) {
        loop {
            if let Some(job) = self.due.pop_front() {
                while self.start_next_stage(job, counters, flash) {}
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
        flash: &mut Flash,
    ) -> bool {
        let job = self.jobs[number];
        let (stage, waits) = match job.stage {
            MergeStage::Waiting => {
                self.cleanups[job.cleanup].start_ns.get_or_insert(flash.now_ns());
                (MergeStage::Reading, self.read_sources(&job, flash))
            }
            MergeStage::Reading => {
                job.programs().for_each(|program| self.unblock(program, flash));
                (MergeStage::Programming, job.program_count)
            }
            MergeStage::Programming => {
                job.erases().for_each(|erase| self.unblock(erase, flash));
                (MergeStage::Erasing, job.erase_count)
            }
            MergeStage::Erasing | MergeStage::Ended => {
                self.jobs[number].stage = MergeStage::Ended;
                self.jobs.drop_front_while(|job| job.stage == MergeStage::Ended);
                self.end_job(&job, counters, flash);
                return false;
            }
        };
        self.jobs[number] = MergeJob { stage, waits, ..job };
        waits == 0
    }

    fn read_sources(&mut self, job: &MergeJob, flash: &mut Flash) -> u32 {
        let mut reads = 0;
        for number in job.programs() {
            if let Action::Copy { from, copyback: false, .. } = self.operations[number].action {
                flash.submit(Transaction::read(from, job.cause).reporting(SOURCE_READ | number));
                reads += 1;
            }
        }
        reads
    }

    fn end_job(&mut self, job: &MergeJob, counters: &mut FtlCounters, flash: &mut Flash) {
        match job.kind {
            Some(MergeKind::Switch) => counters.merges.switch += 1,
            Some(MergeKind::Partial) => counters.merges.partial += 1,
            Some(MergeKind::Full) => counters.merges.full += 1,
            None => {}
        }
        if let Some(turn) = job.turn {
            self.release_logical_block(turn);
            let cleanup = &mut self.cleanups[job.cleanup];
            cleanup.jobs_left -= 1;
            if let (0, Some(closing)) = (cleanup.jobs_left, cleanup.closing) {
                return self.unblock_job(closing);
            }
        } else {
            self.end_cleanup(job.cleanup, counters, flash);
        }
        self.places += u32::from(job.cause == Cause::Merge);
    }

    fn end_cleanup(&mut self, number: u32, counters: &mut FtlCounters, flash: &mut Flash) {
        let cleanup = &mut self.cleanups[number];
        cleanup.ended = true;
        if let (Cause::Merge, Some(start_ns)) = (cleanup.cause, cleanup.start_ns) {
            counters.merges.longest_ns = counters.merges.longest_ns.max(flash.now_ns() - start_ns);
        }
        counters.collections += u64::from(cleanup.cause == Cause::Gc);
        std::mem::take(&mut cleanup.waiting)
            .into_iter()
            .for_each(|write| self.unblock(write, flash));
        self.cleanups.drop_front_while(|cleanup| cleanup.ended);
    }
}
