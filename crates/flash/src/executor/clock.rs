//! The passing of time: what falls due, and the ends of operations.

use flashlane_base::{DieId, Fault, NEVER};
use flashlane_nand::Location;

use super::records::{Die, Op};
use super::state::Executor;
use crate::events::{Event, Lane};
use crate::late_binding::LateBinding;
use crate::work::{Data, Ticket, Work};

/// What the executor's caller has to act on.
pub enum Due {
    /// Operations have ended: take each with [`Executor::finish_next`].
    Work(Finishing),
    /// A ticket's data has reached its die, if [`ExecutorSetup::announces_transfers`].
    Transferred(Ticket),
    Timer(u32),
}

/// The operations of one die that end at this instant.
pub struct Finishing {
    die: DieId,
    /// Programs and erases end together. The pages of a read cross the channel one by one.
    is_whole_command: bool,
    is_done: bool,
}

/// Who is to hear that an operation has ended.
pub struct Ended {
    pub token: Option<u32>,
    pub ticket: Option<Ticket>,
    pub data: Data,
}

impl Executor {
    /// [`NEVER`] if nothing is pending.
    #[inline(always)]
    pub fn next_event_ns(&self) -> u64 {
        self.events.next_ns()
    }

    /// Has [`Due::Timer`] bring back `id`, of up to 28 bits, at a time that is not past.
    #[inline]
    pub fn set_timer(&mut self, time_ns: u64, id: u32, lane: Option<Lane>) {
        debug_assert!(time_ns >= self.now_ns);
        self.events.post(time_ns, Event::Timer { id, lane });
    }

    /// Opens the next instant. The last one has ended with [`Executor::dispatch`].
    #[inline(always)]
    pub fn advance_to(&mut self, time_ns: u64) {
        debug_assert!((self.now_ns..=self.events.next_ns()).contains(&time_ns));
        debug_assert!(self.dirty | self.fresh_channels == 0);
        self.now_ns = time_ns;
    }

    /// The next thing that is due now, in order of posting.
    ///
    /// The first call of an instant may say until when no work will come from outside. GC may then
    /// run on, and move the clock, up to just before that time. Later calls give 0.
    #[inline(always)]
    pub fn next_due<B: LateBinding>(
        &mut self,
        mut quiet_until_ns: u64,
        binding: &mut B,
    ) -> Result<Option<Due>, Fault> {
        while let Some(event) = self.events.pop_due(self.now_ns) {
            let finishing =
                |die, is_whole_command| Finishing { die, is_whole_command, is_done: false };
            return Ok(Some(match event {
                Event::Wake { channel } => {
                    self.dirty |= 1 << channel;
                    quiet_until_ns = 0;
                    continue;
                }
                Event::CellsDone { die } if self.move_at_once(die, quiet_until_ns, binding)? => {
                    break;
                }
                Event::CellsDone { die } => Due::Work(finishing(die, true)),
                Event::PageOut { die } => Due::Work(finishing(die, false)),
                Event::PageIn { op } => {
                    Due::Transferred(self.ops[op].work.ticket.expect("only tickets are announced"))
                }
                Event::Timer { id, .. } => Due::Timer(id),
            }));
        }
        Ok(None)
    }

    #[inline(always)]
    pub fn finish_next<B: LateBinding>(
        &mut self,
        finishing: &mut Finishing,
        binding: &mut B,
    ) -> Option<Ended> {
        if finishing.is_done {
            return None;
        }
        let state = &mut self.dies[finishing.die];
        let id = self.ops.pop(&mut state.command).expect("an event ends a command that is running");
        let (location, was_last) = (state.location, state.command.is_empty());
        finishing.is_done = was_last || !finishing.is_whole_command;
        let Op { work: Work { token, ticket, data, .. }, is_gc_step, .. } = self.ops[id];
        if is_gc_step {
            self.finish_step(id, finishing.die, was_last, binding);
        } else {
            self.ops.release(id);
        }
        if was_last {
            let channel = u32::from(location.channel);
            if self.reads_overlap {
                self.vacate_any(finishing.die, is_gc_step);
                self.dirty |= 1 << channel;
                return Some(Ended { token, ticket, data });
            }
            self.vacate(location, is_gc_step);
            if self.is_in_demand(channel) || self.channels[channel].sensed_ns != NEVER {
                self.dirty |= 1 << channel;
            }
        }
        Some(Ended { token, ticket, data })
    }

    /// A die is busy until the last of its groups has read, and while it is suspended.
    #[inline(never)]
    fn vacate_any(&mut self, record: DieId, was_step: bool) {
        let Die { location, group, .. } = self.dies[record];
        if let Some(group) = group {
            let (reading_groups, bit) =
                (&mut self.dies[location.die].reading_groups, 1 << location.die_in_chip);
            *reading_groups &= !(1 << group);
            let chip = &mut self.chips[location.chip];
            chip.sensing &= if *reading_groups == 0 { !bit } else { u64::MAX };
            if (chip.sensing | chip.suspended) & bit != 0 {
                return;
            }
        }
        self.vacate(location, was_step);
    }

    /// As [`Executor::update_chip`] would, with less work when that leaves the whole chip idle.
    #[inline(always)]
    fn vacate(&mut self, location: Location, was_step: bool) {
        let chip = &mut self.chips[location.chip];
        debug_assert!(chip.busy >> location.die_in_chip & 1 == 1, "only a running command ends");
        chip.busy &= !(1 << location.die_in_chip);
        if was_step || chip.busy | chip.stepping | chip.urgent | chip.yielding != 0 {
            return self.update_chip(location.die, |_| {});
        }
        chip.free = chip.all;
        self.channels[location.channel.into()].free_chips |= 1 << location.chip_in_channel;
    }
}
