//! A command's way through the drive: its start, its arrival at the cache, and the ends of its parts.

use std::ops::Range;

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Ended, Outcome};
use flashlane_workload::{Op, Request};

use super::Drive;
use crate::command::{Command, Waiter};
use crate::lookahead::Lookahead;

/// Among the commands that are arriving, stands for an alarm of the FTL.
const ALARM: u32 = u32::MAX;

impl Drive {
    /// Starts a command that has its slot and its zones.
    #[inline(always)]
    pub(super) fn start(&mut self, id: u32) {
        let Drive { interface, cache, below, .. } = self;
        let exit_ns = interface.start(id, &mut below.commands, &mut below.flash);
        let Command { op, run, .. } = below.commands.records[id];
        if op != Op::Read {
            let command = &mut below.commands.records[id];
            command.needs_sync = (op == Op::Flush) | command.is_fua & cache.syncs.is_volatile;
            cache.order_reads_from(exit_ns, &interface.arriving[0], below);
            if interface.turns.is_some() {
                self.start_in_zones(id, exit_ns);
            } else if op == Op::Trim {
                self.start_trim(id);
            }
        }
        let Drive { interface, cache, below, lookahead, .. } = self;
        cache.admit(id, below);
        let command = &mut below.commands.records[id];
        let ready_ns = command.ready_ns;
        command.key = lookahead.take_key(run.first);
        if ready_ns > below.flash.now_ns() {
            command.key = command.key.or_else(|| Lookahead::prefetch_one(run.first, &*below.ftl));
            return interface.arriving[usize::from(op != Op::Read)].set(ready_ns, id);
        }
        self.arrive(id);
        self.take_news();
    }

    /// A long trim has no pages of its own, and acts as it starts.
    #[inline(never)]
    fn start_trim(&mut self, id: u32) {
        let Command { op, offset_bytes, size_bytes, .. } = self.below.commands.records[id];
        let request = Request { offset_bytes, size_bytes, op, ..Request::default() };
        if let Some(ranges) = self.interface.addresses.long_trim(&request) {
            self.trim_at_once(id, ranges);
        }
    }

    /// A long trim unmaps its pages at once, all but those that the cache knows of.
    fn trim_at_once(&mut self, id: u32, ranges: [Range<Lpn>; 2]) {
        reached("a long trim");
        // The result must not depend on how far ahead the flash happens to be.
        let time_ns = self.interface.now_ns + self.slack_ns;
        while self.below.flash.now_ns() < time_ns && !self.below.flash.is_worn_out() {
            self.step_out_of_line(time_ns);
        }
        self.cache.admit_long_trim(id, ranges, &self.interface.arriving[0], &mut self.below);
        self.take_news();
    }

    /// A command has left the controller and the link.
    #[inline(always)]
    pub(super) fn arrive(&mut self, id: u32) {
        if id == ALARM {
            return self.below.ftl.wake(&mut self.below.flash);
        } else if matches!(self.below.commands.records[id].op, Op::Reset | Op::Finish) {
            return self.arrive_in_zones(id);
        }
        let Command { op, size_bytes, .. } = self.below.commands.records[id];
        self.below.flash.note_host_command(op, size_bytes);
        self.cache.arrive(id, &mut self.below);
        self.below.commands.end_parts(id, 1, &mut self.below.flash);
    }

    /// Passes on all that the flash and the FTL have to report.
    #[inline(always)]
    pub(crate) fn take_news(&mut self) {
        while let Some(ended) = self.below.flash.pop_ended() {
            self.take(ended);
        }
    }

    #[inline(always)]
    fn take(&mut self, ended: Ended) {
        let Drive { interface, cache, below, .. } = self;
        if let Outcome::Freed | Outcome::Alarm = ended.outcome {
            return match ended.outcome {
                Outcome::Freed => cache.free_slots(ended, below),
                _ => interface.arriving[1].set(ended.data.0, ALARM),
            };
        }
        // The FTL first: what a completion sets off may ask it for the same page.
        if let Some(ftl_tag) = ended.ftl_tag {
            below.ftl.transaction_ended(ftl_tag, ended.data, &mut below.flash);
        }
        let Some(tag) = ended.tag else { return };
        match Waiter::of(tag) {
            Waiter::Flush { line, page, epoch } => {
                cache.flush_ended(line, page, epoch, ended, below)
            }
            Waiter::Sync { command } => cache.advance_sync(command, below),
            Waiter::Page { command, index } => match below.commands.records[command].op {
                Op::Read => {
                    interface.counters.unwritten_pages +=
                        u64::from(ended.pages) * u64::from(ended.outcome == Outcome::Unwritten);
                    cache.read_ended(command, index, ended, below);
                }
                Op::Reset => self.end_zone_part(command),
                Op::Finish => below.commands.end_pages(tag, 1, false, &mut below.flash),
                _ => cache.change_ended(command, index, ended, below),
            },
        }
    }
}
