//! Starting the commands that have been put together, and ending them.

use flashlane_nand::{Command, Operation, Page, Site, Span};

use super::state::{Die, Op};
use super::{Placer, Scheduler};
use crate::error::Fault;
use crate::events::{Event, NEVER};
use crate::watch::{Blame, Logged};
use crate::work::{Cause, Data, Ticket, Work};

/// Who is to hear that an operation has ended.
pub struct Ended {
    pub token: Option<u32>,
    pub ticket: Option<Ticket>,
    pub data: Data,
    /// Of its command.
    pub was_last: bool,
}

#[inline(always)]
fn command<'a>(operation: Operation, pages: &'a [Page], sources: &'a [Page]) -> Command<'a> {
    match operation {
        Operation::Read => Command::Read(pages),
        Operation::Program => Command::Program(pages),
        Operation::Erase => Command::Erase(pages),
        Operation::Copyback => Command::Copyback { from: sources, to: pages },
    }
}

impl Scheduler {
    /// Starts the command that has been put together for a die.
    #[inline(never)]
    pub(super) fn launch(&mut self, die: u32) -> Result<(), Fault> {
        let Die { site, command, .. } = self.dies[die];
        match command.only().map(|id| (id, self.ops[id].work)) {
            Some((id, Work { operation: Operation::Program, at, .. })) => {
                self.launch_page(id, at, site, Operation::Program)
            }
            Some((id, Work { operation: Operation::Read, at, .. })) => {
                self.launch_page(id, at, site, Operation::Read)
            }
            _ => {
                let (operation, span) = self.execute_any(die)?;
                self.note_start(site, operation, span)
            }
        }
    }

    /// The same for a command of one page. With its operation known, it compiles to far less.
    #[inline(always)]
    pub(super) fn launch_page(
        &mut self,
        id: u32,
        at: Page,
        site: Site,
        operation: Operation,
    ) -> Result<(), Fault> {
        let span = self.array.execute(self.now_ns, command(operation, &[at], &[]))?;
        self.counters.count_start(&self.ops[id], operation, span);
        self.note_start(site, operation, span)
    }

    #[inline(always)]
    fn note_start(&mut self, site: Site, operation: Operation, span: Span) -> Result<(), Fault> {
        let die = site.die;
        if self.watch.is_some() {
            self.log(die, Some(operation), span)?;
        }
        if operation == Operation::Read {
            self.dies[die].sensed_ns = span.end_ns;
            self.await_sensing(site, span.end_ns);
        } else {
            if self.ack_at_transfer && operation == Operation::Program {
                self.announce_transfers(die, span);
            }
            self.events.post(span.end_ns, Event::CellsDone { die });
        }
        self.occupy(site);
        Ok(())
    }

    /// As [`Scheduler::update_chip`] would, with less work when that leaves the whole chip idle.
    #[inline(always)]
    fn vacate(&mut self, site: Site, was_step: bool) {
        let chip = &mut self.chips[site.chip];
        chip.busy &= !(1 << site.die_in_chip);
        if was_step || chip.busy | chip.stepping | chip.urgent | chip.yielding != 0 {
            return self.update_chip(site.die, |_| {});
        }
        chip.free = chip.all;
        self.channels[site.channel.into()].free_chips |= 1 << site.chip_in_channel;
    }

    /// As [`Scheduler::update_chip`] would, with less work: starting a command frees nothing.
    #[inline(always)]
    fn occupy(&mut self, site: Site) {
        let (chip, die) = (&mut self.chips[site.chip], 1 << site.die_in_chip);
        chip.busy |= die;
        chip.free &= !(die | self.tied_dies);
        let channel = &mut self.channels[site.channel.into()];
        if chip.steppable | channel.step_chips != 0 {
            self.update_chip(site.die, |_| {});
        } else if chip.free == 0 {
            channel.free_chips &= !(1 << site.chip_in_channel);
        }
    }

