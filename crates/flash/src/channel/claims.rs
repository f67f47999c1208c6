//! The write pass on one channel: waiting transactions claim planes, and then all the commands start.
//!
//! Nothing starts until the end of a pass, so the channel and its chips are judged as they were
//! when it began.

use flashlane_base::store::ones;
use flashlane_base::{PlaneId, Ppa, reached};
use flashlane_nand::{Interleave, Operation, Use};

use super::read_queue::Read;
use super::state::{Channel, Context, Queued, Site};
use crate::allocation::DynamicAllocation;
use crate::transaction::{Cause, Transaction};

impl Channel {
    /// Queues a write that can go only to this plane. Returns whether the channel needs a dispatch.
    #[inline(always)]
    pub fn queue_write(&mut self, id: u32, site: Site, context: &mut Context) -> bool {
        let queue = site.die * context.geometry.planes_per_die + u32::from(site.plane_in_die);
        context.queued.push(&mut self.writes[queue], id);
        self.dies[site.die].write_waits |= 1 << site.plane_in_die;
        let target = &mut self.targets[site.target];
        target.write_waits |= 1 << site.die_in_target;
        target.is_free() && self.wake_if_able(site.target)
    }

    /// The order of the oldest write that waits at a plane, or the highest number if none does.
    pub fn oldest_write(&self, context: &Context) -> u64 {
        let heads = self.writes.iter().filter_map(|queue| queue.front());
        heads.map(|id| context.queued[id].order).min().unwrap_or(u64::MAX)
    }

    /// Whether some target waits for a write pass.
    #[inline(always)]
    pub fn has_awake_targets(&self) -> bool {
        !self.awake.is_empty()
    }

    #[inline(always)]
    pub fn needs_dispatch(&self) -> bool {
        self.has_awake_targets() || !self.resuming.is_empty()
    }

    /// The die and the plane of a free target's writes, if they all wait for one plane.
    #[inline(always)]
    fn lone_plane(&self, number: u32) -> Option<(u32, u32)> {
        let target = &self.targets[number];
        let die = target.first_die + target.write_waits.trailing_zeros();
        let is_lone = target.is_free()
            && !target.owes_write
            && target.write_waits.is_power_of_two()
            && self.dies[die].write_waits.is_power_of_two();
        is_lone.then(|| (die, self.dies[die].write_waits.trailing_zeros()))
    }

    /// Starts writes that have their targets to themselves, and so need no claims. The outcome is
    /// that of a write pass. Returns whether none is needed any more.
    #[inline(never)]
    pub fn start_lone_writes(
        &mut self,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) -> bool {
        let planes_per_die = context.geometry.planes_per_die;
        if self.is_collecting() || self.awake.len() > 1 && !self.sort_lone_writes(context) {
            return false;
        }
        while let Some(&number) = self.awake.last() {
            let Some((die, plane_in_die)) = self.lone_plane(number) else { return false };
            let queue = &mut self.writes[die * planes_per_die + plane_in_die];
            let Some(id) = queue.front() else { return false };
            let transaction = &mut context.queued[id].transaction;
            if transaction.is_unplaced {
                let plane = PlaneId((self.first_die.0 + die) * planes_per_die + plane_in_die);
                if !ftl.has_room(plane, transaction.lpn) {
                    return false;
                }
                let (block, page) = ftl.place(plane, transaction.lpn);
                (transaction.at, context.has_asked_ftl) = (Ppa { plane, block, page }, true);
            }
            context.queued.pop(queue);
            let (state, target) = (&mut self.dies[die], &mut self.targets[number]);
            (state.planes, target.is_awake) = (state.write_waits, false);
            if queue.is_empty() {
                (state.write_waits, target.write_waits) = (0, 0);
            }
            context.queued.push(&mut state.command, id);
            self.awake.pop();
            self.launch(die, context);
        }
        true
    }

    /// Puts the target with the oldest write last. Returns whether each has a lone plane.
    fn sort_lone_writes(&mut self, context: &Context) -> bool {
        let mut awake = std::mem::take(&mut self.awake);
        let order = |&number: &u32| {
            let (die, plane) = self.lone_plane(number)?;
            Some(
                context.queued
                    [self.writes[die * context.geometry.planes_per_die + plane].front()?]
                .order,
            )
        };
        awake.sort_unstable_by_key(|number| std::cmp::Reverse(order(number)));
        let are_lone = awake.last().and_then(order).is_some();
        self.awake = awake;
        are_lone
    }

