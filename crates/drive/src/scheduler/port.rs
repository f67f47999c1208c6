//! All that an FTL can do to the rest of the drive. It cannot move the clock or count its own work.

use flashlane_nand::Page;

use super::Scheduler;
use crate::error::Fault;
use crate::work::{Data, Lpa, Ticket, Work};

/// A ticket's answer.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub ticket: Ticket,
    pub data: Data,
    /// A read found that its page was never written, or was trimmed.
    pub unwritten: bool,
}

pub struct Port<'a>(pub(crate) &'a mut Scheduler);

impl Port<'_> {
    pub fn now_ns(&self) -> u64 {
        self.0.now_ns
    }

    /// Whether the host has been silent since the FTL was told so.
    pub fn host_is_idle(&self) -> bool {
        self.0.host_is_idle
    }

    /// Queues work that is ready to run.
    ///
    /// A plane's programs, erases and copybacks start in the order of submission, but reads pass
    /// them and are passed by them. So submit a read only once its page's program has ended, and an
    /// erase only once its block's reads have. Work submitted at one instant shares multi-plane and
    /// interleaved commands wherever the rules allow.
    #[inline(always)]
    pub fn submit(&mut self, work: Work) {
        self.0.submit(work);
    }

    /// Answers a ticket without flash work: a read with its data, anything else with `Data::NONE`.
    #[inline]
    pub fn answer(&mut self, ticket: Ticket, data: Data) {
        self.0.answers.push_back(Answer { ticket, data, unwritten: false });
    }

    #[inline]
    pub fn answer_unwritten(&mut self, ticket: Ticket) {
        self.0.answers.push_back(Answer { ticket, data: Data::NONE, unwritten: true });
    }

    /// Notes, for the latency breakdown, that the FTL held a ticket back for a merge or collection.
    pub fn blame_upkeep(&mut self, ticket: Ticket, wait_ns: u64) {
        if let Some(blame) = self.0.blame() {
            blame.charge_upkeep(ticket, wait_ns);
        }
    }
}

/// The flash while the initial state is set up: its rules hold, but no time passes.
pub struct Untimed<'a> {
    scheduler: &'a mut Scheduler,
    pub programs: u64,
    pub erases: u64,
}

impl<'a> Untimed<'a> {
    pub(crate) fn new(scheduler: &'a mut Scheduler) -> Untimed<'a> {
        Untimed { scheduler, programs: 0, erases: 0 }
    }

    /// Whether a checker follows what each page holds.
    pub fn keeps_data(&self) -> bool {
        self.scheduler.watch.as_ref().is_some_and(|watch| watch.contents.is_some())
    }

    /// Programs a page with the initial data of `lpa`.
    #[inline(always)]
    pub fn program(&mut self, at: Page, lpa: Lpa) -> Result<(), Fault> {
        self.scheduler.array.program_untimed(at)?;
        self.programs += 1;
        if let Some(contents) = self.scheduler.watch.as_mut().and_then(|it| it.contents.as_mut()) {
            contents.put(at, Data::initial(lpa));
        }
        Ok(())
    }

    pub fn erase(&mut self, block: Page) -> Result<(), Fault> {
        self.scheduler.array.erase_untimed(block)?;
        self.erases += 1;
        if let Some(contents) = self.scheduler.watch.as_mut().and_then(|it| it.contents.as_mut()) {
            contents.erase(block);
        }
        Ok(())
    }
}
