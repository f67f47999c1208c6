//! What a target may legally start, as offers to a scheduler policy.
//!
//! - During a suspension, only foreground reads are offered, and none of a block under the command.
//! - A program passes no earlier write of its own block, or of its LPN if it has no page yet.
//! - An erase passes no write of its plane, and no read of its block.

use flashlane_base::store::{List, ones};
use flashlane_base::{DieId, PlaneId};
use flashlane_nand::Operation;

use super::state::{Channel, Context, Phase, Queued};
use crate::allocation::DynamicAllocation;
use crate::chooser::{Chooser, Offer, QueuedWrite, Source, WINDOW};
use crate::scheduler::ClassQueues;
use crate::transaction::{Cause, Data, Transaction};

/// What a target's offers are drawn from, apart from its channel.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub context: &'a Context,
    /// Set if programs wait there, and not at their planes.
    pub classes: Option<&'a ClassQueues>,
    pub ftl: &'a dyn DynamicAllocation,
}

/// The same for all the planes of one program unit, or of one superblock's erase on a die, as those
/// are submitted in a row. `None` for a write that stands alone.
pub(super) fn command_key(write: &Queued, context: &Context) -> Option<u64> {
    let Transaction { operation, at, .. } = write.transaction;
    let is_shared = matches!(operation, Operation::OneShot | Operation::Erase)
        && context.commands.has_multiplane(operation);
    is_shared.then(|| write.order.wrapping_sub(context.sites[at.plane].plane_in_die.into()))
}

impl Channel {
    /// The die that stands for a target.
    pub(super) fn die_of(&self, target: u32) -> DieId {
        self.first_die + self.targets[target].first_die
    }

    /// Offers the reads of these groups of a target.
    pub(super) fn offer_reads(
        &self,
        number: u32,
        groups: u64,
        chooser: &mut Chooser,
        context: &Context,
    ) {
        let target = &self.targets[number];
        let is_writing = target.phase != Phase::Idle;
        for group in ones(groups).map(|bit| target.first_group + bit) {
            let state = &self.groups[group];
            let command = if is_writing { self.dies[state.die].command } else { List::default() };
            let queues = [(false, &state.foreground), (true, &state.background)];
            for (is_background, queue) in queues.into_iter().take(if is_writing { 1 } else { 2 }) {
                let runnable =
                    queue.counters().filter(|&it| !context.is_under(command, queue.get(it).at));
                chooser.offers.extend(runnable.take(WINDOW).map(|counter| {
                    let (read, source) =
                        (queue.get(counter), Source::Read { group, is_background, counter });
                    Offer::new(&read.transaction(), read.queued_ns, read.order, source, context)
                }));
            }
        }
    }

    /// Offers the program or erase that a target has under way.
    pub(super) fn offer_started(&self, number: u32, chooser: &mut Chooser, context: &Context) {
        let target = &self.targets[number];
        let die = &self.dies[target.first_die + target.writing.trailing_zeros()];
        let Queued { transaction, queued_ns, order, .. } =
            &context.queued[die.command.front().expect("a command has a transaction")];
        let mut offer =
            Offer::new(transaction, *queued_ns, *order as u32, Source::Started, context);
        offer.candidate.duration_ns = match target.phase {
            Phase::Stopped => die.remaining_ns,
            _ => die.end_ns.saturating_sub(die.since_ns.max(context.now_ns)),
        };
        chooser.offers.push(offer);
    }

    /// Offers the next step of a GC that yields, if the target could take it now. The FTL makes a
    /// step only when it is drawn, so the offer is of a move that has just arrived.
    pub(super) fn offer_gc_step(&self, number: u32, chooser: &mut Chooser, context: &Context) {
        let target = &self.targets[number];
        if target.wants_gc && target.is_free() {
            let step = Transaction::program(Default::default(), Data::NONE, Cause::Gc);
            chooser.offers.push(Offer::new(
                &step,
                context.now_ns,
                u32::MAX,
                Source::GcStep,
                context,
            ));
        }
    }

