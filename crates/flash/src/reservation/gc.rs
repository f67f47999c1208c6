//! GC, which holds its chip and is drawn from the FTL a step at a time.

use flashlane_base::store::{ones, set_bit};
use flashlane_base::{DieId, Pba, Ppa, reached};
use flashlane_nand::Operation;

use super::state::Reservations;
use crate::allocation::{DynamicAllocation, GcStep, Urgency};
use crate::channel::Context;

impl Reservations {
    #[inline(always)]
    pub(super) fn take_urgency_changes(
        &mut self,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        if !std::mem::take(&mut context.has_asked_ftl) {
            return;
        }
        while let Some((plane, urgency)) = ftl.pop_urgency_change() {
            let plane = &self.planes[plane];
            let gc = &mut self.collections[plane.chip];
            set_bit(&mut gc.urgent, plane.die_in_chip as u8, urgency == Urgency::Urgent);
            set_bit(&mut self.buses[plane.channel].held, plane.way as u8, gc.urgent != 0);
            self.dirty |= 1 << plane.channel;
        }
    }

    /// Starts the next step of a free chip's GC, unless it needs none after all.
    #[inline(never)]
    pub(super) fn start_gc_step(
        &mut self,
        channel: u32,
        way: u32,
        quiet_until_ns: u64,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let chip = self.buses[channel].first_chip + way;
        while let gc = &mut self.collections[chip]
            && gc.pages.is_empty()
        {
            if gc.urgent == 0 {
                return self.buses[channel].held &= !(1 << way);
            }
            // A victim has its whole chip, so the one under way is finished first.
            let under_way = gc.die.filter(|die| gc.urgent >> die & 1 == 1);
            let die = under_way.unwrap_or(gc.urgent.trailing_zeros());
            context.has_asked_ftl = true;
            match ftl.next_gc_step(self.chips[chip].first_die + die, u32::MAX, false) {
                None => gc.urgent &= !(1 << die),
                Some((GcStep::Moves { from, pages, to }, cause)) => {
                    gc.pages.extend(pages.iter().rev());
                    (gc.die, gc.cause, gc.from, gc.to) = (Some(die), cause, from, to);
                }
                Some((GcStep::Erase(blocks), _)) => {
                    gc.die = Some(die);
                    return self.erase(blocks, context);
                }
                Some((GcStep::Copyback { .. }, _)) => unreachable!("no copyback was allowed"),
            }
        }
        if !self.move_undisturbed(channel, way, quiet_until_ns, context) {
            let gc = &mut self.collections[chip];
            let from = gc.from.page(gc.pages.pop().expect("a move is left").into());
            self.sense_lone(from, 0, None, context);
        }
    }

    /// Erases blocks of one die, once no read of them waits.
    fn erase(&mut self, blocks: &[Pba], context: &mut Context) {
        let plane = self.planes[blocks[0].plane].clone();
        let reads = &self.dies[plane.die].reads;
        let read_of = |&block| reads.counters().find(|&it| reads.get(it).at.pba() == block);
        if let Some(counter) = blocks.iter().find_map(read_of) {
            reached("a queued read goes before the reserved erase of its block");
            let sensed_ns = self.sense(plane.die, counter, false, context);
            return self.buses[plane.channel].sensed.set(sensed_ns, plane.way);
        }
        let (bus, media) = (&mut self.buses[plane.channel], &context.media);
        let start_ns = bus.reserve(context.now_ns, blocks.len() as u64 * media.command_ns);
        let at = blocks[0].page(0);
        let end_ns = bus.free_ns + media.cell_ns(Operation::Erase, at, at);
        self.dies[plane.die].occupy(start_ns, end_ns);
        self.chips[plane.chip].free_ns = end_ns;
        self.erase_ends.set(end_ns, plane.die);
        blocks.iter().for_each(|&block| context.count_erase(block));
    }

    #[inline(never)]
    pub(super) fn end_erase(
        &mut self,
        die: DieId,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        self.collections[die.0 / context.geometry.dies_per_chip].die = None;
        context.counters.note_erase();
        ftl.erased(die, true);
        context.has_asked_ftl = true;
    }

    /// For an idle channel: programs the pages that its chips' moves have read.
    #[inline(never)]
    pub(super) fn program_moved_pages(&mut self, channel: u32, context: &mut Context) {
        for way in ones(std::mem::take(&mut self.buses[channel].loaded)) {
            let gc = &mut self.collections[self.buses[channel].first_chip + way];
            let Ppa { plane, page, .. } = gc.to;
            gc.to.page += 1;
            context.counters.plane_programs[plane] += 1;
            context.counters.programs[gc.cause as usize] += 1;
            self.reserve_program(plane, page, 1, false, context);
        }
    }

    /// Makes the moves whose programs start before anything else can want the channel, without the
    /// events between their commands. The outcome is the same. Returns whether it made any.
    fn move_undisturbed(
        &mut self,
        channel: u32,
        way: u32,
        quiet_until_ns: u64,
        context: &mut Context,
    ) -> bool {
        let (bus, now_ns) = (&self.buses[channel], context.now_ns);
        if quiet_until_ns <= now_ns || bus.free_ns > now_ns || !bus.sensed.is_empty() {
            return false;
        }
        let others =
            (bus.reading | bus.writing | bus.held | self.wanted_ways(channel)) & !(1 << way);
        let until_ns = ones(others)
            .map(|other| self.chips[bus.first_chip + other].free_ns)
            .fold(quiet_until_ns, u64::min)
            .min(self.first_wake_ns(self.sleeping & !(1 << channel)))
            .min(self.read_ends.first_ns().min(self.erase_ends.first_ns()));
        let (chip, media) = (bus.first_chip + way, &context.media);
        let (gc, bus_ns) = (&mut self.collections[chip], media.channel_ns(Operation::Program));
        let (mut moves, mut bus_free_ns, mut end_ns) = (0, now_ns, now_ns);
        for &page in gc.pages.iter().rev() {
            let (from, to) = (gc.from.page(page.into()), Ppa { page: gc.to.page + moves, ..gc.to });
            let loaded_ns = end_ns + bus_ns + media.sense_ns(from);
            if loaded_ns >= until_ns {
                break;
            }
            (moves, bus_free_ns) = (moves + 1, loaded_ns + bus_ns);
            end_ns = bus_free_ns + media.cell_ns(Operation::Program, to, from);
        }
        if moves == 0 {
            return false;
        }
        reached("a reserved move is made without its inner events");
        gc.pages.truncate(gc.pages.len() - moves as usize);
        gc.to.page += moves;
        let (bus, counters) = (&mut self.buses[channel], &mut context.counters);
        let moves = u64::from(moves);
        (bus.free_ns, bus.busy_ns) = (bus_free_ns, bus.busy_ns + 2 * moves * bus_ns);
        self.dies[self.planes[gc.to.plane].die].occupy(now_ns, end_ns);
        self.chips[chip].free_ns = end_ns;
        counters.plane_reads[gc.to.plane] += moves;
        counters.plane_programs[gc.to.plane] += moves;
        counters.programs[gc.cause as usize] += moves;
        counters.count_mix(Operation::Copyback, 1, moves as i64, false);
        true
    }
}
