//! The GC of page mapping, drawn from the FTL a step at a time, whenever its target can take one.

use flashlane_base::store::set_bit;
use flashlane_base::{Pba, Ppa, reached};
use flashlane_nand::{Operation, Suspend};

use super::read_queue::{Read, Role};
use super::state::{Channel, Context, Queued, Site};
use crate::allocation::{DynamicAllocation, GcStep, Urgency};
use crate::probe::{CommandKind, Issued, Span};
use crate::transaction::{Data, Transaction};

/// Finds a read of these blocks that waits outside the channel, and takes it off its queue.
pub type TakeRead<'a> = &'a mut dyn FnMut(&[Pba], &mut Context) -> Option<u32>;

impl Channel {
    #[inline(always)]
    pub fn is_collecting(&self) -> bool {
        self.collecting > 0
    }

    pub fn set_urgency(&mut self, site: Site, urgency: Urgency) {
        let gc = &mut self.collections[site.target];
        set_bit(&mut gc.urgent, site.die_in_target, urgency == Urgency::Urgent);
        set_bit(&mut gc.yielding, site.die_in_target, urgency == Urgency::Yielding);
        self.note_gc(site.target);
        self.refresh(site.target);
    }

    #[inline]
    fn note_gc(&mut self, number: u32) {
        let (gc, target) = (&self.collections[number], &mut self.targets[number]);
        target.is_held = gc.urgent != 0 || gc.is_stepping || !gc.pages.is_empty();
        let wants_gc = target.is_held || gc.yielding != 0;
        self.collecting = self.collecting + u32::from(wants_gc) - u32::from(target.wants_gc);
        target.wants_gc = wants_gc;
    }

