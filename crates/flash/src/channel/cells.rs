//! Programs, erases and copybacks, from their start to their end, and their suspension for reads.
//! The dies of a target stop and resume together.
//!
//! A stopped operation makes no progress, and its block is not read. Each stop undoes up to
//! `timing.redo` of its work, but never its minimum run.

use flashlane_base::store::{List, ones};
use flashlane_base::{Pba, Ppa, reached};
use flashlane_nand::Operation;

use super::state::{CellEvent, Channel, Context, Die, Phase, Queued, Target};
use crate::allocation::DynamicAllocation;
use crate::probe::{CommandKind, Span};
use crate::transaction::{Cause, Ended, Transaction};

impl Context {
    /// Whether a page is in a block that a command works on.
    #[inline(always)]
    pub(super) fn is_under(&self, command: List, at: Ppa) -> bool {
        self.queued.members(command).any(|id| self.queued[id].transaction.at.pba() == at.pba())
    }

    /// The pages that a one-shot program has on each plane.
    #[inline(always)]
    fn one_shot_pages(&self, command: List) -> u32 {
        let first = command.front().expect("a command has a transaction");
        self.geometry.wordline_pages(self.geometry.cell_mode(self.queued[first].transaction.at))
    }

    #[inline(never)]
    pub fn count_erase(&mut self, block: Pba) {
        self.counters.plane_erases[block.plane] += 1;
        self.counters.block_erases[self.geometry.block_index(block)] += 1;
        self.array.wear_down(block);
    }

    /// Counts a transaction that starts at this time, and programs so many pages if it is a program.
    #[inline(always)]
    fn count_start(&mut self, id: u32, pages: u32, start_ns: u64) {
        let Queued {
            transaction: Transaction { operation, cause, at, from, .. }, queued_ns, ..
        } = self.queued[id];
        if operation == Operation::Erase {
            self.counters.media.reclaimed_blocks += u64::from(cause == Cause::Reclaim);
            return self.count_erase(at.pba());
        }
        let counters = &mut self.counters;
        if operation == Operation::Copyback {
            counters.plane_reads[from.plane] += 1;
            counters.copybacks += 1;
        }
        counters.plane_programs[at.plane] += u64::from(pages);
        counters.programs[cause as usize] += u64::from(pages);
        if cause == Cause::Host {
            counters.program_wait_ns += u128::from(start_ns - queued_ns) * u128::from(pages);
        }
    }
}

impl Die {
    #[inline(always)]
    fn run_cells(&mut self, target: &mut Target, since_ns: u64, end_ns: u64) {
        (self.since_ns, self.end_ns, self.reads_in_row) = (since_ns, end_ns, 0);
        target.spent &= !self.bit;
    }
}

impl Channel {
    /// Starts the command that has been put together for a die.
    #[inline(always)]
    pub(super) fn launch(&mut self, number: u32, context: &mut Context) {
        let (now_ns, die) = (context.now_ns, &mut self.dies[number]);
        let first = die.command.front().expect("a command has a transaction");
        let operation = context.queued[first].transaction.operation;
        let planes = if die.command.only().is_some() { 1 } else { die.planes.count_ones() };
        let (target_number, target) = (die.target, &mut self.targets[die.target]);
        target.writing |= die.bit;
        (target.takes_foreground, target.takes_background, target.owes_write) = (0, 0, false);
        target.phase = Phase::Loading;
        let (start_ns, is_one_shot) = (now_ns.max(self.free_ns), operation == Operation::OneShot);
        die.occupy(
            &mut self.chips,
            start_ns,
            operation,
            if is_one_shot { 0 } else { planes },
            &mut context.counters,
        );
        self.note_free(target_number);
        if is_one_shot {
            return self.start_loading(number, planes, context);
        }
        let page_ns = context.media.channel_ns(operation);
        self.take_bus(start_ns, u64::from(planes) * page_ns);
        if context.announces_transfers && operation == Operation::Program {
            self.announce_transfers(number, start_ns, context);
        }
        self.start_cells(number, now_ns, start_ns, 1, context);
    }

    #[inline(never)]
    fn announce_transfers(&mut self, number: u32, start_ns: u64, context: &Context) {
        let page_ns = context.media.channel_ns(Operation::Program);
        for (place, id) in (1..).zip(context.queued.members(self.dies[number].command)) {
            if context.queued[id].transaction.tag.is_some() {
                self.cell_events.set(start_ns + place * page_ns, CellEvent::Transferred { id });
            }
        }
    }

