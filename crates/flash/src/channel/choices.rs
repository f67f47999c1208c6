//! Where a channel asks a scheduler policy, and how it carries out the answer.
//!
//! Without a policy, a channel takes the oldest read, suspends for any read, and takes the oldest
//! write last. At each of those points a policy chooses instead. What it chooses starts next, if need
//! be after a wait, which a *promise* bridges: a write waits for the target's reads to end and for
//! the channel, and a read for the suspension.

use flashlane_base::store::{List, Slab, ones};
use flashlane_base::{PlaneId, reached};
use flashlane_nand::Interleave;

use super::offers::{View, command_key, unblocked};
use super::state::{Channel, Context, Phase, Queued};
use crate::allocation::DynamicAllocation;
use crate::chooser::{Chooser, Offer, QueuedWrite, Source};
use crate::scheduler::ClassQueues;

impl Context {
    fn with_chooser<T>(&mut self, work: impl FnOnce(&mut Chooser, &Context) -> T) -> T {
        let mut chooser = self.chooser.take().expect("only a policy makes choices");
        let result = work(&mut chooser, self);
        self.chooser = Some(chooser);
        result
    }
}

/// Makes a write the first of its queue.
pub fn move_to_front(queued: &mut Slab<Queued>, queue: &mut List, id: u32) {
    if let Some(before) = queued.members(*queue).take_while(|&it| it != id).last() {
        reached("a scheduler policy takes a write out of its turn");
        queued.unlink(queue, Some(before), id);
        queued.push_front(queue, id);
    }
}