    /// Lets the oldest write of each plane claim it, oldest first. `heads` is scratch space.
    #[inline(always)]
    pub fn claim_queued(
        &mut self,
        heads: &mut Vec<(u64, PlaneId)>,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let planes_per_die = context.geometry.planes_per_die;
        let first_plane = context.geometry.first_plane(self.first_die);
        heads.clear();
        for &number in &self.awake {
            let target = &self.targets[number];
            for die in self.dies_of(number, if target.is_free() { target.write_waits } else { 0 }) {
                let queues =
                    ones(self.dies[die].write_waits).map(|plane| die * planes_per_die + plane);
                let head =
                    |queue: u32| self.writes[queue].front().map(|id| (&context.queued[id], queue));
                // Reads wait on a free target only after a burst, or by a policy's choice.
                if target.owes_write
                    && queues
                        .clone()
                        .filter_map(head)
                        .any(|(it, _)| self.would_pass_read(&it.transaction, context))
                {
                    reached("an erase waits for a queued read of its block");
                    continue;
                }
                let before = heads.len();
                heads.extend(
                    queues.filter_map(head).map(|(it, queue)| (it.order, first_plane + queue)),
                );
                if let Some(planes) = context.commands.lone_planes
                    && self.has_lone_program_unit(die, context)
                {
                    heads.truncate(before + planes as usize);
                }
            }
        }
        if heads.len() > 1 {
            heads.sort_unstable();
        }
        if context.chooser.is_some() {
            return self.claim_chosen(heads, context, ftl);
        }
        for &(_, plane) in heads.iter() {
            let (queue, site) = (plane - first_plane, context.sites[plane]);
            let Some(id) = self.writes[queue].front() else { continue };
            if self.accepts(&context.queued[id].transaction, plane, site, context, ftl) {
                self.claim_head(id, queue, plane, site, context);
            }
        }
    }

    /// Lets the first write of a plane's queue claim that plane.
    #[inline(always)]
    pub(super) fn claim_head(
        &mut self,
        id: u32,
        queue: u32,
        plane: PlaneId,
        site: Site,
        context: &mut Context,
    ) {
        context.queued.pop(&mut self.writes[queue]);
        let die = &mut self.dies[site.die];
        die.write_waits &= !(u64::from(self.writes[queue].is_empty()) << site.plane_in_die);
        self.targets[site.target].write_waits &=
            !(u64::from(die.write_waits == 0) << site.die_in_target);
        self.claim(id, plane, site, context);
    }

    /// Whether each plane of a die has at most one write queued, and that is a one-shot program.
    #[inline(never)]
    fn has_lone_program_unit(&self, die: u32, context: &Context) -> bool {
        ones(self.dies[die].write_waits).all(|plane| {
            let only = self.writes[die * context.geometry.planes_per_die + plane].only();
            only.is_some_and(|id| context.queued[id].transaction.operation == Operation::OneShot)
        })
    }

    #[cold]
    pub(super) fn would_pass_read(&self, write: &Transaction, context: &Context) -> bool {
        write.operation == Operation::Erase
            && self.find_read_of(&[write.at.pba()], context).is_some()
    }

    /// The dies of a chip that are free, if the channel tracks that.
    #[inline(always)]
    pub fn free_dies(&self, way: u32) -> u64 {
        self.chips[way].free
    }

    /// Whether a transaction's die can still take one of its kind in this pass.
    #[inline(always)]
    pub fn die_accepts(&self, transaction: &Transaction, site: Site, context: &Context) -> bool {
        let (target, operation) = (&self.targets[site.target], transaction.operation);
        if target.claimed == 0 {
            // A channel loads one target at a time, as a die that is half loaded can do nothing else.
            return target.is_free() && !(operation == Operation::OneShot && self.has_claimed_load);
        }
        let Some(first) = self.dies[site.die].command.front() else {
            return target.batch == operation && context.commands.interleave != Interleave::Off;
        };
        // The pages of the map have blocks of their own, so they go alone.
        let is_map = |it: &Transaction| it.is_unplaced && it.cause == Cause::Map;
        target.batch == operation
            && context.commands.has_multiplane(operation)
            && !is_map(&context.queued[first].transaction)
            && !is_map(transaction)
    }

    /// Whether a plane can take a transaction, given that its die can.
    #[inline(always)]
    pub fn plane_accepts(
        &self,
        transaction: &Transaction,
        plane: PlaneId,
        site: Site,
        context: &Context,
        ftl: &dyn DynamicAllocation,
    ) -> bool {
        let (die, bit) = (&self.dies[site.die], 1 << site.plane_in_die);
        if die.planes & bit != 0 || transaction.is_unplaced && !ftl.has_room(plane, transaction.lpn)
        {
            return false;
        }
        let Some(first) = die.command.front().map(|id| &context.queued[id].transaction) else {
            return true;
        };
        if transaction.is_unplaced {
            ftl.can_share(PlaneId(plane.0 - u32::from(site.plane_in_die)), die.planes | bit)
        } else if transaction.operation == Operation::OneShot {
            first.at.page == transaction.at.page
        } else {
            context.commands.same_row(first.at, transaction.at)
                && context.commands.same_row(first.from, transaction.from)
        }
    }

