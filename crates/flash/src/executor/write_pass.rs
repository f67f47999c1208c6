//! The write pass: waiting work, oldest first, claims planes; then the filled chips are launched.
//!
//! Nothing starts until the end, so channels and chips are judged as they were when it began.

use flashlane_base::store::{low_bits, ones, ones_from};
use flashlane_base::{DieId, Fault, PlaneId};
use flashlane_nand::{Interleave, Location, Operation, Use};
use flashlane_policy::allocation::Level;

use super::state::Executor;
use crate::late_binding::{LateBinding, Urgency};
use crate::work::{Cause, Work};

impl Executor {
    /// Runs on the idle channels. Of those that have just changed, queued writes may fit the `wanted`
    /// ones, and GC goes on in the `collecting` ones. Returns the channels that may now need
    /// a wake-up.
    #[inline(always)]
    pub(super) fn write_pass<B: LateBinding>(
        &mut self,
        wanted: u64,
        collecting: u64,
        binding: &mut B,
    ) -> Result<u64, Fault> {
        for channel in ones(std::mem::take(&mut self.fresh_channels) & !self.idle) {
            self.idle |= u64::from(self.is_idle(channel)) << channel;
        }
        let mut open = self.idle;
        let mut touched = 0;
        if self.in_order.is_some() {
            touched = self.claim_in_order(open, binding);
        } else if wanted != 0 && self.writes.is_channel_dynamic() {
            self.claim_queued(open, &mut open, binding);
        } else {
            ones(wanted).for_each(|channel| self.claim_queued(1 << channel, &mut open, binding));
        }
        // When no two writes can share a chip, there is nothing to put together first.
        let apart =
            self.claimed_chips.is_empty() && collecting == 0 && self.fresh_writes_are_apart();
        let mut used = 0;
        for index in 0..self.fresh.len() {
            let (id, class) = self.fresh[index];
            let is_first = self.writes.front(class).is_none();
            match is_first.then(|| self.find_plane(id, class, open, binding)).flatten() {
                Some(plane) if apart => used |= self.launch_alone(id, plane, binding)?,
                Some(plane) => self.claim(id, plane, &mut open),
                None => touched |= self.writes.push(class, id, &mut self.ops),
            }
        }
        self.fresh.clear();

        if !self.claimed_chips.is_empty() || collecting != 0 {
            used = self.launch_pass(collecting, binding)?;
        }
        self.idle &= !used;
        Ok(touched | used)
    }

    #[inline(always)]
    fn fresh_writes_are_apart(&self) -> bool {
        let mut chips = 0_u64;
        let mut is_first_on_chip = |plane| {
            let chip = 1 << (self.array.layout().of_plane(PlaneId(plane)).chip % 64);
            chips ^= chip;
            chips & chip != 0
        };
        self.fresh.len() == 1
            || self.writes.classes.are_planes()
                && self.fresh.iter().all(|&(_, plane)| is_first_on_chip(plane))
    }

    /// Returns the channel used.
    #[inline(always)]
    fn launch_alone<B: LateBinding>(
        &mut self,
        id: u32,
        plane: PlaneId,
        binding: &mut B,
    ) -> Result<u64, Fault> {
        let (location, work) = (self.array.layout().of_plane(plane), &mut self.ops[id].work);
        if !work.is_late_bound {
            self.ops.push(&mut self.dies[location.die].command, id);
            return self.launch(location.die).map(|()| 1 << location.channel);
        }
        let at = binding.place(plane, work.lpn);
        work.at = at;
        if !self.writes.classes.are_planes() {
            self.cursors.advance(location);
        }
        self.dies[location.die].command = self.ops.list_of(id);
        self.launch_page(id, at, location, Operation::Program)?;
        Ok(1 << location.channel)
    }

    /// Moved pages first, then the claims, then GC that gives way. Returns the channels used.
    #[inline(never)]
    fn launch_pass<B: LateBinding>(
        &mut self,
        collecting: u64,
        binding: &mut B,
    ) -> Result<u64, Fault> {
        for channel in ones(collecting) {
            self.program_moved_pages(channel, binding)?;
        }
        let mut used = self.launch_claims(binding)?;
        for channel in ones(collecting) {
            self.start_steps(channel, Urgency::Yielding, binding)?;
            used |= u64::from(!self.is_idle(channel)) << channel;
        }
        Ok(used)
    }

