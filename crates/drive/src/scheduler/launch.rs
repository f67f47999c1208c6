//! Starting the commands that have been put together, and ending them.

use flashlane_nand::{Command, Interleave, Operation, Site, Span};

use super::state::Sensing;
use super::{Placer, Scheduler};
use crate::error::Fault;
use crate::events::Event;
use crate::store::ones;
use crate::watch::{Blame, Logged};
use crate::work::{Cause, Ticket, Work};

impl Scheduler {
    /// Starts the commands of some dies of one chip, in rising order. `chip.die` is its first die.
    #[inline]
    pub(super) fn launch(&mut self, chip: Site, dies: u64) -> Result<(), Fault> {
        for die in ones(dies) {
            let Some(done_ns) = self.launch_die(chip.die + die)? else { continue };
            let sensing = &mut self.channels[chip.channel as usize].sensing;
            let batched =
                self.commands.interleave == Interleave::Batch && die != dies.trailing_zeros();
            match sensing.back_mut().filter(|_| batched) {
                Some(batch) => (batch.done_ns, batch.dies) = (done_ns, batch.dies | 1 << die),
                None => sensing.push_back(Sensing { done_ns, chip, dies: 1 << die }),
            }
        }
        self.chips[chip.chip as usize].busy |= dies;
        self.refresh(chip);
        Ok(())
    }

    /// For a read, returns when sensing ends.
    fn launch_die(&mut self, die: u32) -> Result<Option<u64>, Fault> {
        let command = self.dies[die as usize].command;
        let (mut rest, mut operation) = (command, Operation::Read);
        let (mut host_pages, mut queued_sum_ns) = (0, 0);
        self.pages.clear();
        self.sources.clear();
        while let Some(id) = self.ops.pop(&mut rest) {
            let op = &self.ops[id];
            operation = op.work.operation;
            self.pages.push(op.work.at);
            if operation == Operation::Copyback {
                self.sources.push(op.work.from);
            }
            if matches!(operation, Operation::Program | Operation::Copyback) {
                self.counters.programs[op.work.cause as usize] += 1;
            }
            if op.work.cause == Cause::Host {
                host_pages += 1;
                queued_sum_ns += u128::from(op.queued_ns);
            }
        }
        let (now_ns, pages) = (self.now_ns, &self.pages[..]);
        let span = match operation {
            Operation::Read => self.array.execute(now_ns, Command::Read(pages)),
            Operation::Program => self.array.execute(now_ns, Command::Program(pages)),
            Operation::Erase => self.array.execute(now_ns, Command::Erase(pages)),
            Operation::Copyback => {
                self.array.execute(now_ns, Command::Copyback { from: &self.sources, to: pages })
            }
        }?;
        if self.watch.is_some() {
            self.log(die, Some(operation), span)?;
        }
        let wait_ns = u128::from(host_pages) * u128::from(span.start_ns) - queued_sum_ns;
        if operation == Operation::Read {
            self.counters.reads += host_pages;
            self.counters.read_wait_ns += wait_ns;
            self.dies[die as usize].sensed_ns = span.end_ns;
            return Ok(Some(span.end_ns));
        }
        self.counters.program_wait_ns += wait_ns;
        if self.ack_at_transfer && operation == Operation::Program {
            self.announce_transfers(die, span);
        }
        self.events.post(span.end_ns, Event::CellsDone { die });
        Ok(None)
    }

    fn announce_transfers(&mut self, die: u32, span: Span) {
        let each_ns = (span.channel_end_ns - span.start_ns) / self.pages.len() as u64;
        let (mut rest, mut in_ns) = (self.dies[die as usize].command, span.start_ns);
        while let Some(id) = self.ops.pop(&mut rest) {
            in_ns += each_ns;
            if let Some(Ticket::Host { task }) = self.ops[id].work.ticket {
                self.events.post(in_ns, Event::PageIn { task });
            }
        }
    }

    /// Ends the next operation of a die's command. Returns it, unless it is the placer's own, and
    /// whether it was the last.
    #[inline]
    pub fn finish_op<P: Placer + ?Sized>(
        &mut self,
        die: u32,
        placer: &mut P,
    ) -> (Option<Work>, bool) {
        let command = &mut self.dies[die as usize].command;
        let Some(id) = self.ops.pop(command) else { return (None, true) };
        let (last, is_step) = (command.is_empty(), self.ops[id].is_step);
        let site = self.array.layout().of_die(die);
        if is_step {
            self.finish_step(id, site, last, placer);
        } else {
            self.ops.release(id);
        }
        if last {
            self.chips[site.chip as usize].busy &= !(1 << site.die_in_chip);
            self.refresh(site);
            self.dirty |= 1 << site.channel;
        }
        ((!is_step).then(|| self.ops[id].work), last)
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
        let (mut rest, issued_ns) = (self.dies[die as usize].command, self.now_ns);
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