    #[inline(never)]
    fn execute_any(&mut self, die: u32) -> Result<(Operation, Span), Fault> {
        let (mut rest, mut operation) = (self.dies[die].command, Operation::Read);
        self.pages.clear();
        self.sources.clear();
        while let Some(id) = self.ops.pop(&mut rest) {
            let work = &self.ops[id].work;
            operation = work.operation;
            self.pages.push(work.at);
            self.sources.push(work.from);
        }
        let span =
            self.array.execute(self.now_ns, command(operation, &self.pages, &self.sources))?;
        rest = self.dies[die].command;
        while let Some(id) = self.ops.pop(&mut rest) {
            self.counters.count_start(&self.ops[id], operation, span);
        }
        Ok((operation, span))
    }

    #[inline(never)]
    fn announce_transfers(&mut self, die: u32, span: Span) {
        let each_ns = self.array.command_ns() + self.array.transfer_ns();
        let (mut rest, mut in_ns) = (self.dies[die].command, span.start_ns);
        while let Some(id) = self.ops.pop(&mut rest) {
            in_ns += each_ns;
            if let Some(Ticket::Host { task }) = self.ops[id].work.ticket {
                self.events.post(in_ns, Event::PageIn { task });
            }
        }
    }

    /// Ends the next operation of a die's command.
    #[inline(always)]
    pub fn finish_op<P: Placer + ?Sized>(&mut self, die: u32, placer: &mut P) -> Ended {
        let state = &mut self.dies[die];
        let id = self.ops.pop(&mut state.command).expect("an event ends a command that is running");
        let (site, was_last) = (state.site, state.command.is_empty());
        let Op { work: Work { token, ticket, data, .. }, is_step, .. } = self.ops[id];
        if is_step {
            self.finish_step(id, die, was_last, placer);
        } else {
            self.ops.release(id);
        }
        if was_last {
            self.vacate(site, is_step);
            let channel = site.channel.into();
            if self.is_in_demand(channel) || self.channels[channel].sensed_ns != NEVER {
                self.dirty |= 1 << channel;
            }
        }
        Ended { token, ticket, data, was_last }
    }

    pub fn blame(&mut self) -> Option<&mut Blame> {
        self.watch.as_mut()?.blame.as_mut()
    }

    /// Shows a die's command to whoever is watching; `operation` is `None` for data moving out.
    #[cold]
    pub(super) fn log(
        &mut self,
        die: u32,
        operation: Option<Operation>,
        span: Span,
    ) -> Result<(), Fault> {
        let Some(watch) = &mut self.watch else { return Ok(()) };
        let (mut rest, issued_ns) = (self.dies[die].command, self.now_ns);
        let Some(Work { cause, at: first, .. }) = rest.front().map(|id| self.ops[id].work) else {
            return Ok(());
        };
        let mut line = Logged { issued_ns, die, operation, cause, first, pages: 0, span };
        while let Some(id) = self.ops.pop(&mut rest) {
            let op = &mut self.ops[id];
            line.pages += 1;
            if let Some(contents) = watch.contents.as_mut().filter(|_| operation.is_some()) {
                contents.apply(&mut op.work);
            }
            let Some(blame) = &mut watch.blame else { continue };
            if op.work.cause.is_upkeep() {
                // A step holds its die from the moment that it is drawn, through every wait.
                blame.upkeep(die, if op.is_step { op.queued_ns } else { issued_ns }, span.end_ns);
            } else if operation.is_some() {
                blame.charge(&op.work, die, op.queued_ns, issued_ns);
            }
        }
        if let Some(timeline) = &mut watch.timeline {
            timeline.record(line);
        }
        watch.auditor.as_mut().map_or(Ok(()), |auditor| auditor.audit(line))
    }
}

impl super::SchedulerCounters {
    #[inline(always)]
    fn count_start(&mut self, op: &Op, operation: Operation, span: Span) {
        let is_host = op.work.cause == Cause::Host;
        let wait_ns = u128::from(if is_host { span.start_ns - op.queued_ns } else { 0 });
        match operation {
            Operation::Read => {
                self.reads += u64::from(is_host);
                self.read_wait_ns += wait_ns;
            }
            Operation::Program | Operation::Copyback => {
                self.programs[op.work.cause as usize] += 1;
                self.program_wait_ns += wait_ns;
            }
            Operation::Erase => {}
        }
    }
}