    #[inline(never)]
    fn start_loading(&mut self, number: u32, planes: u32, context: &mut Context) {
        let pages = planes * context.one_shot_pages(self.dies[number].command);
        self.loading.extend((pages > 1).then_some((number, pages - 1)));
        self.move_data_in(number, context.now_ns, 1, pages == 1, context);
    }

    /// The last page of a one-shot program has begun to cross the channel.
    #[inline(never)]
    pub(super) fn end_loading(
        &mut self,
        number: u32,
        issued_ns: u64,
        start_ns: u64,
        context: &mut Context,
    ) {
        let die = &self.dies[number];
        let pages = context.one_shot_pages(die.command);
        let (planes, interleaved) = (die.planes.count_ones(), self.chips[die.way].busy_dies > 1);
        context.counters.count_mix(
            Operation::OneShot,
            planes,
            (planes * pages).into(),
            interleaved,
        );
        let is_slc = pages < context.geometry.pages_per_wordline;
        context.counters.slc_programs += u64::from(is_slc) * u64::from(planes);
        self.start_cells(number, issued_ns, start_ns, pages, context);
    }

    /// A die's cells start when the transfer that began at `start_ns` has ended. A program has so
    /// many `pages` on each plane.
    #[inline(always)]
    fn start_cells(
        &mut self,
        number: u32,
        issued_ns: u64,
        start_ns: u64,
        pages: u32,
        context: &mut Context,
    ) {
        let die = &mut self.dies[number];
        let (mut rest, target_number, target) =
            (die.command, die.target, &mut self.targets[die.target]);
        let first = rest.front().expect("a command has a transaction");
        let Transaction { operation, at, from, .. } = context.queued[first].transaction;
        let (mut since_ns, cell_ns) = (self.free_ns, context.media.cell_ns(operation, at, from));
        if context.has_physics {
            let cells = since_ns..since_ns + cell_ns;
            since_ns = context.begin_writing(self.first_die + number, rest, pages, cells);
        }
        let end_ns = since_ns + cell_ns;
        die.suspends_left = if operation == Operation::Copyback {
            0
        } else {
            context.most_suspends[usize::from(operation == Operation::Erase)]
        };
        die.run_cells(target, since_ns, end_ns);
        let is_loaded = operation != Operation::OneShot || !self.is_tied || self.loading.is_empty();
        if is_loaded {
            target.phase = Phase::Running;
        }
        // The rest of a batch must start before any of it is suspended.
        let may_stop = die.suspends_left > 0 && is_loaded && target.claimed == 0;
        self.cell_events.set(end_ns, CellEvent::Done { die: number });
        while let Some(id) = context.queued.pop(&mut rest) {
            context.count_start(id, pages, start_ns);
        }
        let span = Span { start_ns, channel_end_ns: self.free_ns, end_ns };
        self.show_write(number, CommandKind::Start(operation), issued_ns, span, context);
        if may_stop {
            self.try_to_suspend(target_number, context);
        }
    }

    #[inline(always)]
    pub(super) fn end_cells(
        &mut self,
        number: u32,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let die = &mut self.dies[number];
        let (mut command, target_number) = (std::mem::take(&mut die.command), die.target);
        let bit = die.bit;
        die.planes = 0;
        let mut gc_step = None;
        while let Some(id) = context.queued.pop(&mut command) {
            let Queued {
                transaction: Transaction { operation, tag, ftl_tag, .. }, is_gc_step, ..
            } = context.queued[id];
            if context.cap.is_some() && !is_gc_step {
                context.leave_gate(id);
            }
            context.queued.release(id);
            if operation == Operation::Erase {
                context.counters.note_erase();
            }
            if is_gc_step {
                gc_step = Some(operation);
            } else if tag.is_some() || ftl_tag.is_some() {
                context.ended.push_back(Ended { tag, ftl_tag, pages: 1, ..Ended::default() });
            }
        }
        self.vacate(number, context.now_ns);
        let target = &mut self.targets[target_number];
        target.writing &= !bit;
        if target.writing != 0 {
            // The die that has ended may have been the one that could not be suspended.
            if target.phase == Phase::Running {
                self.try_to_suspend(target_number, context);
            }
            return;
        }
        target.phase = Phase::Idle;
        if let Some(operation) = gc_step {
            self.end_gc_step(target_number, operation, context, ftl);
        }
        self.refresh(target_number);
    }

