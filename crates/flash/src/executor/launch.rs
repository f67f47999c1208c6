//! Starting the commands that have been put together.

use flashlane_base::store::List;
use flashlane_base::{DieId, Fault, Ppa};
use flashlane_nand::{Command, CommandKind, Location, Operation, Span};

use super::records::{Die, Op};
use super::state::Executor;
use crate::events::Event;
use crate::probe::{Issued, Part};
use crate::work::Work;

impl Executor {
    /// Starts the command that has been put together for a die.
    #[inline(never)]
    pub(super) fn launch(&mut self, die: DieId) -> Result<(), Fault> {
        let Die { location, command, .. } = self.dies[die];
        match command.only().map(|id| (id, self.ops[id].work)) {
            Some((id, Work { operation: Operation::Program, at, .. })) => {
                self.launch_page(id, at, location, Operation::Program)
            }
            Some((id, Work { operation: Operation::Read, at, .. })) => {
                self.launch_page(id, at, location, Operation::Read)
            }
            _ => self.launch_pages(location, command),
        }
    }

    /// The same for a command of one page. With its operation known, it compiles to far less.
    #[inline(always)]
    pub(super) fn launch_page(
        &mut self,
        id: u32,
        at: Ppa,
        location: Location,
        operation: Operation,
    ) -> Result<(), Fault> {
        let span = self.issue(location.die, Command::new(operation, &[at], &[]), Some(id))?;
        self.await_end(location, operation, span);
        Ok(())
    }

    #[inline(never)]
    fn launch_pages(&mut self, location: Location, command: List) -> Result<(), Fault> {
        let operation = self.ops[command.front().expect("a command has work")].work.operation;
        if operation == Operation::OneShot {
            self.occupy(location);
            return self.begin_loading(location);
        }
        let span = self
            .issue_pages(location.die, |pages, sources| Command::new(operation, pages, sources))?;
        self.await_end(location, operation, span);
        Ok(())
    }

    /// Issues a command that names the page of each of its operations.
    #[inline(always)]
    pub(super) fn issue_pages(
        &mut self,
        record: DieId,
        command: impl for<'a> FnOnce(&'a [Ppa], &'a [Ppa]) -> Command<'a>,
    ) -> Result<Span, Fault> {
        let (mut pages, mut sources) =
            (std::mem::take(&mut self.pages), std::mem::take(&mut self.sources));
        let mut rest = self.dies[record].command;
        pages.clear();
        sources.clear();
        while let Some(id) = self.ops.pop(&mut rest) {
            pages.push(self.ops[id].work.at);
            sources.push(self.ops[id].work.from);
        }
        let span = self.issue(record, command(&pages, &sources), None);
        (self.pages, self.sources) = (pages, sources);
        span
    }

    /// Hands the command of a die, or of a read group, to the array, counts it, and shows it to the
    /// probes. No command starts in any other way. `only` names its operation, where the caller knows
    /// that it has just one.
    #[inline(always)]
    pub(super) fn issue(
        &mut self,
        die: DieId,
        command: Command<'_>,
        only: Option<u32>,
    ) -> Result<Span, Fault> {
        let span = self.array.execute(self.now_ns, command)?;
        if let CommandKind::Start(operation) = command.kind() {
            let types = self.geometry.pages_per_wordline;
            if let Some(id) = only {
                self.counters.count_start(&self.ops[id], operation, span, types);
            } else {
                let mut rest = self.dies[die].command;
                while let Some(id) = self.ops.pop(&mut rest) {
                    self.counters.count_start(&self.ops[id], operation, span, types);
                }
            }
        }
        if !self.probes.is_empty() {
            self.show(die, command.kind(), span)?;
        }
        Ok(span)
    }

    #[cold]
    fn show(&mut self, record: DieId, kind: CommandKind, span: Span) -> Result<(), Fault> {
        let Die { location, command: mut rest, .. } = self.dies[record];
        let (command, mut start_ns) =
            (Issued { issued_ns: self.now_ns, die: location.die, kind, span }, span.start_ns);
        self.parts.clear();
        while let Some(id) = self.ops.pop(&mut rest) {
            let Op { work, queued_ns, is_gc_step, .. } = self.ops[id];
            let end_ns = match kind {
                CommandKind::DataOut => start_ns + self.data_out_ns(&work),
                CommandKind::Start(operation) if operation != Operation::OneShot => {
                    start_ns + self.array.channel_ns(operation)
                }
                _ => span.channel_end_ns,
            };
            self.parts.push(Part { work, queued_ns, is_gc_step, channel_ns: start_ns..end_ns });
            start_ns = end_ns;
        }
        self.probes.ask(|probe| probe.command(command, &mut self.parts))?;
        rest = self.dies[record].command;
        for part in &self.parts {
            if let Some(id) = self.ops.pop(&mut rest) {
                self.ops[id].work.data = part.work.data;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn await_end(&mut self, location: Location, operation: Operation, span: Span) {
        let die = location.die;
        if operation == Operation::Read {
            self.await_sensing(die, location, span.end_ns);
        } else {
            if self.announces_transfers && operation == Operation::Program {
                self.announce_transfers(die, span);
            }
            self.await_cells(location, span);
        }
        self.occupy(location);
    }

    #[inline(always)]
    pub(super) fn await_cells(&mut self, location: Location, span: Span) {
        self.events.post(span.end_ns, Event::CellsDone { die: location.die });
        if self.reads_overlap {
            let die = &mut self.dies[location.die];
            (die.reads_in_row, die.runs_to_end) = (0, false);
            // A read that is already waiting may stop it.
            self.dirty |= u64::from(self.chips[location.chip].reading != 0) << location.channel;
        }
    }

    /// As [`Executor::update_chip`] would, with less work: starting a command frees nothing.
    #[inline(always)]
    pub(super) fn occupy(&mut self, location: Location) {
        let (chip, die) = (&mut self.chips[location.chip], 1 << location.die_in_chip);
        debug_assert!(chip.busy & die == 0, "a die runs one command at a time");
        chip.busy |= die;
        chip.free &= !(die | self.tied_dies);
        let channel = &mut self.channels[location.channel.into()];
        if chip.steppable | channel.step_chips != 0 {
            self.update_chip(location.die, |_| {});
        } else if chip.free == 0 {
            channel.free_chips &= !(1 << location.chip_in_channel);
        }
    }

    #[inline(never)]
    fn announce_transfers(&mut self, die: DieId, span: Span) {
        let (mut rest, mut in_ns) = (self.dies[die].command, span.start_ns);
        while let Some(op) = self.ops.pop(&mut rest) {
            in_ns += self.array.channel_ns(Operation::Program);
            if self.ops[op].work.ticket.is_some() {
                self.events.post(in_ns, Event::PageIn { op });
            }
        }
    }
}
