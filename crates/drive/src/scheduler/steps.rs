//! Collection, drawn from the placer a command at a time, whenever its die can take one.

use flashlane_nand::{Command, Operation, Page};

use super::{Placer, Scheduler, Step, Urgency};
use crate::error::Fault;
use crate::events::Event;
use crate::store::{low_bits, ones, set_bit};
use crate::work::{Cause, Work};

impl Scheduler {
    #[inline(never)]
    pub(super) fn set_urgency(&mut self, die: u32, urgency: Urgency) {
        let site = self.dies[die].site;
        self.update_chip(site.die, |chip| {
            set_bit(&mut chip.urgent, site.die_in_chip, urgency == Urgency::Urgent);
            set_bit(&mut chip.yielding, site.die_in_chip, urgency == Urgency::Yielding);
        });
        self.dirty |= 1 << site.channel;
    }

    /// Starts the next step of each idle die of a channel that has this urgency.
    #[inline(never)]
    pub(super) fn start_steps<P: Placer + ?Sized>(
        &mut self,
        channel: u32,
        urgency: Urgency,
        placer: &mut P,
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
                self.start_step(self.first_die(number) + die, placer)?;
            }
        }
        Ok(())
    }

    fn start_step<P: Placer + ?Sized>(&mut self, die: u32, placer: &mut P) -> Result<(), Fault> {
        let Some((step, cause)) = placer.next_step(die) else {
            self.set_urgency(die, Urgency::None);
            return Ok(());
        };
        match step {
            Step::Move { from } => self.add_step(die, Work::read(from, cause)),
            Step::Copyback { from, to } => self.add_step(die, Work::copyback(from, to, cause)),
            Step::Erase(blocks) if self.rescue_read(die, blocks) => return self.launch(die),
            Step::Erase(blocks) => self.add_erases(die, blocks, cause),
        }
        let site = self.dies[die].site;
        let chip = &mut self.chips[site.chip];
        chip.collecting = 1 << site.die_in_chip;
        chip.stepping |= chip.collecting;
        self.launch(die)
    }

    fn add_step(&mut self, die: u32, work: Work) {
        let id = self.new_op(work, true);
        self.ops.push(&mut self.dies[die].command, id);
    }

    fn add_erases(&mut self, die: u32, blocks: &[Page], cause: Cause) {
        blocks.iter().for_each(|&block| self.add_step(die, Work::erase(block, cause)));
    }

    /// Makes a read that was queued before its page moved the die's command, while the old copy lasts.
    fn rescue_read(&mut self, die: u32, blocks: &[Page]) -> bool {
        let doomed = |at: Page| blocks.contains(&Page { page: 0, ..at });
        let Some(queue) = &mut self.in_order else { return self.take_read(die, doomed).is_some() };
        let is_doomed = |work: &Work| work.operation == Operation::Read && doomed(work.at);
        let Some(id) = self.ops.extract(queue, |op| is_doomed(&op.work)) else { return false };
        self.ops.push(&mut self.dies[die].command, id);
        self.sought = low_bits(self.geometry.channels);
        true
    }

    #[inline(never)]
    pub(super) fn finish_step<P: Placer + ?Sized>(
        &mut self,
        id: u32,
        die: u32,
        last: bool,
        placer: &mut P,
    ) {
        let site = self.dies[die].site;
        let (chip, bit) = (&mut self.chips[site.chip], 1 << site.die_in_chip);
        let operation = self.ops[id].work.operation;
        if operation == Operation::Read {
            chip.loaded |= bit;
            self.ops.push(&mut self.dies[site.die].command, id);
            return;
        }
        self.ops.release(id);
        chip.stepping &= !bit;
        if operation == Operation::Erase && last {
            chip.collecting = 0;
            placer.erased(site.die);
        }
    }

    /// Programs the pages that a channel's moves have read.
    #[inline(never)]
    pub(super) fn program_moved_pages<P: Placer + ?Sized>(
        &mut self,
        channel: u32,
        placer: &mut P,
    ) -> Result<(), Fault> {
        for way in ones(self.channels[channel].step_chips) {
            let chip = self.chip_at(channel, way);
            for die_in_chip in ones(std::mem::take(&mut self.chips[chip].loaded)) {
                let die = self.first_die(chip) + die_in_chip;
                let state = &mut self.dies[die];
                let (site, Some(id)) = (state.site, state.command.front()) else { continue };
                let work = &mut self.ops[id].work;
                if let Some(to) = placer.place_moved(work.at) {
                    (work.operation, work.at) = (Operation::Program, to);
                    self.launch(die)?;
                } else {
                    self.ops.pop(&mut state.command);
                    self.ops.release(id);
                    self.update_chip(site.die, |chip| chip.stepping &= !(1 << die_in_chip));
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
    pub fn move_at_once<P: Placer + ?Sized>(
        &mut self,
        die: u32,
        arrival_ns: u64,
        placer: &mut P,
    ) -> Result<bool, Fault> {
        let site = &self.dies[die].site;
        let chip = &self.chips[site.chip];
        if (chip.stepping & chip.urgent) >> site.die_in_chip & 1 == 0 {
            return Ok(false);
        }
        self.try_move_at_once(die, arrival_ns, placer)
    }

    #[inline(never)]
    fn try_move_at_once<P: Placer + ?Sized>(
        &mut self,
        die: u32,
        arrival_ns: u64,
        placer: &mut P,
    ) -> Result<bool, Fault> {
        let channel = self.dies[die].site.channel.into();
        let read_ns =
            self.array.command_ns() + self.array.timing().read_ns + self.array.transfer_ns();
        let undisturbed_until_ns = self.events.next_ns().min(arrival_ns);
        if !self.is_idle(channel) || self.watch.is_some() {
            return Ok(false);
        }
        let (mut start_ns, mut moved) = (self.now_ns, false);
        while start_ns + read_ns < undisturbed_until_ns
            && let Some((from, to, cause)) = placer.next_plain_move(die)
        {
            let sensed = self.array.execute(start_ns, Command::Read(&[from]))?;
            self.now_ns = self.array.execute(sensed.end_ns, Command::DataOut { die })?.end_ns;
            start_ns = self.array.execute(self.now_ns, Command::Program(&[to]))?.end_ns;
            self.counters.programs[cause as usize] += 1;
            moved = true;
            // A plane that wants to collect, or work that waits for the channel, needs a dispatch.
            if placer.has_wishes() || self.is_in_demand(channel) {
                break;
            }
        }
        if moved {
            self.events.post(start_ns, Event::CellsDone { die });
            self.idle &= !(1 << channel);
            self.plan_wake(channel);
        }
        Ok(moved)
    }
}
