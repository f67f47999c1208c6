//! Late-bound GC, drawn from the FTL a command at a time, whenever its die can take one.

use flashlane_base::store::{low_bits, ones, set_bit};
use flashlane_base::{DieId, Fault, Pba, Ppa, reached};
use flashlane_nand::{Command, Operation, Use};

use super::records::Die;
use super::state::Executor;
use crate::events::Event;
use crate::late_binding::{GcStep, LateBinding, Urgency};
use crate::work::{Cause, Work};

impl Executor {
    #[inline(never)]
    pub(super) fn set_urgency(&mut self, die: DieId, urgency: Urgency) {
        let location = self.dies[die].location;
        self.update_chip(location.die, |chip| {
            set_bit(&mut chip.urgent, location.die_in_chip, urgency == Urgency::Urgent);
            set_bit(&mut chip.yielding, location.die_in_chip, urgency == Urgency::Yielding);
        });
        self.dirty |= 1 << location.channel;
    }

    /// Starts the next step of each idle die of a channel that has this urgency.
    #[inline(never)]
    pub(super) fn start_steps<B: LateBinding>(
        &mut self,
        channel: u32,
        urgency: Urgency,
        binding: &mut B,
    ) -> Result<(), Fault> {
        for way in ones(self.channels[channel].step_chips) {
            let number = self.chip_at(channel, way);
            let chip = &self.chips[number];
            let mut dies = chip.steppable;
            dies &= if urgency == Urgency::Urgent { chip.urgent } else { chip.free };
            if self.tied_dies != 0 {
                // A victim has the whole chip, so the one under way is finished first.
                let begun = dies & chip.collecting;
                dies = if begun != 0 { begun } else { dies & dies.wrapping_neg() };
            }
            for die in ones(dies) {
                self.start_step(self.first_die(number) + die, binding)?;
            }
        }
        Ok(())
    }

    fn start_step<B: LateBinding>(&mut self, die: DieId, binding: &mut B) -> Result<(), Fault> {
        let Some((step, cause)) = binding.next_gc_step(die, true) else {
            self.set_urgency(die, Urgency::None);
            return Ok(());
        };
        match step {
            GcStep::Move { from } => self.add_step(die, Work::read(from, cause)),
            GcStep::Copyback { from, to } => self.add_step(die, Work::copyback(from, to, cause)),
            GcStep::Erase(blocks) if self.take_read_of_victim(die, blocks) => {
                reached("a queued read goes before the erase of its block");
                return self.launch(die);
            }
            GcStep::Erase(blocks) => self.add_erases(die, blocks, cause),
        }
        let location = self.dies[die].location;
        let chip = &mut self.chips[location.chip];
        chip.collecting = 1 << location.die_in_chip;
        chip.stepping |= chip.collecting;
        self.launch(die)
    }

    fn add_step(&mut self, die: DieId, work: Work) {
        let id = self.new_op(work, true);
        self.ops.push(&mut self.dies[die].command, id);
    }

    fn add_erases(&mut self, die: DieId, blocks: &[Pba], cause: Cause) {
        blocks.iter().for_each(|&block| self.add_step(die, Work::erase(block, cause)));
    }

    /// Makes a read that was queued before its page moved the die's command, while the old copy lasts.
    fn take_read_of_victim(&mut self, die: DieId, blocks: &[Pba]) -> bool {
        let in_victim = |at: Ppa| blocks.contains(&at.pba());
        let Some(queue) = &mut self.in_order else {
            let groups = if self.reads_overlap { self.dies[die].waiting_groups } else { 0 };
            let records = self.die_count;
            let mut take =
                |queue| self.take_read(queue, die, |work, _| in_victim(work.at)).is_some();

            return take(die) || ones(groups).any(|group| take(die + (1 + group) * records));
        };
        let reads_victim = |work: &Work| work.operation == Operation::Read && in_victim(work.at);
        let Some(id) = self.ops.extract(queue, |op| reads_victim(&op.work)) else { return false };
        self.ops.push(&mut self.dies[die].command, id);
        self.fresh_channels = low_bits(self.geometry.channels);
        true
    }