    /// Whether a target has a read queued that could run during a suspension.
    #[inline(always)]
    fn has_runnable_read(&self, number: u32, context: &Context) -> bool {
        let target = &self.targets[number];
        let mut groups =
            ones(target.foreground_waits).map(|group| &self.groups[target.first_group + group]);
        groups.any(|group| self.first_runnable(&group.foreground, group.die, context).is_some())
    }

    /// Returns whether it did. A waiting read does not go away, so the stop is settled now, even
    /// if the minimum run is not over.
    #[inline(always)]
    pub(super) fn try_to_suspend(&mut self, number: u32, context: &mut Context) -> bool {
        context.most_suspends[1] > 0
            && self.targets[number].foreground_waits != 0
            && self.suspend(number, context)
    }

    #[inline(never)]
    fn suspend(&mut self, number: u32, context: &mut Context) -> bool {
        let (timing, writing) = (&context.media.timing, self.targets[number].writing);
        let (mut stop_ns, mut first_end_ns) = (context.now_ns, u64::MAX);
        for die in self.dies_of(number, writing).map(|die| &self.dies[die]) {
            if die.suspends_left == 0 {
                return false;
            }
            stop_ns = stop_ns.max(die.since_ns + timing.min_run_ns);
            first_end_ns = first_end_ns.min(die.end_ns);
        }
        if stop_ns >= first_end_ns || !self.has_runnable_read(number, context) {
            return false;
        }
        let span = Span {
            start_ns: stop_ns,
            channel_end_ns: stop_ns,
            end_ns: stop_ns + timing.suspend_ns,
        };
        if context.chooser.is_some() && !self.chooses_to_suspend(number, span.end_ns, context) {
            return false;
        }
        for stopped in self.dies_of(number, writing) {
            let die = &mut self.dies[stopped];
            let undone_ns = context.media.timing.undone_ns(stop_ns - die.since_ns);
            die.remaining_ns = die.end_ns - stop_ns + undone_ns;
            if context.has_physics {
                context.stop_writing(self.first_die + stopped, die.command, stop_ns, undone_ns);
            }
            die.suspends_left -= u32::from(context.commands.max_suspends.is_some());
            match die.command.front().map(|id| context.queued[id].transaction.operation) {
                Some(Operation::Erase) => context.counters.suspended_erases += 1,
                _ => context.counters.suspended_programs += 1,
            }
            self.cell_events
                .cancel(|event| matches!(*event, CellEvent::Done { die } if die == stopped));
            self.show_write(stopped, CommandKind::Suspend, stop_ns, span, context);
        }
        self.targets[number].phase = Phase::Stopping;
        self.cell_events.set(span.end_ns, CellEvent::Stopped { target: number });
        true
    }

    /// A suspended target is ready for reads.
    pub(super) fn stop(&mut self, number: u32) {
        let target = &mut self.targets[number];
        let spent = std::mem::take(&mut target.spent);
        target.phase = Phase::Stopped;
        self.dies_of(number, spent).for_each(|die| self.dies[die].reads_in_row = 0);
        self.refresh(number);
    }

    /// Resumes the targets that have no read left to run, or have read a whole burst.
    #[inline(never)]
    pub(super) fn resume_all(&mut self, context: &mut Context) {
        while let Some(number) = self.resuming.pop() {
            let reads_wait = self.has_runnable_read(number, context);
            if reads_wait && self.targets[number].spent == 0 {
                continue;
            }
            let now_ns = context.now_ns;
            for die in self.dies_of(number, self.targets[number].writing) {
                let cap = context.cap.as_mut();
                let since_ns = cap.map_or(now_ns, |cap| cap.resume(self.first_die + die, now_ns));
                let end_ns = since_ns + self.dies[die].remaining_ns;
                context.throttled_ns = since_ns - now_ns;
                let span = Span { start_ns: now_ns, channel_end_ns: now_ns, end_ns };
                self.show_write(die, CommandKind::Resume, now_ns, span, context);
                self.dies[die].run_cells(&mut self.targets[number], since_ns, end_ns);
                self.cell_events.set(end_ns, CellEvent::Done { die });
                if reads_wait && context.media.timing.min_run_ns == 0 {
                    // Otherwise the reads that still wait would stop it again before it had run at all.
                    reached("an operation resumes after a burst, and runs to its end");
                    self.dies[die].suspends_left = 0;
                }
            }
            let target = &mut self.targets[number];
            (target.phase, target.takes_foreground) = (Phase::Running, 0);
            if reads_wait {
                self.suspend(number, context);
            }
        }
    }
}
