//! Turns the steps of a plan into operations, jobs and chores, with what each must wait for.

use flashlane_nand::Page;

use super::jobs::{Chore, Job};
use super::{Action, Operation, Owner, Sequencer};
use crate::ftl::hybrid::plan::{Plan, Run, Shape, Step};
use crate::scheduler::Port;
use crate::work::{Cause, Data, PageWrite};

impl Sequencer {
    /// Takes the steps for writes that reached the FTL at `since_ns`. Jobs start in [`Sequencer::run`].
    pub fn accept(&mut self, plan: &mut Plan, since_ns: u64, port: &mut Port<'_>) {
        let mut job = 0;
        for step in plan.steps.drain(..) {
            match step {
                Step::Write { write, to, after } => {
                    let owner = Owner::Turn(self.logical.hold(write.lpa / self.pages_per_block));
                    let number = self.add_write(write, to, since_ns, owner);
                    match after.filter(|&it| self.chores.get(it).is_some_and(|it| !it.ended)) {
                        Some(merge) => self.chores[merge].waiting.push(number),
                        None => self.unblock(number, port),
                    }
                }
                Step::Open(number, cause) => {
                    self.chores.push_numbered(number, Chore::new(cause));
                    self.open_chores.push(number);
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
                Step::Erase(block) => self.add_erase(job, block),
                Step::Close => {
                    job = self.add_job(None);
                    self.open_chores.pop();
                }
            }
        }
    }

    /// The job of a logical block, or else the one that closes the chore.
    fn add_job(&mut self, block: Option<u32>) -> u32 {
        let number = self.jobs.next_number();
        let chore_number = *self.open_chores.last().expect("a job is part of a chore");
        let chore = &mut self.chores[chore_number];
        let mut job = Job::new(chore_number, chore.cause, self.operations.next_number());
        // A closing job takes over the place of the last before it, if there is one.
        let follows = block.is_none() && chore.jobs_left > 0;
        if let Some(block) = block {
            let (turn, earlier) = self.logical.start_next(block, number);
            (job.turn, job.previous) = (Some(turn), earlier.and_then(|turn| turn.last));
            job.waits += u32::from(earlier.is_some());
            chore.jobs_left += 1;
        } else {
            chore.closing = Some(number);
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

    /// It waits for the block's operation before it, and for one call of `unblock`.
    #[inline]
    fn add_program(
        &mut self,
        action: Action,
        to: Page,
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

    fn add_write(&mut self, write: PageWrite, to: Page, since_ns: u64, owner: Owner) -> u32 {
        let PageWrite { lpa, data, ticket } = write;
        let action = Action::Write { lpa, ticket, since_ns, later: None };
        let number = self.add_program(action, to, data, Cause::Host, owner);
        if let Some(earlier) = self.writing.insert(lpa, number)
            && let Action::Write { later, .. } = &mut self.operations[earlier].action
        {
            *later = Some(number);
            self.operations[number].waits += 1;
        }
        number
    }

    fn add_copies(&mut self, job: u32, Run { pages, from, to, .. }: Run, shape: &Shape) {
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

    fn add_erase(&mut self, job: u32, block: Page) {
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