    #[inline(never)]
    pub(super) fn finish_step<B: LateBinding>(
        &mut self,
        id: u32,
        die: DieId,
        last: bool,
        binding: &mut B,
    ) {
        let location = self.dies[die].location;
        let (chip, bit) = (&mut self.chips[location.chip], 1 << location.die_in_chip);
        let operation = self.ops[id].work.operation;
        if operation == Operation::Read {
            chip.loaded |= bit;
            self.ops.push(&mut self.dies[location.die].command, id);
            return;
        }
        self.ops.release(id);
        chip.stepping &= !bit;
        if operation == Operation::Erase && last {
            chip.collecting = 0;
            binding.erased(location.die, true);
        }
    }

    /// Programs the pages that a channel's moves have read.
    #[inline(never)]
    pub(super) fn program_moved_pages<B: LateBinding>(
        &mut self,
        channel: u32,
        binding: &mut B,
    ) -> Result<(), Fault> {
        for way in ones(self.channels[channel].step_chips) {
            let chip = self.chip_at(channel, way);
            for die_in_chip in ones(std::mem::take(&mut self.chips[chip].loaded)) {
                let die = self.first_die(chip) + die_in_chip;
                let state = &mut self.dies[die];
                let (location, Some(id)) = (state.location, state.command.front()) else {
                    continue;
                };
                let work = &mut self.ops[id].work;
                if let Some(to) = binding.place_moved(work.at) {
                    (work.operation, work.at) = (Operation::Program, to);
                    self.launch(die)?;
                } else {
                    reached("a page is overwritten between the read and the program of its move");
                    self.ops.pop(&mut state.command);
                    self.ops.release(id);
                    self.update_chip(location.die, |chip| chip.stepping &= !(1 << die_in_chip));
                    self.dirty |= 1 << channel;
                }
            }
        }
        Ok(())
    }

    /// A short cut with the same outcome as the long way. When a move of a victim that holds its die
    /// ends, and nothing else can happen before the next move's program starts, that move's three
    /// commands are issued here, without the events between them; and so on. Returns whether any was.
    #[inline(always)]
    pub(super) fn move_at_once<B: LateBinding>(
        &mut self,
        die: DieId,
        quiet_until_ns: u64,
        binding: &mut B,
    ) -> Result<bool, Fault> {
        let location = &self.dies[die].location;
        let chip = &self.chips[location.chip];
        if (chip.stepping & chip.urgent) >> location.die_in_chip & 1 == 0 {
            return Ok(false);
        }
        self.try_move_at_once(die, quiet_until_ns, binding)
    }

    #[inline(never)]
    fn try_move_at_once<B: LateBinding>(
        &mut self,
        die: DieId,
        quiet_until_ns: u64,
        binding: &mut B,
    ) -> Result<bool, Fault> {
        let Die { location, command, .. } = self.dies[die];
        let channel = location.channel.into();
        let Some(id) = command.only() else { return Ok(false) };
        if !self.is_idle(channel) || self.commands.copyback != Use::Off || self.reads_overlap {
            return Ok(false);
        }
        let bus_ns = self.array.channel_ns(Operation::Read) + self.array.transfer_ns();
        let undisturbed_until_ns = self.events.next_ns().min(quiet_until_ns);
        let (mut start_ns, mut moved) = (self.now_ns, false);
        while start_ns + bus_ns < undisturbed_until_ns
            && let Some((GcStep::Move { from }, _)) = binding.next_gc_step(die, false)
            && start_ns + bus_ns + self.array.timing().read.of_page_ns(from.page)
                < undisturbed_until_ns
        {
            // The record of the move that has ended serves the next one.
            let op = &mut self.ops[id];
            (op.work.operation, op.work.at, op.queued_ns) = (Operation::Read, from, start_ns);
            self.now_ns = start_ns;
            self.now_ns = self.issue(die, Command::Read(&[from]), Some(id))?.end_ns;
            self.now_ns = self.issue(die, Command::data_out(die), Some(id))?.end_ns;
            let to = binding.place_moved(from).expect("nothing overwrites it meanwhile");
            let work = &mut self.ops[id].work;
            (work.operation, work.at) = (Operation::Program, to);
            start_ns = self.issue(die, Command::Program(&[to]), Some(id))?.end_ns;
            moved = true;
            // A plane that needs GC, or work that waits for the channel, needs a dispatch.
            if binding.has_urgency_changes() || self.is_in_demand(channel) {
                break;
            }
        }
        if moved {
            reached("a move is issued without its inner events");
            self.events.post(start_ns, Event::CellsDone { die });
            self.idle &= !(1 << channel);
            self.plan_wake(channel);
        }
        Ok(moved)
    }
}