    #[inline(always)]
    pub fn accepts(
        &self,
        transaction: &Transaction,
        plane: PlaneId,
        site: Site,
        context: &Context,
        ftl: &dyn DynamicAllocation,
    ) -> bool {
        self.die_accepts(transaction, site, context)
            && self.plane_accepts(transaction, plane, site, context, ftl)
    }

    #[inline(always)]
    pub fn claim(&mut self, id: u32, plane: PlaneId, site: Site, context: &mut Context) {
        let transaction = &mut context.queued[id].transaction;
        transaction.at.plane = plane;
        let (operation, target) = (transaction.operation, &mut self.targets[site.target]);
        if transaction.is_unplaced {
            context.unplaced.push(id);
        }
        (target.claimed, target.batch) = (target.claimed | 1 << site.die_in_target, operation);
        self.has_claimed_load |= operation == Operation::OneShot;
        let die = &mut self.dies[site.die];
        context.queued.push(&mut die.command, id);
        die.planes |= 1 << site.plane_in_die;
        let chip = &mut self.chips[die.way];
        if chip.claimed == 0 {
            self.claimed_chips.push(die.way);
        }
        chip.claimed |= 1 << (site.die - die.way * context.geometry.dies_per_chip);
    }

    /// Has the FTL give a claimed program its page.
    #[inline(always)]
    pub fn place(
        &mut self,
        id: u32,
        site: Site,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let (die, Transaction { at, lpn, .. }) =
            (&self.dies[site.die], context.queued[id].transaction);
        if context.commands.multiplane_write == Use::Blind
            && die.command.front() == Some(id)
            && !die.planes.is_power_of_two()
        {
            ftl.align(PlaneId(at.plane.0 - u32::from(site.plane_in_die)), die.planes);
        }
        let (block, page) = ftl.place(at.plane, lpn);
        context.queued[id].transaction.at = Ppa { block, page, ..at };
    }

    /// Starts the claims: chips in the order in which they were first chosen, and their dies rising.
    #[inline(always)]
    pub fn launch_claims(&mut self, context: &mut Context) {
        self.has_claimed_load = false;
        for index in 0..self.claimed_chips.len() {
            let way = self.claimed_chips[index];
            for die in ones(std::mem::take(&mut self.chips[way].claimed)) {
                let die = way * context.geometry.dies_per_chip + die;
                let number = self.dies[die].target;
                let target = &mut self.targets[number];
                target.claimed &= !(1 << (die - target.first_die));
                match target.batch {
                    Operation::Read => self.launch_reads(die, context),
                    _ => self.launch(die, context),
                }
            }
        }
        self.claimed_chips.clear();
    }

    /// Under `fifo` reads claim their planes too. They then take the ordinary read path.
    #[cold]
    fn launch_reads(&mut self, die: u32, context: &mut Context) {
        let mut command = std::mem::take(&mut self.dies[die].command);
        self.dies[die].planes = 0;
        while let Some(id) = context.queued.pop(&mut command) {
            self.queue_picked_read(id, context);
        }
        let target = self.dies[die].target;
        if self.targets[target].claimed == 0 {
            self.start_picked_reads(target, context);
        }
    }

    /// Takes over a read that has waited among the writes.
    pub fn queue_picked_read(&mut self, id: u32, context: &mut Context) {
        let Queued { transaction, order, queued_ns, .. } = context.queued[id];
        context.queued.release(id);
        let site = context.sites[transaction.at.plane];
        self.groups[site.group].foreground.push(Read::new(&transaction, queued_ns, order));
        self.targets[site.target].foreground_waits |= 1 << site.group_in_target;
    }

    /// Ends a write pass. Returns whether reads that stood back for a write may go on, as none came.
    #[inline(always)]
    pub fn end_pass(&mut self, context: &Context) -> bool {
        let (is_idle, mut kept) = (self.is_idle(context.now_ns), 0);
        for index in 0..self.awake.len() {
            let number = self.awake[index];
            let target = &mut self.targets[number];
            if is_idle && target.owes_write && target.is_quiet() {
                self.forgive_burst(number);
            }
            let can_read = self.readable_groups(number) != 0;
            self.wants_read |= can_read;
            let target = &mut self.targets[number];
            target.is_awake = can_read || target.wants_write_pass();
            self.awake[kept] = number;
            kept += usize::from(target.is_awake);
        }
        self.awake.truncate(kept);
        self.wants_read && self.free_ns <= context.now_ns
    }

    #[cold]
    fn forgive_burst(&mut self, number: u32) {
        let target = &mut self.targets[number];
        target.owes_write = false;
        let spent = std::mem::take(&mut target.spent);
        self.dies_of(number, spent).for_each(|die| self.dies[die].reads_in_row = 0);
        self.refresh(number);
    }
}
