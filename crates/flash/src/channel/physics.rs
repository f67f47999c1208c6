//! What a command takes besides its time: energy, power under the cap, and wear on its block.
//!
//! On a drive that models none of these, a command pays only for the test of `Context::has_physics`.

use std::ops::Range;

use flashlane_base::store::List;
use flashlane_base::{DieId, Ppa, reached};
use flashlane_nand::{Booking, Operation};

use super::read_queue::Read;
use super::state::{Channel, Context, Group, Phase};
use crate::transaction::{Cause, Transaction};

impl Context {
    /// A group's command is ready to sense in this time. Returns when it will have sensed.
    #[inline(always)]
    pub(super) fn begin_sensing(
        &mut self,
        group: &mut Group,
        die: DieId,
        cells: Range<u64>,
    ) -> u64 {
        if self.errors.is_some() {
            self.plan_retries(group);
        }
        self.sense_with_power(&group.command, die, cells, true)
    }

    /// The same for any attempt at some reads. Only the `first` brings data that the host is sent.
    #[inline(always)]
    pub(super) fn sense_with_power(
        &mut self,
        reads: &[Read],
        die: DieId,
        mut cells: Range<u64>,
        is_first: bool,
    ) -> u64 {
        if self.cap.is_some() {
            cells = self.throttle_reads(reads, cells, is_first);
        }
        let (work, [first, others @ ..]) = (&mut self.counters.work, reads) else {
            return cells.end;
        };
        // A die draws its power once, however many of its groups are sensing.
        let counted_ns = cells.start.max(self.sensed_ns[die.0]);
        self.sensed_ns[die.0] = counted_ns.max(cells.end);
        work.add_cells(first.cause, Operation::Read, cells.end.saturating_sub(counted_ns) as i64);
        work.add_sectors(first.cause, self.media.sectors_out(first.sectors));
        for read in others {
            work.add_sectors(read.cause, self.media.sectors_out(read.sectors));
        }
        cells.end
    }

    #[inline(never)]
    fn throttle_reads(&mut self, reads: &[Read], cells: Range<u64>, is_first: bool) -> Range<u64> {
        let Some(cap) = &mut self.cap else { return cells };
        let transfer_j = |read: &Read| {
            let moved = self.media.sectors_out(read.sectors);
            let wanted = if read.sectors == 0 { moved } else { read.sectors.into() };
            cap.transfer_j(Operation::Read, read.cause, moved, wanted * u32::from(is_first))
        };
        let length_ns = cells.end - cells.start;
        let power_nw = cap.power_nw(Operation::Read, length_ns, reads.iter().map(transfer_j).sum());
        let wanted = Booking { start_ns: cells.start, length_ns, power_nw };
        let start_ns = cap.book_read(wanted, reads[0].cause, self.now_ns);
        self.throttled_ns = start_ns - cells.start;
        start_ns..start_ns + length_ns
    }

    /// A die's program, erase or copyback is ready to run in this time. A program has so many `pages`
    /// on each plane. Returns when the cells start.
    #[inline(never)]
    pub(super) fn begin_writing(
        &mut self,
        die: DieId,
        command: List,
        pages: u32,
        cells: Range<u64>,
    ) -> u64 {
        let first = command.front().expect("a command has a transaction");
        let Transaction { operation, cause, from, .. } = self.queued[first].transaction;
        let length_ns = cells.end - cells.start;
        let sense_ns = if operation == Operation::Copyback { self.media.sense_ns(from) } else { 0 };
        self.counters.work.add_cells(cause, Operation::Read, sense_ns as i64);
        self.share_cells(command, (length_ns - sense_ns) as i64);
        let is_loaded = matches!(operation, Operation::Program | Operation::OneShot);
        let (sectors, mut transfer_j) =
            (u32::from(is_loaded) * pages * self.geometry.sectors_per_page(), 0.0);
        for Transaction { cause, at, .. } in
            self.queued.members(command).map(|id| self.queued[id].transaction)
        {
            self.counters.work.add_sectors(cause, sectors);
            if let Some(cap) = &self.cap {
                transfer_j += cap.transfer_j(operation, cause, sectors, sectors);
            }
            match &mut self.errors {
                Some(it) if operation == Operation::Erase => it.model.erased(at.pba(), cells.start),
                Some(it) => it.model.programmed(at, cells.start),
                None => {}
            }
        }
        let Some(cap) = &mut self.cap else { return cells.start };
        let power_nw = cap.power_nw(operation, length_ns, transfer_j);
        let wanted = Booking { start_ns: cells.start, length_ns, power_nw };
        let start_ns = cap.book_write(die, wanted, self.now_ns);
        self.throttled_ns = start_ns - cells.start;
        if start_ns > cells.start {
            reached("a write waits on its die for power");
        }
        start_ns
    }

