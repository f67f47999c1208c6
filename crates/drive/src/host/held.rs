//! The pages of requests, in order for each logical page.
//!
//! From a write's admission until its program ends the controller holds the page, so later reads and
//! partial writes of it need no flash read. Whatever cannot go yet holds up what follows it there.

use flashlane_workload::Op;

use super::Host;
use crate::backend::Backend;
use crate::error::Fault;
use crate::ftl::Ftl;
use crate::scheduler::Answer;
use crate::store::List;
use crate::watch::Ledger;
use crate::work::{Data, Lpa, PageWrite, Ticket};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Read,
    /// A partial write: before it has asked for the old page, and while it waits for it.
    NeedsOldPage,
    FetchingOldPage,
    Write,
    /// A write whose request has been told that it is done, though its program has not ended.
    Acknowledged,
    Trim,
    Trimming,
}

/// One page of one request.
#[derive(Clone, Copy, Default)]
pub struct Task {
    request: u32,
    lpa: Lpa,
    /// The record of its page; a read that has gone down has none.
    held: u32,
    stage: Stage,
    /// Under `--check`: what the page held before this task, and what a write puts there.
    old_data: Data,
    new_data: Data,
}

#[derive(Default)]
pub struct Held {
    /// Writes that have been sent down and not answered.
    writes: u32,
    waiting: List,
    /// The whole page, once the controller has it.
    data: Option<Data>,
}

impl Host {
    #[inline(always)]
    pub(super) fn admit_page<F: Ftl + ?Sized>(
        &mut self,
        request: u32,
        op: Op,
        lpa: Lpa,
        partial: bool,
        awaits_data: bool,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let stage = match op {
            Op::Read => Stage::Read,
            Op::Write if partial => Stage::NeedsOldPage,
            Op::Write => Stage::Write,
            Op::Trim => Stage::Trim,
        };
        let (mut old_data, mut new_data) = (Data::NONE, Data::NONE);
        if let Some(ledger) = &mut self.ledger {
            old_data = ledger.latest(lpa);
            match op {
                Op::Read => {}
                Op::Write => new_data = ledger.write(lpa),
                Op::Trim => ledger.set(lpa, Data::NONE),
            }
        }
        let task = Task { request, lpa, held: 0, stage, old_data, new_data };
        // The two common cases skip the queue: nothing else is happening on the page.
        match (stage, self.held.find(lpa)) {
            (Stage::Read, None) => below.read(lpa, Ticket::Host { task: self.tasks.insert(task) }),
            (Stage::Write, None) if !awaits_data => {
                let state = Held { writes: 1, waiting: List::default(), data: Some(new_data) };
                let task = self.tasks.insert(Task { held: self.held.insert(lpa, state), ..task });
                below.write(PageWrite { lpa, data: new_data, ticket: Ticket::Host { task } });
            }
            (_, held) => {
                let held = held.unwrap_or_else(|| self.held.insert(lpa, Held::default()));
                let task = self.tasks.insert(Task { held, ..task });
                self.tasks.push(&mut self.held[held].waiting, task);
                if !awaits_data {
                    self.advance_page(held, below)?;
                }
            }
        }
        Ok(())
    }

    /// Starts what waits on a logical page, as far as it can go.
    pub(super) fn advance_page<F: Ftl + ?Sized>(
        &mut self,
        page: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        loop {
            let held = &mut self.held[page];
            let Some(id) = held.waiting.front() else {
                if held.writes == 0 {
                    self.held.remove(page);
                }
                return Ok(());
            };
            let (task, ticket) = (&mut self.tasks[id], Ticket::Host { task: id });
            let lpa = task.lpa;
            match (task.stage, held.data) {
                _ if self.requests[task.request].awaits_data => return Ok(()),
                (Stage::Read, None) => {
                    self.tasks.pop(&mut held.waiting);
                    below.read(lpa, ticket);
                }
                (Stage::Read, Some(data)) => {
                    self.tasks.pop(&mut held.waiting);
                    self.verify(id, data)?;
                    self.finish_task(id, below);
                }
                (Stage::NeedsOldPage, None) => {
                    task.stage = Stage::FetchingOldPage;
                    below.read(lpa, ticket);
                    return Ok(());
                }
                (Stage::NeedsOldPage, Some(data)) => {
                    task.stage = Stage::Write;
                    self.verify(id, data)?;
                }
                (Stage::Write, _) => {
                    let data = task.new_data;
                    (held.writes, held.data) = (held.writes + 1, Some(data));
                    self.tasks.pop(&mut held.waiting);
                    below.write(PageWrite { lpa, data, ticket });
                }
                (Stage::Trim, _) if held.writes == 0 => {
                    (task.stage, held.data) = (Stage::Trimming, None);
                    below.trim(lpa, ticket);
                }
                _ => return Ok(()),
            }
        }
    }

    /// Takes the answer to a task's ticket.
    #[inline(always)]
    pub fn answered<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        answer: Answer,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Task { held: page, stage, .. } = self.tasks[id];
        if stage == Stage::Read {
            self.counters.unwritten_pages += u64::from(answer.unwritten);
            self.verify(id, answer.data)?;
        } else if stage == Stage::Write
            && self.held[page].writes == 1
            && self.held[page].waiting.is_empty()
        {
            self.held.remove(page);
        } else {
            return self.answered_among_others(id, answer.data, below);
        }
        self.finish_task(id, below);
        Ok(())
    }

    /// The same for all but a read and a lone write, after which more may start on the page.
    #[inline(never)]
    fn answered_among_others<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        data: Data,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Task { held: page, stage, .. } = self.tasks[id];
        match stage {
            Stage::FetchingOldPage => {
                self.verify(id, data)?;
                self.tasks[id].stage = Stage::Write;
                return self.advance_page(page, below);
            }
            Stage::Trimming => _ = self.tasks.pop(&mut self.held[page].waiting),
            _ => self.held[page].writes -= 1,
        }
        self.finish_task(id, below);
        self.advance_page(page, below)
    }

    /// Tells a write's request that the page is done, now that its data has reached the die.
    pub fn acknowledge<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        self.log_page(id, true, below);
        self.finish_part(self.tasks[id].request, below);
        self.tasks[id].stage = Stage::Acknowledged;
    }

    #[inline(always)]
    fn finish_task<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        let Task { request, stage, .. } = self.tasks[id];
        self.tasks.release(id);
        if stage != Stage::Acknowledged {
            if self.log.is_some() {
                self.log_page(id, false, below);
            }
            self.finish_part(request, below);
        }
    }

    #[cold]
    fn log_page<F: ?Sized>(&mut self, id: u32, before_program: bool, below: &mut Backend<F>) {
        if let Some(log) = &mut self.log
            && let Some(blame) = below.scheduler.blame()
        {
            let mut parts = blame.take(Ticket::Host { task: id });
            parts.cell_ns -= if before_program { blame.program_ns } else { 0 };
            log.page_finished(self.requests[self.tasks[id].request].log_row, parts);
        }
    }

    #[inline(always)]
    fn verify(&self, id: u32, found: Data) -> Result<(), Fault> {
        match self.ledger {
            Some(_) => Ledger::verify(self.tasks[id].lpa, self.tasks[id].old_data, found),
            None => Ok(()),
        }
    }
}