    /// Returns the channels that what is left may be waiting for.
    #[inline(never)]
    fn claim_in_order<B: LateBinding>(&mut self, mut open: u64, binding: &B) -> u64 {
        while let Some(id) = self.in_order.and_then(|queue| queue.front()) {
            let class = self.class_of(&self.ops[id].work);
            let Some(plane) = self.find_plane(id, class, open, binding) else {
                self.writes.want_every_way(true);
                return low_bits(self.geometry.channels);
            };
            self.in_order.as_mut().and_then(|queue| self.ops.pop(queue));
            self.claim(id, plane, &mut open);
        }
        self.writes.want_every_way(false);
        0
    }

    /// Once the oldest of a class fits nowhere, nor does the rest of it, which has the same choices.
    #[inline(never)]
    fn claim_queued<B: LateBinding>(&mut self, channels: u64, open: &mut u64, binding: &B) {
        let mut ways = 0;
        for channel in ones(channels) {
            let free_chips = self.channels[channel].free_chips;
            *open &= !(u64::from(free_chips == 0) << channel);
            ways |= free_chips;
        }
        let Executor { writes, ops, heads, .. } = self;
        heads.clear();
        writes.for_each_waiting(channels.trailing_zeros(), ways, |class| {
            heads.extend(writes.front(class).map(|id| (ops[id].order, class)));
        });
        if heads.len() > 1 {
            heads.sort_unstable_by_key(|&(order, _)| std::cmp::Reverse(order));
        }
        while *open & channels != 0
            && let Some((_, class)) = self.heads.pop()
            && let Some(id) = self.writes.front(class)
        {
            let Some(plane) = self.find_plane(id, class, *open, binding) else { continue };
            self.writes.pop(class, &self.ops);
            self.claim(id, plane, open);
            if let Some(next) =
                self.writes.front(class).filter(|_| !self.writes.classes.are_planes())
            {
                let order = self.ops[next].order;
                let place = self.heads.partition_point(|&(other, _)| other > order);
                self.heads.insert(place, (order, class));
            }
        }
    }

    #[inline(always)]
    fn find_plane<B: LateBinding>(
        &self,
        id: u32,
        class: u32,
        open: u64,
        binding: &B,
    ) -> Option<PlaneId> {
        let work = &self.ops[id].work;
        let plane = match work.is_late_bound {
            true if !self.writes.classes.are_planes() => {
                return self.choose_plane(work, class, open, binding);
            }
            true => Some(PlaneId(class)).filter(|&plane| binding.has_room(plane, work.lpn))?,
            false if work.operation == Operation::OneShot && !self.may_load(work.at) => {
                return None;
            }
            false => work.at.plane,
        };
        let location = self.array.layout().of_plane(plane);
        let chip = &self.chips[location.chip];
        let is_free = (open >> location.channel) & (chip.free >> location.die_in_chip) & 1 != 0;
        (is_free && (chip.claimed == 0 || self.fits_claimed_chip(work, location, binding)))
            .then_some(plane)
    }

    /// Searches from the outside in, each level from its cursor.
    #[inline(never)]
    fn choose_plane<B: LateBinding>(
        &self,
        work: &Work,
        class: u32,
        open: u64,
        binding: &B,
    ) -> Option<PlaneId> {
        let &[channels, ways, dies, planes] = self.writes.classes.allowed(class);
        let from = |set, level, parent| ones_from(set, self.cursors.at(level, parent));
        let pool =
            self.cursors.pool_of(self.chip_at(channels.trailing_zeros(), ways.trailing_zeros()));
        for channel in from(channels & open, Level::Channel, pool) {
            let state = &self.channels[channel];
            let parent = self.cursors.channel_in(pool, channel);
            for way in from(ways & state.free_chips & !state.closed_chips, Level::Way, parent) {
                let chip = self.chip_at(channel, way);
                let open_dies = self.open_dies(chip, Operation::Program);
                for die in from(dies & open_dies, Level::Die, chip) {
                    let die = self.first_die(chip) + die;
                    let first = self.geometry.first_plane(die);
                    let claimed = self.dies[die].claimed_planes;
                    if claimed != 0 && !self.may_join(die, work) {
                        continue;
                    }
                    let found = from(planes & !claimed, Level::Plane, die.0).find(|&plane| {
                        binding.has_room(first + plane, work.lpn)
                            && (claimed == 0 || binding.can_share(first, claimed | 1 << plane))
                    });
                    if let Some(plane) = found {
                        return Some(first + plane);
                    }
                }
            }
        }
        None
    }