    /// A die's command is suspended at `stop_ns`, and will have to do so much of its work again.
    #[inline]
    pub(super) fn stop_writing(&mut self, die: DieId, command: List, stop_ns: u64, undone_ns: u64) {
        if undone_ns > 0 {
            self.share_cells(command, undone_ns as i64);
        }
        if let Some(cap) = &mut self.cap {
            cap.suspend(die, stop_ns, undone_ns);
        }
    }

    /// Counts time in the cells, in equal shares for the causes of a command's transactions.
    fn share_cells(&mut self, command: List, mut length_ns: i64) {
        let planes = self.queued.members(command).count() as i64;
        for (id, planes_left) in self.queued.members(command).zip((1..=planes).rev()) {
            let (Transaction { operation, cause, .. }, share_ns) =
                (self.queued[id].transaction, length_ns / planes_left);
            self.counters.work.add_cells(cause, operation, share_ns);
            length_ns -= share_ns;
        }
    }

    /// Counts one page of a move that is made without its commands.
    pub(super) fn count_move(&mut self, operation: Operation, at: Ppa, cause: Cause) {
        self.counters.work.add_cells(
            cause,
            operation,
            self.media.cell_ns(operation, at, at) as i64,
        );
        self.counters.work.add_sectors(cause, self.geometry.sectors_per_page());
    }
}

impl Channel {
    /// Counts the first so many moves of a target, but for the last one's program.
    #[inline(never)]
    pub(super) fn count_moves(&self, number: u32, moves: u32, context: &mut Context) {
        let gc = &self.collections[number];
        for (index, &page) in (0..moves).zip(gc.pages.iter().rev()) {
            context.count_move(Operation::Read, gc.from.page(page.into()), gc.cause);
            if index + 1 < moves {
                let to = Ppa { page: gc.to.page + index, ..gc.to };
                context.count_move(Operation::Program, to, gc.cause);
            }
        }
    }

    /// Counts the time that the programs and erases under way have left, with this `sign`.
    pub fn count_unfinished(&self, sign: i64, context: &mut Context) {
        for die in self.dies.iter().filter(|die| !die.command.is_empty()) {
            let left_ns = match self.targets[die.target].phase {
                Phase::Stopping | Phase::Stopped => die.remaining_ns,
                _ => die.end_ns.saturating_sub(context.now_ns.max(die.since_ns)),
            };
            let first = die.command.front().expect("a command has a transaction");
            let Transaction { operation, cause, at, from, .. } = context.queued[first].transaction;
            // A copyback senses before it programs, and that time was counted as a read.
            let mut sense_ns = 0;
            if operation == Operation::Copyback {
                let program_ns = context.media.cell_ns(Operation::Program, at, at);
                sense_ns = left_ns.saturating_sub(program_ns).min(context.media.sense_ns(from));
            }
            context.counters.work.add_cells(cause, Operation::Read, sign * sense_ns as i64);
            context.share_cells(die.command, sign * (left_ns - sense_ns) as i64);
        }
    }
}
