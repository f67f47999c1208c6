//! Turns the steps of a plan into operations, jobs and cleanups, with what each must wait for.

use flashlane_base::Ppa;
use flashlane_flash::{Cause, Data, Flash, HostWrite};

use super::operations::Sequencer;
use super::records::{Action, Cleanup, MergeJob, Operation, Owner};
use crate::hybrid::plan::{Plan, Run, Step, VBlockShape};

impl Sequencer {
    /// Takes the steps for writes that reached the FTL at `since_ns`. Jobs start in [`Sequencer::run`].
    pub fn accept(&mut self, plan: &mut Plan, since_ns: u64, flash: &mut Flash) {
        let mut job = 0;
        for step in plan.steps.drain(..) {
            match step {
                Step::Write { write, to, after } => {
                    let owner = Owner::Turn(
                        self.logical.hold((write.lpn.0 / u64::from(self.pages_per_block)) as u32),
                    );
                    let number = self.add_write(write, to, since_ns, owner);
                    match after.filter(|&it| self.cleanups.get(it).is_some_and(|it| !it.ended)) {
                        Some(merge) => self.cleanups[merge].waiting.push(number),
                        None => self.unblock(number, flash),
                    }
                }
                Step::Open(number, cause) => {
                    self.cleanups.push_numbered(number, Cleanup::new(cause));
                    self.open_cleanups.push(number);
                }
                Step::Job(block, kind) => {
                    job = self.add_job(Some(block));
                    self.jobs[job].kind = kind;
                }
                Step::Copy(run) => self.add_copies(job, run, &plan.shape),
                Step::Carry(write, to) => {
                    self.add_write(write, to, since_ns, Owner::Job(job));
                    self.jobs[job].program_count += 1;
                }
                Step::Erase(block) => self.add_erase(job, block.page(0)),
                Step::Close => {
                    job = self.add_job(None);
                    self.open_cleanups.pop();
                }
            }
        }
    }

    /// Adds the job of a logical block, or with `None` the job that closes the cleanup.
    fn add_job(&mut self, block: Option<u32>) -> u32 {
        let number = self.jobs.next_number();
        let cleanup_number = *self.open_cleanups.last().expect("a job is part of a cleanup");
        let cleanup = &mut self.cleanups[cleanup_number];
        let mut job = MergeJob::new(cleanup_number, cleanup.cause, self.operations.next_number());
        // A closing job takes over the place of the last before it, if there is one.
        let follows = block.is_none() && cleanup.jobs_left > 0;
        if let Some(block) = block {
            let (turn, earlier) = self.logical.start_next(block, number);
            (job.turn, job.previous) = (Some(turn), earlier.and_then(|turn| turn.last));
            job.waits += u32::from(earlier.is_some());
            cleanup.jobs_left += 1;
        } else {
            cleanup.closing = Some(number);
        }
        let needs_place = job.cause == Cause::Merge;
        self.jobs.push(job);
        match (follows, needs_place) {
            (true, _) => {}
            (false, true) => self.queued.push_back(number),
            (false, false) => self.unblock_job(number),
        }
        number
    }

    /// Adds a program, which waits for the block's operation before it and for one call of `unblock`.
    #[inline]
    fn add_program(
        &mut self,
        action: Action,
        to: Ppa,
        data: Data,
        cause: Cause,
        owner: Owner,
    ) -> u32 {
        let number = self.operations.next_number();
        let turn = self.physical.hold(self.block_number(to));
        let before = self.physical[turn].last.replace(number);
        if let Some(before) = before {
            self.operations[before].next = Some(number);
        }
        let waits = 1 + u8::from(before.is_some());
        self.operations.push(Operation { action, to, data, cause, owner, turn, waits, next: None });
        number
    }

    fn add_write(&mut self, write: HostWrite, to: Ppa, since_ns: u64, owner: Owner) -> u32 {
        let HostWrite { lpn, data, tag, tenant, .. } = write;
        let action = Action::Write { lpn, tag, tenant, since_ns, later: None };
        let number = self.add_program(action, to, data, Cause::Host, owner);
        if let Some(earlier) = self.writing.insert(lpn, number)
            && let Action::Write { later, .. } = &mut self.operations[earlier].action
        {
            *later = Some(number);
            self.operations[number].waits += 1;
        }
        number
    }

    fn add_copies(&mut self, job: u32, Run { pages, from, to, .. }: Run, shape: &VBlockShape) {
        let cause = self.jobs[job].cause;
        // A merge writes a VBlock from DRAM: a stray copyback would split a Big-page's command.
        let may_copy_back = self.copyback && !(cause == Cause::Merge && to.0.is_virtual());
        for page in 0..pages {
            let (from, to) = (shape.page(from.0, from.1 + page), shape.page(to.0, to.1 + page));
            let source = self.physical.hold(self.block_number(from));
            let copyback = may_copy_back && from.can_copy_back_to(to);
            let action = Action::Copy { from, source, copyback };
            self.add_program(action, to, Data::NONE, cause, Owner::Job(job));
        }
        self.jobs[job].program_count += pages;
    }

    fn add_erase(&mut self, job: u32, block: Ppa) {
        let number = self.operations.next_number();
        let (turn, earlier) = self.physical.start_next(self.block_number(block), number);
        self.jobs[job].erase_count += 1;
        self.operations.push(Operation {
            action: Action::Erase,
            to: block,
            data: Data::NONE,
            cause: self.jobs[job].cause,
            owner: Owner::Job(job),
            turn,
            waits: 1 + u8::from(earlier.is_some()),
            next: None,
        });
    }
}