    /// Whether work for one plane can join what its chip has taken in this pass.
    #[inline(never)]
    fn fits_claimed_chip<B: LateBinding>(
        &self,
        work: &Work,
        location: Location,
        binding: &B,
    ) -> bool {
        let (die, plane) = (&self.dies[location.die], 1 << location.plane_in_die);
        if self.open_dies(location.chip, work.operation) >> location.die_in_chip & 1 == 0
            || die.claimed_planes & plane != 0
        {
            return false;
        }
        let Some(first) = die.command.front().map(|id| &self.ops[id].work) else { return true };
        self.may_join(location.die, work)
            && match work.is_late_bound {
                true => binding
                    .can_share(self.geometry.first_plane(location.die), die.claimed_planes | plane),
                false if work.operation == Operation::OneShot => first.at.page == work.at.page,
                false => {
                    self.commands.same_row(first.at, work.at)
                        && self.commands.same_row(first.from, work.from)
                }
            }
    }

    /// The dies of a chip that can still take an operation in this pass.
    #[inline]
    fn open_dies(&self, chip: u32, operation: Operation) -> u64 {
        let chip = &self.chips[chip];
        let mixes = self.commands.interleave == Interleave::Independent;
        if chip.claimed == 0 || chip.batch == operation || mixes {
            chip.free & !chip.closed
        } else {
            0
        }
    }

    /// Whether work is of the kind that a die's command carries. Map pages have their own blocks,
    /// so they go alone.
    #[inline]
    fn may_join(&self, die: DieId, work: &Work) -> bool {
        self.dies[die].command.front().is_some_and(|first| {
            let first = &self.ops[first].work;
            let is_map = |work: &Work| work.is_late_bound && work.cause == Cause::Map;
            first.operation == work.operation && !is_map(first) && !is_map(work)
        })
    }

    #[inline(always)]
    fn claim(&mut self, id: u32, plane: PlaneId, open: &mut u64) {
        let location = self.array.layout().of_plane(plane);
        let Work { operation, is_late_bound, .. } = self.ops[id].work;
        if is_late_bound {
            self.claims.push((id, plane));
            if !self.writes.classes.are_planes() {
                self.cursors.advance(location);
            }
        } else if operation == Operation::OneShot {
            self.reserve_for_loading(location);
        }
        let die = &mut self.dies[location.die];
        self.ops.push(&mut die.command, id);
        die.claimed_planes |= 1 << location.plane_in_die;
        let is_full = die.claimed_planes == low_bits(self.geometry.planes_per_die)
            || !self.commands.has_multiplane(operation);

        let chip = &mut self.chips[location.chip];
        if chip.claimed == 0 {
            chip.batch = operation;
            self.claimed_chips.push(location.chip);
        }
        chip.claimed |= 1 << location.die_in_chip;
        if is_full || self.commands.interleave == Interleave::Off {
            self.close(location, is_full, open);
        }
    }

    /// Closes whatever a claim has filled, so that the rest of the pass need not try it.
    #[inline(never)]
    fn close(&mut self, location: Location, die_is_full: bool, open: &mut u64) {
        let (chip, die) = (&mut self.chips[location.chip], 1 << location.die_in_chip);
        chip.closed |= if self.commands.interleave == Interleave::Off { !die } else { 0 };
        chip.closed |= if die_is_full { die } else { 0 };
        if chip.free & !chip.closed == 0 {
            let channel = &mut self.channels[location.channel.into()];
            channel.closed_chips |= 1 << location.chip_in_channel;
            if channel.free_chips & !channel.closed_chips == 0 {
                *open &= !(1 << location.channel);
            }
        }
    }

    /// Returns the channels used.
    #[inline(always)]
    fn launch_claims<B: LateBinding>(&mut self, binding: &mut B) -> Result<u64, Fault> {
        // In the order of claiming, so that of two writes to one page the later wins.
        for &(id, plane) in &self.claims {
            if self.commands.multiplane_write == Use::Blind {
                let location = self.array.layout().of_plane(plane);
                let planes = std::mem::take(&mut self.dies[location.die].claimed_planes);
                if planes.count_ones() > 1 {
                    binding.align(self.geometry.first_plane(location.die), planes);
                }
            }
            let work = &mut self.ops[id].work;
            work.at = binding.place(plane, work.lpn);
        }
        self.claims.clear();
        let mut used = 0;
        for index in 0..self.claimed_chips.len() {
            let number = self.claimed_chips[index];
            let chip = &mut self.chips[number];
            chip.closed = 0;
            for die in ones(std::mem::take(&mut chip.claimed)) {
                let die = self.first_die(number) + die;
                let state = &mut self.dies[die];
                state.claimed_planes = 0;
                self.channels[state.location.channel.into()].closed_chips = 0;
                used |= 1 << state.location.channel;
                self.launch(die)?;
            }
        }
        self.claimed_chips.clear();
        Ok(used)
    }
}