impl Channel {
    /// Before reads start: lets each target that could read choose among all its kinds of work.
    #[inline(never)]
    pub fn choose_next(
        &mut self,
        classes: Option<&ClassQueues>,
        wanted_ways: u64,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            let groups = self.readable_groups(number);
            if groups == 0
                || self.targets[number].spent != 0 && self.stands_back(number, wanted_ways)
            {
                continue;
            }
            let chosen = context.with_chooser(|chooser, context| {
                self.choose_kind(number, groups, chooser, View { context, classes, ftl })
            });
            let target = &mut self.targets[number];
            match chosen {
                None | Some(Source::Read { .. }) => {}
                Some(Source::Write(_)) => {
                    reached("a scheduler policy holds reads back for a write");
                    target.owes_write = true;
                    self.refresh(number);
                }
                Some(Source::Started) => {
                    reached("a scheduler policy ends a suspension while reads wait");
                    // As after a burst, the command resumes once the reads under way have ended.
                    (target.spent, target.takes_foreground) = (target.spent | target.writing, 0);
                    if target.reading == 0 {
                        self.resuming.push(number);
                        self.resume_all(context);
                    }
                }
                Some(Source::GcStep) => self.draw_chosen_step(number, context, ftl),
            }
        }
    }

    /// `None` if nothing competes with the reads of these groups, which then each choose their own.
    fn choose_kind(
        &self,
        number: u32,
        groups: u64,
        chooser: &mut Chooser,
        view: View<'_>,
    ) -> Option<Source> {
        let (die, context) = (self.die_of(number), view.context);
        if self.promised_read(number, chooser).is_some_and(|it| self.groups[it.0].bit & groups != 0)
        {
            return None;
        }
        let promise = chooser.promises[die.0].take();
        if self.targets[number].phase == Phase::Stopped {
            self.offer_started(number, chooser, context);
        } else if !matches!(promise, Some((Source::Write(_), _))) {
            // A write that was promised and did not come is not offered again before a read has started.
            self.offer_writes(number, self.all_dies(number), chooser, view);
            self.offer_gc_step(number, chooser, context);
        }
        let per_die = context.commands.read_groups;
        let dies_compete = (context.commands.interleave == Interleave::Off || context.pairs_reads)
            && groups.trailing_zeros() / per_die != groups.ilog2() / per_die;
        let others = chooser.offers.len();
        if others > 0 || dies_compete {
            self.offer_reads(number, groups, chooser, context);
        }
        if chooser.offers.len() == others {
            chooser.offers.clear();
            return None;
        }
        let offer = chooser.choose(die, context.now_ns)?;
        chooser.promise(die, offer);
        Some(offer.source)
    }

    fn all_dies(&self, number: u32) -> u64 {
        let dies = self.targets[number].dies_in_chip;
        dies >> dies.trailing_zeros()
    }

    /// The group, the queue and the counter of the read that a target has chosen, if it still waits.
    pub(super) fn promised_read(&self, number: u32, chooser: &Chooser) -> Option<(u32, bool, u32)> {
        let Some((Source::Read { group, is_background, counter }, _)) =
            chooser.promises[self.die_of(number).0]
        else {
            return None;
        };
        let state = &self.groups[group];
        let queue = if is_background { &state.background } else { &state.foreground };
        queue.holds(counter).then_some((group, is_background, counter))
    }

    /// Makes the read that the policy chooses a group's command, with its multi-plane partners.
    #[inline(never)]
    pub(super) fn take_chosen_command(
        &mut self,
        number: u32,
        planes: u32,
        context: &mut Context,
    ) -> bool {
        let (target, bit) = (self.groups[number].target, self.groups[number].bit);
        let chosen = context.with_chooser(|chooser, context| {
            let die = self.die_of(target);
            if self.promised_read(target, chooser).is_some_and(|it| it.0 == number) {
                return chooser.promises[die.0].take().map(|it| it.0);
            }
            self.offer_reads(target, bit, chooser, context);
            chooser.choose(die, context.now_ns).map(|it| it.source)
        });
        let Some(Source::Read { is_background, counter, .. }) = chosen else { return false };
        self.take_with_partners(number, is_background, counter, planes, context);
        true
    }

    /// Whether the policy prefers a waiting read to the program or erase that a target is running.
    /// The read could start at `ready_ns`.
    #[inline(never)]
    pub(super) fn chooses_to_suspend(
        &self,
        number: u32,
        ready_ns: u64,
        context: &mut Context,
    ) -> bool {
        context.with_chooser(|chooser, context| {
            let die = self.die_of(number);
            chooser.suspend_ns = ready_ns - context.now_ns;
            self.offer_started(number, chooser, context);
            self.offer_reads(number, self.targets[number].foreground_waits, chooser, context);
            let read =
                chooser.choose(die, context.now_ns).filter(|it| it.source != Source::Started);
            read.inspect(|&it| chooser.promise(die, it)).is_some()
        })
    }

    /// Before a write pass: lets each target whose GC yields choose between that and its writes.
    #[inline(never)]
    pub fn choose_gc_or_write(
        &mut self,
        classes: Option<&ClassQueues>,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            if !(self.targets[number].wants_gc && self.targets[number].is_free()) {
                continue;
            }
            let chosen = context.with_chooser(|chooser, context| {
                let die = self.die_of(number);
                self.offer_writes(
                    number,
                    self.all_dies(number),
                    chooser,
                    View { context, classes, ftl },
                );
                if !chooser.offers.is_empty() {
                    self.offer_gc_step(number, chooser, context);
                }
                chooser
                    .choose_or_keep_promise(die, context.now_ns)
                    .inspect(|&it| chooser.promise(die, it))
            });
            if let Some(Offer { source: Source::GcStep, .. }) = chosen {
                self.draw_chosen_step(number, context, ftl);
            }
        }
    }

    fn draw_chosen_step(
        &mut self,
        number: u32,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        reached("a scheduler policy puts GC before the host");
        self.draw_step(number, &mut |_, _| None, context, ftl);
    }

    /// The write that claims a plane in place of `head`, the first of its queue, which has just found one.
    pub fn choose_write(
        &self,
        head: QueuedWrite,
        classes: Option<&ClassQueues>,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) -> QueuedWrite {
        context.with_chooser(|chooser, context| {
            let (site, view) = (context.sites[head.plane], View { context, classes, ftl });
            if self.targets[site.target].claimed == 0 {
                self.offer_writes(site.target, self.all_dies(site.target), chooser, view);
            } else if context.queued[head.id].transaction.is_unplaced {
                let list =
                    classes.map_or_else(|| self.writes[head.queue], |it| it.queue(head.queue));
                self.offer_queue(list, head.queue, || std::iter::once(head.plane), chooser, view);
            } else if self.dies[site.die].planes == 0 {
                self.offer_writes(site.target, 1 << site.die_in_target, chooser, view);
            }
            match chooser.choose_or_keep_promise(self.die_of(site.target), context.now_ns) {
                Some(Offer { source: Source::Write(it), .. }) if it.queue != head.queue => it,
                // The strategy's cursors have chosen the head's plane, which must stay their choice.
                Some(Offer { source: Source::Write(it), .. }) => {
                    let transaction = &context.queued[it.id].transaction;
                    let fits = self.accepts(transaction, head.plane, site, context, ftl);
                    QueuedWrite { plane: if fits { head.plane } else { it.plane }, ..it }
                }
                _ => head,
            }
        })
    }

    /// Lets the writes that the policy chooses claim the planes of `heads`, or others of their targets.
    #[inline(never)]
    pub(super) fn claim_chosen(
        &mut self,
        heads: &[(u64, PlaneId)],
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) {
        let first_plane = context.geometry.first_plane(self.first_die);
        for &(_, plane) in heads {
            let (queue, site) = (plane - first_plane, context.sites[plane]);
            while let Some(id) = self.writes[queue].front()
                && self.accepts(&context.queued[id].transaction, plane, site, context, ftl)
            {
                let chosen =
                    self.choose_write(QueuedWrite { id, queue, plane }, None, context, ftl);
                let is_out_of_turn = self.writes[chosen.queue].front() != Some(chosen.id);
                self.claim_from_queue(chosen, context);
                if is_out_of_turn
                    && let Some(key) = command_key(&context.queued[chosen.id], context)
                {
                    self.claim_rest_of_command(key, context.sites[chosen.plane].die, context, ftl);
                }
            }
        }
    }

    fn claim_from_queue(&mut self, write: QueuedWrite, context: &mut Context) {
        move_to_front(&mut context.queued, &mut self.writes[write.queue], write.id);
        self.claim_head(write.id, write.queue, write.plane, context.sites[write.plane], context);
    }

    /// The other planes of a program unit follow one that has gone out of its turn.
    fn claim_rest_of_command(
        &mut self,
        key: u64,
        die: u32,
        context: &mut Context,
        ftl: &dyn DynamicAllocation,
    ) {
        for plane_in_die in ones(self.dies[die].write_waits & !self.dies[die].planes) {
            let queue = die * context.geometry.planes_per_die + plane_in_die;
            let plane = self.plane(die, plane_in_die, context);
            let partner = context.with_chooser(|chooser, context| {
                unblocked(self.writes[queue], &mut chooser.hazards, context).find(|&id| {
                    let write = &context.queued[id];
                    command_key(write, context) == Some(key)
                        && self.accepts(
                            &write.transaction,
                            plane,
                            context.sites[plane],
                            context,
                            ftl,
                        )
                })
            });
            if let Some(id) = partner {
                self.claim_from_queue(QueuedWrite { id, queue, plane }, context);
            }
        }
    }
}