    /// Starts the next step of each quiet target whose GC is urgent, or else of each where it yields.
    /// No other work will come for the channel before `quiet_until_ns`.
    #[inline(never)]
    pub fn start_gc_steps(
        &mut self,
        urgency: Urgency,
        quiet_until_ns: u64,
        take_read: TakeRead<'_>,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            while let (target, gc) = (&self.targets[number], &self.collections[number])
                && target.is_quiet()
                && target.wants_gc
                && !gc.is_stepping
                && target.is_held == (urgency == Urgency::Urgent)
            {
                if gc.pages.is_empty() {
                    self.draw_step(number, take_read, context, ftl);
                } else if !self.move_undisturbed(number, quiet_until_ns, context) {
                    self.read_for_move(number, context);
                }
            }
        }
    }

    pub(super) fn draw_step(
        &mut self,
        number: u32,
        take_read: TakeRead<'_>,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let gc = &mut self.collections[number];
        let (wanting, most_moves) =
            if gc.urgent != 0 { (gc.urgent, u32::MAX) } else { (gc.yielding, 1) };
        // A victim has its whole target, so the one under way is finished first.
        let in_target =
            gc.die.filter(|die| wanting >> die & 1 == 1).unwrap_or(wanting.trailing_zeros());
        let die = self.targets[number].first_die + in_target;
        // Even an FTL that has no step may have news: that no victim fits, so the drive is worn out.
        context.has_asked_ftl = true;
        let Some((step, cause)) = ftl.next_gc_step(self.first_die + die, most_moves, true) else {
            (gc.urgent, gc.yielding) =
                (gc.urgent & !(1 << in_target), gc.yielding & !(1 << in_target));
            self.note_gc(number);
            return self.refresh(number);
        };
        (gc.die, gc.cause, gc.drawn_ns) = (Some(in_target), cause, context.now_ns);
        match step {
            GcStep::Moves { from, pages, to } => {
                gc.pages.extend(pages.iter().rev());
                (gc.from, gc.to) = (from, to);
                if most_moves == 1 {
                    self.read_for_move(number, context);
                }
            }
            GcStep::Copyback { from, to } => {
                self.launch_step(number, [Transaction::copyback(from, to, cause)], context)
            }
            GcStep::Erase(blocks) => {
                if let Some(id) = take_read(blocks, context) {
                    self.queue_picked_read(id, context);
                }
                if self.start_read_of(blocks, context) {
                    return reached("a queued read goes before the erase of its block");
                }
                self.launch_step(
                    number,
                    blocks.iter().map(|&block| Transaction::erase(block, cause)),
                    context,
                );
            }
        }
    }

    fn begin_step(&mut self, number: u32) {
        self.collections[number].is_stepping = true;
        self.note_gc(number);
        let target = &mut self.targets[number];
        (target.takes_foreground, target.takes_background) = (0, 0);
    }

    #[inline]
    fn launch_step(
        &mut self,
        number: u32,
        transactions: impl IntoIterator<Item = Transaction>,
        context: &mut Context,
    ) {
        let (queued_ns, mut die) = (self.collections[number].drawn_ns, 0);
        for transaction in transactions {
            let site = context.sites[transaction.at.plane];
            let id = context.queued.insert(Queued {
                transaction,
                order: 0,
                queued_ns,
                is_gc_step: true,
            });
            die = site.die;
            context.queued.push(&mut self.dies[die].command, id);
            self.dies[die].planes |= 1 << site.plane_in_die;
        }
        self.begin_step(number);
        self.launch(die, context);
    }

    /// Takes the next move off a target's list.
    #[inline(always)]
    fn next_source(&mut self, number: u32) -> Ppa {
        let gc = &mut self.collections[number];
        gc.from.page(gc.pages.pop().expect("a move is left").into())
    }

    fn read_for_move(&mut self, number: u32, context: &mut Context) {
        let from = self.next_source(number);
        let gc = &mut self.collections[number];
        gc.drawn_ns = context.now_ns;
        let mut read = Read::new(&Transaction::read(from, gc.cause), gc.drawn_ns, 0);
        read.role = Role::GcStep;
        let group = context.sites[from.plane].group;
        self.groups[group].command.push(read);
        self.begin_step(number);
        self.sense_alone(group, context);
    }

    /// Programs the pages that moves have read.
    #[inline(never)]
    pub fn program_moved_pages(&mut self, context: &mut Context) {
        self.awake.sort_unstable();
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            if let Some(data) = self.collections[number].loaded.take() {
                self.program_moved_page(number, data, context);
            }
        }
    }

    fn program_moved_page(&mut self, number: u32, data: Data, context: &mut Context) {
        let gc = &mut self.collections[number];
        let program = Transaction::program(gc.to, data, gc.cause);
        gc.to.page += 1;
        self.launch_step(number, [program], context);
    }

    /// Makes the moves whose programs start before anything else can want the channel, without the
    /// events between their commands. The outcome is the same. Returns whether it made any.
    fn move_undisturbed(
        &mut self,
        number: u32,
        quiet_until_ns: u64,
        context: &mut Context,
    ) -> bool {
        let now_ns = context.now_ns;
        if self.awake.len() > 1
            || !self.sensed.is_empty()
            || self.free_ns > now_ns
            || context.commands.suspend != Suspend::Off
            || context.errors.is_some()
            || context.cap.is_some()
        {
            return false;
        }
        let until_ns = quiet_until_ns.min(self.cell_events.first_ns());
        let (command_ns, transfer_ns) = (context.media.command_ns, context.media.transfer_ns);
        let (gc, bus_ns) = (&self.collections[number], command_ns + transfer_ns);
        let (mut moves, mut start_ns, mut last_ns) = (0, now_ns, (now_ns, now_ns));
        for &page in gc.pages.iter().rev() {
            let (from, to) = (gc.from.page(page.into()), Ppa { page: gc.to.page + moves, ..gc.to });
            let loaded_ns = start_ns + bus_ns + context.media.sense_ns(from);
            if loaded_ns >= until_ns {
                break;
            }
            (moves, last_ns) = (moves + 1, (start_ns, loaded_ns));
            start_ns = loaded_ns + bus_ns + context.media.cell_ns(Operation::Program, to, from);
        }
        let Some(whole_moves) = moves.checked_sub(1) else { return false };
        reached("a move is made without its inner events");
        let (plane, cause) = (gc.to.plane, gc.cause);
        let data = if context.probes.is_empty() {
            Data::NONE
        } else {
            self.show_moves(number, moves, context)
        };
        if context.has_physics {
            self.count_moves(number, moves, context);
        }
        let gc = &mut self.collections[number];
        gc.pages.truncate(gc.pages.len() - moves as usize);
        (gc.to.page, gc.drawn_ns) = (gc.to.page + whole_moves, last_ns.0);
        let (counters, die) = (&mut context.counters, context.sites[plane].die);
        counters.plane_reads[plane] += u64::from(moves);
        counters.plane_programs[plane] += u64::from(whole_moves);
        counters.programs[cause as usize] += u64::from(whole_moves);
        self.dies[die].occupy(&mut self.chips, now_ns, Operation::Read, 1, &mut context.counters);
        let interleaved = self.chips[self.dies[die].way].busy_dies > 1;
        context.counters.count_mix(Operation::Copyback, 1, whole_moves.into(), interleaved);
        self.vacate(die, last_ns.1);
        self.busy_ns += u64::from(moves + whole_moves) * bus_ns;
        // The last program is an ordinary one, which begins when its page has been read.
        context.now_ns = last_ns.1;
        self.program_moved_page(number, data, context);
        context.now_ns = now_ns;
        true
    }

    /// Tells the probes of so many moves, but for the last one's program. Returns that one's data.
    #[cold]
    fn show_moves(&self, number: u32, moves: u32, context: &mut Context) -> Data {
        let (gc, mut time_ns, mut data) = (&self.collections[number], context.now_ns, Data::NONE);
        let die = self.first_die + context.sites[gc.to.plane].die;
        for (index, &page) in (0..moves).zip(gc.pages.iter().rev()) {
            let (from, to) = (gc.from.page(page.into()), Ppa { page: gc.to.page + index, ..gc.to });
            let (media, read, queued_ns) =
                (&context.media, Transaction::read(from, gc.cause), time_ns);
            data = context.probes.page_contents(from);
            let commands = [
                (CommandKind::Start(Operation::Read), read, media.command_ns, media.sense_ns(from)),
                (CommandKind::DataOut, read, media.transfer_ns, 0),
                (
                    CommandKind::Start(Operation::Program),
                    Transaction::program(to, data, gc.cause),
                    media.channel_ns(Operation::Program),
                    media.cell_ns(Operation::Program, to, from),
                ),
            ];
            for &(kind, transaction, channel_ns, cell_ns) in
                &commands[..2 + usize::from(index + 1 < moves)]
            {
                let channel_end_ns = time_ns + channel_ns;
                let span =
                    Span { start_ns: time_ns, channel_end_ns, end_ns: channel_end_ns + cell_ns };
                let part = Queued { transaction, order: 0, queued_ns, is_gc_step: true };
                context.show(Issued { issued_ns: time_ns, die, kind, span }, vec![part]);
                time_ns = span.end_ns;
            }
        }
        data
    }

    #[inline(never)]
    pub(super) fn end_gc_step(
        &mut self,
        number: u32,
        operation: Operation,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let gc = &mut self.collections[number];
        gc.is_stepping = false;
        if let Some(die) = gc.die.take_if(|_| operation == Operation::Erase) {
            ftl.erased(self.first_die + self.targets[number].first_die + die, true);
            context.has_asked_ftl = true;
        }
        self.note_gc(number);
    }
}
