//! The event loop: one drive, stepped from outside.

use flashlane_nand::{Array, BusyTime};
use flashlane_workload::Request;

use crate::allocation::Strategy;
use crate::backend::Backend;
use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::Fault;
use crate::events::{Event, NEVER};
use crate::ftl::Ftl;
use crate::host::Host;
use crate::metrics::Period;
use crate::scheduler::{Answer, Ended, Port, Scheduler};
use crate::watch::{Auditor, Blame, Contents, Ledger, Timeline, Watch};
use crate::work::Ticket;
use crate::{RunError, RunOptions};

/// Times past this, some 292 years, could overflow.
pub const MAX_TIME_NS: u64 = u64::MAX / 2;

/// Generic so that the commonest FTL is called without indirection.
pub(crate) struct Drive<F: ?Sized> {
    pub host: Host,
    pub below: Backend<F>,
    idle_after_ns: Option<u64>,
    period_start: (u64, BusyTime),
}

impl<F: Ftl + ?Sized> Drive<F> {
    pub fn new(
        device: &Device,
        options: &RunOptions,
        array: Array,
        ftl: Box<F>,
    ) -> Result<Self, RunError> {
        let Device { geometry, timing, commands, .. } = *device;
        let watch = Watch {
            contents: options.check.then(|| Contents::new(geometry)).transpose()?,
            auditor: options.check.then(|| Auditor::new(geometry, timing, commands.interleave)),
            blame: options.log_requests.then(|| Blame::new(device)),
            timeline: options.timeline_ns.clone().map(Timeline::new),
        };
        let is_watched = options.check || options.log_requests || options.timeline_ns.is_some();
        let strategy = match device.ftl.kind.places_at_dispatch {
            true => device.allocation.strategy.clone(),
            false => Strategy::all_static(),
        };
        let scheduler =
            Scheduler::new(device, &strategy, array, is_watched.then(|| Box::new(watch)))?;
        let ledger = options.check.then(|| Ledger::new(device.user_pages())).transpose()?;
        Ok(Drive {
            host: Host::new(device, ledger.map(Box::new), options.log_requests.then(Box::default)),
            idle_after_ns: ftl.idle_after_ns(),
            below: Backend { buffer: Buffer::new(device), ftl, scheduler },
            period_start: (0, BusyTime::default()),
        })
    }

    #[inline]
    pub fn now_ns(&self) -> u64 {
        self.below.scheduler.now_ns
    }

    /// Whether a request that arrives at this time can enter now.
    #[inline]
    pub fn can_admit(&self, arrival_ns: u64) -> bool {
        self.now_ns() >= arrival_ns && self.host.has_slot()
    }

    #[inline(always)]
    pub fn admit(&mut self, request: &Request) -> Result<(), Fault> {
        self.below.scheduler.host_is_idle = false;
        self.host.admit(request, &mut self.below)?;
        self.pass_answers_up()
    }

    /// Ends this instant, and goes on to the next at which anything happens, or at which a request
    /// that arrives at `arrival_ns` could enter. Returns false if there is none.
    #[inline(always)]
    pub fn step(&mut self, arrival_ns: u64) -> Result<bool, Fault> {
        let Backend { scheduler, ftl, .. } = &mut self.below;
        scheduler.dispatch(&mut **ftl)?;
        let horizon_ns = if self.host.has_slot() { arrival_ns } else { NEVER };
        let next_ns = scheduler.events.next_ns().min(horizon_ns);
        if let Some(after_ns) = self.idle_after_ns
            && self.host.outstanding() == 0
            && !scheduler.host_is_idle
            && arrival_ns != NEVER
            && self.host.last_completion_ns + after_ns < next_ns
        {
            scheduler.now_ns = scheduler.now_ns.max(self.host.last_completion_ns + after_ns);
            scheduler.host_is_idle = true;
            ftl.host_fell_idle(&mut Port(scheduler));
            return Ok(true);
        }
        if next_ns > MAX_TIME_NS {
            return Ok(false);
        }
        scheduler.now_ns = next_ns;
        let mut is_first = true;
        while let Some(event) = self.below.scheduler.events.pop_due(next_ns) {
            let alone = std::mem::take(&mut is_first);
            let Backend { scheduler, ftl, .. } = &mut self.below;
            match event {
                Event::Wake { channel } => scheduler.wake(channel),
                Event::CellsDone { die }
                    if alone && scheduler.move_at_once(die, horizon_ns, &mut **ftl)? =>
                {
                    break;
                }
                Event::PageOut { die } | Event::CellsDone { die } => {
                    while !self.finish_op(die)? && event == (Event::CellsDone { die }) {}
                }
                Event::PageIn { task } => self.host.acknowledge(task, &mut self.below),
                Event::LinkDone { request } => self.host.link_done(request, &mut self.below)?,
            }
        }
        self.pass_answers_up()?;
        Ok(true)
    }

    /// Returns whether it was the last of its command.
    #[inline(always)]
    fn finish_op(&mut self, die: u32) -> Result<bool, Fault> {
        let Backend { scheduler, ftl, .. } = &mut self.below;
        let Ended { token, ticket, data, was_last } = scheduler.finish_op(die, &mut **ftl);
        // The FTL first: what the answer sets off may ask it for the same page.
        if let Some(token) = token {
            ftl.work_ended(token, data, &mut Port(scheduler));
        }
        if let Some(ticket) = ticket {
            self.pass_up(Answer { ticket, data, unwritten: false })?;
        }
        Ok(was_last)
    }

    #[inline(always)]
    fn pass_answers_up(&mut self) -> Result<(), Fault> {
        if self.below.scheduler.answers.is_empty() { Ok(()) } else { self.pass_each_answer_up() }
    }

    #[inline(never)]
    fn pass_each_answer_up(&mut self) -> Result<(), Fault> {
        while let Some(answer) = self.below.scheduler.answers.pop_front() {
            self.pass_up(answer)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn pass_up(&mut self, answer: Answer) -> Result<(), Fault> {
        match answer.ticket {
            Ticket::Host { task } => return self.host.answered(task, answer, &mut self.below),
            Ticket::Flush { lpa } => self.below.flushed(lpa),
        }
        Ok(())
    }

    /// The present time, and how busy the flash has been until it.
    pub fn mark(&self) -> (u64, BusyTime) {
        (self.now_ns(), self.below.scheduler.array.busy_time(self.now_ns()))
    }

    /// Hands over all counters, for a period that ended at a [`Drive::mark`], and starts a new one.
    pub fn take_period(&mut self, (end_ns, busy): (u64, BusyTime)) -> Period {
        let next_start = self.mark();
        let (start_ns, busy_before) = std::mem::replace(&mut self.period_start, next_start);
        let Backend { scheduler, ftl, buffer } = &mut self.below;
        Period {
            duration_ns: end_ns - start_ns,
            busy: BusyTime {
                channels_ns: busy.channels_ns - busy_before.channels_ns,
                dies_ns: busy.dies_ns - busy_before.dies_ns,
            },
            host: std::mem::take(&mut self.host.counters),
            buffer: buffer.as_mut().map(|it| (std::mem::take(&mut it.counters), it.dirty_pages())),
            ftl: std::mem::take(ftl.counters()),
            map_size: ftl.map_size(),
            scheduler: std::mem::take(&mut scheduler.counters),
            flash: scheduler.array.take_counters(),
        }
    }
}
