//! The pages of requests, in order for each logical page.
//!
//! From a write's admission until its program ends the controller holds the page, so later reads and
//! partial writes of it need no flash read. Whatever cannot go yet holds up what follows it there.

use flashlane_base::store::List;
use flashlane_base::{Fault, Lpn};
use flashlane_flash::{
    Answer, Data, Executor, FlashPort, PageRead, PageWrite, Probes, Ticket, Wait,
};
use flashlane_ftl::Ftl;
use flashlane_workload::Op;

use crate::backend::Backend;
use crate::state::{Admitted, Host, PageInFlight, Stage, Task};
use crate::waiter::Waiter;

impl Host {
    #[inline(always)]
    pub(crate) fn admit_page<F: Ftl + ?Sized>(
        &mut self,
        request: u32,
        op: Op,
        lpn: Lpn,
        partial: bool,
        awaits_data: bool,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let stage = match op {
            Op::Read => Stage::Read,
            Op::Write if partial => Stage::NeedsOldPage,
            Op::Write => Stage::Write,
            Op::Trim => Stage::Trim,
            Op::Append | Op::Reset | Op::Finish => unreachable!("zone ops have no pages"),
        };
        let Admitted { run, hint, .. } = &self.requests[request];
        let (continues, hint) = (lpn != run.first, *hint);
        let sectors = match partial && op == Op::Read {
            false => 0,
            true if continues => run.last_sectors,
            true => run.first_sectors,
        };
        let id =
            self.tasks.insert(Task { request, lpn, page: 0, sectors, stage, data: Data::NONE });
        let ticket = Waiter::Task(id).ticket();
        let probes = below.flash.probes();
        let data = if probes.is_empty() { Data::NONE } else { self.show_admission(id, op, probes) };
        // The two common cases skip the queue: nothing else is happening on the page.
        match (stage, self.pages.find(lpn)) {
            (Stage::Read, None) if !awaits_data => {
                below.read(PageRead { lpn, ticket, sectors, continues, precedes_write: false })
            }
            (Stage::Write, None) if !awaits_data => {
                let state = PageInFlight { writes: 1, waiting: List::default(), data: Some(data) };
                self.tasks[id].page = self.pages.insert(lpn, state);
                below.write(PageWrite { lpn, data, ticket, hint });
            }
            (_, page) => {
                let page = page.unwrap_or_else(|| self.pages.insert(lpn, PageInFlight::default()));
                self.tasks[id].page = page;
                self.tasks.push(&mut self.pages[page].waiting, id);
                if !awaits_data {
                    self.advance_page(page, below)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the data that a checker has made up for a write.
    #[cold]
    fn show_admission(&mut self, id: u32, op: Op, probes: &mut Probes) -> Data {
        let Task { lpn, data, .. } = &mut self.tasks[id];
        probes.tell(|probe| probe.page_admitted(Waiter::Task(id).ticket(), op, *lpn, data));
        *data
    }

    /// Starts what waits on a logical page, as far as it can go.
    pub(crate) fn advance_page<F: Ftl + ?Sized>(
        &mut self,
        page: u32,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        loop {
            let held = &mut self.pages[page];
            let Some(id) = held.waiting.front() else {
                if held.writes == 0 {
                    self.pages.remove(page);
                }
                return Ok(());
            };
            let (task, ticket) = (&mut self.tasks[id], Waiter::Task(id).ticket());
            let (lpn, Admitted { awaits_data, ready_ns, hint, run, .. }) =
                (task.lpn, self.requests[task.request]);
            let read = PageRead {
                lpn,
                ticket,
                sectors: task.sectors,
                continues: lpn != run.first,
                precedes_write: task.stage == Stage::NeedsOldPage,
            };
            let goes_on = |flash: &mut Executor| flash.waited(ticket, ready_ns, Wait::Contention);
            match (task.stage, held.data) {
                _ if awaits_data => return Ok(()),
                (Stage::Read, None) => {
                    goes_on(&mut below.flash);
                    self.tasks.pop(&mut held.waiting);
                    below.read(read);
                }
                (Stage::Read, Some(data)) => {
                    goes_on(&mut below.flash);
                    self.tasks.pop(&mut held.waiting);
                    self.show_read(id, data, below)?;
                    self.finish_task(id, below);
                }
                (Stage::NeedsOldPage, None) => {
                    goes_on(&mut below.flash);
                    task.stage = Stage::FetchingOldPage;
                    below.read(read);
                    return Ok(());
                }
                (Stage::NeedsOldPage, Some(data)) => {
                    task.stage = Stage::Write;
                    self.show_read(id, data, below)?;
                }
                (Stage::Write | Stage::HasOldPage, _) => {
                    if std::mem::replace(&mut task.stage, Stage::Write) == Stage::Write {
                        goes_on(&mut below.flash);
                    }
                    let data = task.data;
                    (held.writes, held.data) = (held.writes + 1, Some(data));
                    self.tasks.pop(&mut held.waiting);
                    below.write(PageWrite { lpn, data, ticket, hint });
                }
                (Stage::Trim, _) if held.writes == 0 => {
                    goes_on(&mut below.flash);
                    (task.stage, held.data) = (Stage::Trimming, None);
                    below.trim(lpn, ticket);
                }
                _ => return Ok(()),
            }
        }
    }

    /// Takes the answer to a ticket.
    #[inline(always)]
    pub fn answered<F: Ftl + ?Sized>(
        &mut self,
        answer: Answer,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let id = match Waiter::of(answer.ticket) {
            Waiter::Task(id) => id,
            Waiter::Flush(lpn) => {
                below.flushed(lpn);
                return Ok(());
            }
        };
        let Task { page, stage, .. } = self.tasks[id];
        if stage == Stage::Read {
            self.counters.unwritten_pages += u64::from(answer.unwritten);
            self.show_read(id, answer.data, below)?;
        } else if stage == Stage::Write
            && self.pages[page].writes == 1
            && self.pages[page].waiting.is_empty()
        {
            self.pages.remove(page);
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
        let Task { page, stage, .. } = self.tasks[id];
        match stage {
            Stage::FetchingOldPage => {
                self.show_read(id, data, below)?;
                self.tasks[id].stage = Stage::HasOldPage;
                return self.advance_page(page, below);
            }
            Stage::Finishing => {
                self.finish_task(id, below);
                return Ok(());
            }
            Stage::Trimming => _ = self.tasks.pop(&mut self.pages[page].waiting),
            _ => self.pages[page].writes -= 1,
        }
        self.finish_task(id, below);
        self.advance_page(page, below)
    }

    /// Tells a write's request that the page is done, now that its data has reached the die.
    pub fn acknowledge<F: ?Sized>(&mut self, ticket: Ticket, below: &mut Backend<F>) {
        let Waiter::Task(id) = Waiter::of(ticket) else { return };
        self.show_done(id, true, below);
        self.finish_part(self.tasks[id].request, below);
        self.tasks[id].stage = Stage::Acknowledged;
    }

    #[inline(always)]
    fn finish_task<F: ?Sized>(&mut self, id: u32, below: &mut Backend<F>) {
        let Task { request, stage, .. } = self.tasks[id];
        self.tasks.release(id);
        if stage != Stage::Acknowledged {
            self.show_done(id, false, below);
            self.finish_part(request, below);
        }
    }

    #[inline(always)]
    fn show_done<F: ?Sized>(&self, id: u32, at_transfer: bool, below: &mut Backend<F>) {
        below.flash.probes().tell(move |probe| {
            let number = self.requests[self.tasks[id].request].number;
            probe.page_done(number, Waiter::Task(id).ticket(), at_transfer);
        });
    }

    #[inline(always)]
    fn show_read<F: ?Sized>(
        &self,
        id: u32,
        data: Data,
        below: &mut Backend<F>,
    ) -> Result<(), Fault> {
        let ticket = Waiter::Task(id).ticket();
        below.flash.probes().ask(move |probe| probe.page_read(ticket, self.tasks[id].lpn, data))
    }
}
