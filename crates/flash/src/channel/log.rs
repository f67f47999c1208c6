//! Telling the probes of each command.

use flashlane_base::store::List;
use flashlane_nand::Operation;

use super::read_queue::{Read, Role};
use super::state::{Channel, Context, Queued};
use crate::probe::{CommandKind, Issued, Part, Span};

impl Channel {
    /// Tells the probes of a command for a die's program or erase.
    #[inline(always)]
    pub(super) fn show_write(
        &self,
        die: u32,
        kind: CommandKind,
        issued_ns: u64,
        span: Span,
        context: &mut Context,
    ) {
        if !context.probes.is_empty() {
            context.show_queued(
                Issued { issued_ns, die: self.first_die + die, kind, span },
                self.dies[die].command,
            );
        }
    }

    #[inline(always)]
    pub(super) fn show_read(
        &self,
        group: u32,
        kind: CommandKind,
        issued_ns: u64,
        span: Span,
        context: &mut Context,
    ) {
        if !context.probes.is_empty() {
            let group = &self.groups[group];
            context.show_reads(
                Issued { issued_ns, die: self.first_die + group.die, kind, span },
                &group.command,
            );
        }
    }
}

impl Context {
    #[cold]
    #[inline(never)]
    fn show_queued(&mut self, command: Issued, ids: List) {
        self.show(command, self.queued.members(ids).map(|id| self.queued[id]).collect());
    }

    #[cold]
    #[inline(never)]
    pub(super) fn show_reads(&mut self, command: Issued, reads: &[Read]) {
        let part = |read: &Read| Queued {
            transaction: read.transaction(),
            order: 0,
            queued_ns: read.queued_ns,
            is_gc_step: read.role == Role::GcStep,
        };
        self.show(command, reads.iter().map(part).collect());
    }

    #[cold]
    #[inline(never)]
    pub(super) fn show(&mut self, command: Issued, transactions: Vec<Queued>) {
        let (mut start_ns, throttled_ns) =
            (command.span.start_ns, std::mem::take(&mut self.throttled_ns));
        let part = |Queued { transaction, queued_ns, is_gc_step, .. }| {
            let end_ns = match command.kind {
                CommandKind::DataOut => start_ns + self.media.data_out_ns(transaction.sectors),
                CommandKind::Retry => start_ns + self.media.channel_ns(Operation::Read),
                CommandKind::Start(operation) if operation != Operation::OneShot => {
                    start_ns + self.media.channel_ns(operation)
                }
                _ => command.span.channel_end_ns,
            };
            let channel_ns = std::mem::replace(&mut start_ns, end_ns)..end_ns;
            Part { transaction, queued_ns, is_gc_step, channel_ns, throttled_ns }
        };
        let parts: Vec<_> = transactions.into_iter().map(part).collect();
        self.probes.ask(|probe| probe.command(command, &parts));
    }
}