    /// Offers the writes that these dies of a target could start, or add to the batch that it has claimed.
    pub(super) fn offer_writes(
        &self,
        number: u32,
        dies: u64,
        chooser: &mut Chooser,
        view: View<'_>,
    ) {
        if let Some(classes) = view.classes {
            let (way, channel) = (self.targets[number].way, self.number());
            return classes.for_each_waiting(channel, 1 << way, |class| {
                let &[channels, ways, allowed_dies, planes] = classes.classes.allowed(class);
                let per_chip = view.context.geometry.dies_per_chip;
                let is_allowed = |die: &u32| allowed_dies >> (die % per_chip) & 1 == 1;
                let places = || {
                    let dies = self.dies_of(number, dies).filter(is_allowed);
                    dies.flat_map(|die| {
                        ones(planes).map(move |plane| self.plane(die, plane, view.context))
                    })
                };
                if (channels >> channel) & (ways >> way) & 1 == 1 {
                    self.offer_queue(classes.queue(class), class, places, chooser, view);
                }
            });
        }
        let planes_per_die = view.context.geometry.planes_per_die;
        for die in self.dies_of(number, dies & self.targets[number].write_waits) {
            let planes = || {
                ones(self.dies[die].write_waits).map(|plane| (plane, die * planes_per_die + plane))
            };
            let mut heads = planes().filter_map(|(_, queue)| self.writes[queue].front());
            // As in a write pass, an erase that waits for a read holds up its whole die.
            if heads
                .any(|id| self.would_pass_read(&view.context.queued[id].transaction, view.context))
            {
                continue;
            }
            chooser.commands.clear();
            for (plane, queue) in planes() {
                let places = || std::iter::once(self.plane(die, plane, view.context));
                self.offer_queue(self.writes[queue], queue, places, chooser, view);
            }
        }
    }

    /// Offers the writes of one queue that may go first, and that one of `places` could take.
    pub(super) fn offer_queue<Places: Iterator<Item = PlaneId>>(
        &self,
        list: List,
        queue: u32,
        places: impl Fn() -> Places,
        chooser: &mut Chooser,
        View { context, ftl, .. }: View<'_>,
    ) {
        let Chooser { offers, hazards, commands, .. } = chooser;
        for id in unblocked(list, hazards, context) {
            let write @ Queued { transaction, queued_ns, order, .. } = &context.queued[id];
            let fits = |&plane: &PlaneId| match context.sites[plane] {
                site if self.targets[site.target].claimed != 0 => {
                    self.accepts(transaction, plane, site, context, ftl)
                }
                // The target may still be reading, and is judged as it will be afterwards.
                _ if transaction.is_unplaced => ftl.has_room(plane, transaction.lpn),
                _ => !(transaction.operation == Operation::OneShot && self.has_claimed_load),
            };
            if let Some(plane) = places().find(fits)
                && command_key(write, context).is_none_or(|key| commands.insert(key))
            {
                let source = Source::Write(QueuedWrite { id, queue, plane });
                offers.push(Offer::new(transaction, *queued_ns, *order as u32, source, context));
            }
        }
    }

    fn number(&self) -> u32 {
        self.first_die.0 / self.dies.count()
    }

    pub(super) fn plane(&self, die: u32, plane_in_die: u32, context: &Context) -> PlaneId {
        context.geometry.first_plane(self.first_die + die) + plane_in_die
    }
}

/// The writes of a queue that may pass all those before them. `hazards` is scratch space.
pub(super) fn unblocked(
    list: List,
    hazards: &mut rustc_hash::FxHashSet<u64>,
    context: &Context,
) -> impl Iterator<Item = u32> {
    hazards.clear();
    let is_unplaced = |id: u32| context.queued[id].transaction.is_unplaced;
    // A program without a page may get one in any block, so it and a placed write keep their order.
    let alike =
        move |&id: &u32| list.front().is_some_and(|first| is_unplaced(first) == is_unplaced(id));
    context.queued.members(list).take(WINDOW).take_while(alike).filter(move |&id| {
        let Transaction { operation, at, from, lpn, is_unplaced, .. } =
            context.queued[id].transaction;
        if is_unplaced {
            return hazards.insert(lpn.0);
        }
        let is_source_clear = operation != Operation::Copyback
            || from.block == at.block
            || hazards.insert(from.block.into());
        hazards.insert(at.block.into())
            && is_source_clear
            && (operation != Operation::Erase || list.front() == Some(id))
    })
}
