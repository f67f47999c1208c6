//! Collection, drawn from the placer a command at a time, whenever its die can take one.

use flashlane_nand::{Interleave, Operation, Page, Site};

use super::{Placer, Scheduler, Step, Urgency};
use crate::error::Fault;
use crate::store::{ones, set_bit};
use crate::work::{Cause, Work};

impl Scheduler {
    pub(super) fn set_urgency(&mut self, die: u32, urgency: Urgency) {
        let site = self.array.layout().of_die(die);
        let chip = &mut self.chips[site.chip as usize];
        set_bit(&mut chip.urgent, site.die_in_chip, urgency == Urgency::Urgent);
        set_bit(&mut chip.yielding, site.die_in_chip, urgency == Urgency::Yielding);
        self.refresh(site);
        self.dirty |= 1 << site.channel;
    }

    /// Starts the next step of each idle die of a channel that has this urgency.
    #[inline]
    pub(super) fn start_steps<P: Placer + ?Sized>(
        &mut self,
        channel: u32,
        urgency: Urgency,
        placer: &mut P,
    ) -> Result<(), Fault> {
        for way in ones(self.channels[channel as usize].step_chips) {
            let site = self.chip_site(channel, way);
            let chip = &self.chips[site.chip as usize];
            let mut dies = chip.steppable;
            dies &= if urgency == Urgency::Urgent { chip.urgent } else { chip.free };
            if self.commands.interleave != Interleave::Independent {
                // A victim has the whole chip, so the one under way is finished first.
                let begun = dies & chip.collecting;
                dies = if begun != 0 { begun } else { dies & dies.wrapping_neg() };
            }
            for die in ones(dies) {
                self.start_step(site, die, placer)?;
            }
        }
        Ok(())
    }

    fn start_step<P: Placer + ?Sized>(
        &mut self,
        chip: Site,
        die_in_chip: u32,
        placer: &mut P,
    ) -> Result<(), Fault> {
        let (die, bit) = (chip.die + die_in_chip, 1 << die_in_chip);
        let Some((step, cause)) = placer.next_step(die) else {
            self.set_urgency(die, Urgency::None);
            return Ok(());
        };
        match step {
            Step::Move { from } => self.add_step(die, Work::read(from, cause)),
            Step::Copyback { from, to } => self.add_step(die, Work::copyback(from, to, cause)),
            Step::Erase(blocks) if self.rescue_read(die, blocks) => return self.launch(chip, bit),
            Step::Erase(blocks) => self.add_erases(die, blocks, cause),
        }
        let state = &mut self.chips[chip.chip as usize];
        state.stepping |= bit;
        state.collecting = bit;
        self.launch(chip, bit)
    }

    #[inline]
    fn add_step(&mut self, die: u32, work: Work) {
        let id = self.new_op(work, true);
        self.ops.push(&mut self.dies[die as usize].command, id);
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
        self.ops.push(&mut self.dies[die as usize].command, id);
        self.roaming = true;
        true
    }

    #[inline]
    pub(super) fn finish_step<P: Placer + ?Sized>(
        &mut self,
        id: u32,
        site: Site,
        last: bool,
        placer: &mut P,
    ) {
        let (chip, bit) = (&mut self.chips[site.chip as usize], 1 << site.die_in_chip);
        let operation = self.ops[id].work.operation;
        if operation == Operation::Read {
            chip.loaded |= bit;
            self.ops.push(&mut self.dies[site.die as usize].command, id);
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
    #[inline]
    pub(super) fn program_moved_pages<P: Placer + ?Sized>(
        &mut self,
        channel: u32,
        placer: &mut P,
    ) -> Result<(), Fault> {
        for way in ones(self.channels[channel as usize].step_chips) {
            let site = self.chip_site(channel, way);
            for die in ones(std::mem::take(&mut self.chips[site.chip as usize].loaded)) {
                let command = &mut self.dies[(site.die + die) as usize].command;
                let Some(id) = command.front() else { continue };
                let work = &mut self.ops[id].work;
                if let Some(to) = placer.place_moved(work.at) {
                    (work.operation, work.at) = (Operation::Program, to);
                    self.launch(site, 1 << die)?;
                } else {
                    self.ops.pop(command);
                    self.ops.release(id);
                    self.chips[site.chip as usize].stepping &= !(1 << die);
                    self.refresh(site);
                    self.dirty |= 1 << channel;
                }
            }
        }
        Ok(())
    }
}
