//! The pages of requests, in order for each logical page.
//!
//! From a write's admission until its program ends the controller holds the page, so later reads and
//! partial writes of it need no flash read. Whatever cannot go yet holds up what follows it there.

use std::collections::hash_map::Entry;

use flashlane_workload::Op;

use super::Host;
use crate::backend::Backend;
use crate::error::Fault;
use crate::ftl::Ftl;
use crate::scheduler::Answer;
use crate::store::List;
use crate::watch::Ledger;
use crate::work::{Data, Lpa, PageWrite, Ticket};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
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
#[derive(Clone, Copy)]
pub struct Task {
    request: u32,
    lpa: Lpa,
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
    #[inline]
    pub(super) fn admit_page<F: Ftl + ?Sized>(
        &mut self,
        request: u32,
        op: Op,
        lpa: Lpa,
        partial: bool,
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
        let task = self.tasks.insert(Task { request, lpa, stage, old_data, new_data });
        let ticket = Ticket::Host { task };
        // The two common cases skip the queue: nothing else is happening on the page.
        if stage == Stage::Read && !self.held.contains_key(&lpa) {
            below.read(lpa, ticket);
            return Ok(());
        }
        let awaits_data = self.requests[request].awaits_data;
        let held = self.held.entry(lpa).or_default();
        if stage == Stage::Write && held.waiting.is_empty() && !awaits_data {
            (held.writes, held.data) = (held.writes + 1, Some(new_data));
            below.write(PageWrite { lpa, data: new_data, ticket });
            return Ok(());
        }
        self.tasks.push(&mut held.waiting, task);
        if awaits_data { Ok(()) } else { self.advance_page(lpa, below) }
    }

    /// Starts what waits on a logical page, as far as it can go.
    pub(super) fn advance_page<F: Ftl + ?Sized>(
        &mut self,
        lpa: Lpa,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        while let Some(held) = self.held.get_mut(&lpa) {
            let Some(id) = held.waiting.front() else {
                if held.writes == 0 {
                    self.held.remove(&lpa);
                }
                break;
            };
            let (task, ticket) = (&mut self.tasks[id], Ticket::Host { task: id });
            match (task.stage, held.data) {
                _ if self.requests[task.request].awaits_data => break,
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
                    if held.waiting.is_empty() {
                        break;
                    }
                }
                (Stage::Trim, _) if held.writes == 0 => {
                    (task.stage, held.data) = (Stage::Trimming, None);
                    below.trim(lpa, ticket);
                }
                _ => break,
            }
        }
        Ok(())
    }

    /// Takes the answer to a task's ticket.
    #[inline]
    pub fn answered<F: Ftl + ?Sized>(
        &mut self,
        id: u32,
        answer: Answer,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let Task { lpa, stage, .. } = self.tasks[id];
        match stage {
            Stage::Read => {
                self.counters.unwritten_pages += u64::from(answer.unwritten);
                self.verify(id, answer.data)?;
                self.finish_task(id, below);
                return Ok(());
            }
            Stage::Write | Stage::Acknowledged => {
                self.finish_task(id, below);
                if let Entry::Occupied(mut entry) = self.held.entry(lpa) {
                    let held = entry.get_mut();
                    held.writes -= 1;
                    if held.writes == 0 && held.waiting.is_empty() {
                        entry.remove();
                        return Ok(());
                    }
                }
            }
            Stage::NeedsOldPage | Stage::FetchingOldPage => {
                self.verify(id, answer.data)?;
                self.tasks[id].stage = Stage::Write;
            }
            Stage::Trim | Stage::Trimming => {
                self.held.entry(lpa).and_modify(|held| _ = self.tasks.pop(&mut held.waiting));
                self.finish_task(id, below);
            }
        }
        self.advance_page(lpa, below)
    }

    /// Tells a write's request that the page is done, now that its data has reached the die.
    pub fn acknowledge<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        self.report_page(id, true, below);
        self.tasks[id].stage = Stage::Acknowledged;
    }

    #[inline]
    fn finish_task<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        if self.tasks[id].stage != Stage::Acknowledged {
            self.report_page(id, false, below);
        }
        self.tasks.release(id);
    }

    #[inline]
    fn report_page<F: ?Sized>(&mut self, id: u32, before_program: bool, below: &mut Backend<F>) {
        let request = self.tasks[id].request;
        if let Some(log) = &mut self.log
            && let Some(blame) = below.scheduler.blame()
        {
            let mut parts = blame.take(Ticket::Host { task: id });
            parts.cell_ns -= if before_program { blame.program_ns } else { 0 };
            log.page_finished(self.requests[request].log_row, parts);
        }
        self.finish_part(request, below);
    }

    #[inline]
    fn verify(&self, id: u32, found: Data) -> Result<(), Fault> {
        let Task { lpa, old_data, .. } = self.tasks[id];
        if self.ledger.is_some() { Ledger::verify(lpa, old_data, found) } else { Ok(()) }
    }
}
