//! The write pass: waiting work, oldest first, claims planes; then the filled chips are launched.
//!
//! Nothing starts until the end, so channels and chips are judged as they were when it began.

use flashlane_nand::{Interleave, Operation, Site, Use};

use super::{Placer, Scheduler};
use crate::allocation::Level;
use crate::error::Fault;
use crate::store::{low_bits, ones, ones_from};
use crate::work::{Cause, Lpa, Work};

impl Scheduler {
    /// Returns the channels that it used, out of the idle ones that it was given.
    #[inline]
    pub(super) fn write_pass<P: Placer + ?Sized>(
        &mut self,
        channels: u64,
        placer: &mut P,
    ) -> Result<u64, Fault> {
        if self.in_order.is_some() {
            self.claim_in_order(channels, placer);
        } else if self.writes.roams() {
            self.claim_by_class(channels, placer);
        } else {
            ones(channels).for_each(|channel| self.claim_by_class(1 << channel, placer));
        }
        if self.claims.is_empty() { Ok(0) } else { self.launch_claims(placer) }
    }

    fn claim_in_order<P: Placer + ?Sized>(&mut self, mut open: u64, placer: &P) {
        while let Some(id) = self.in_order.and_then(|queue| queue.front()) {
            let Some(plane) = self.find_plane(id, open, placer) else { return };
            self.in_order.as_mut().and_then(|queue| self.ops.pop(queue));
            self.claim(id, plane, &mut open);
        }
    }

    /// Once the oldest of a class fits nowhere, nor does the rest of it, which has the same choices.
    #[inline]
    fn claim_by_class<P: Placer + ?Sized>(&mut self, channels: u64, placer: &P) {
        let (mut open, mut ways) = (0, 0);
        for channel in ones(channels) {
            let free_chips = self.channels[channel as usize].free_chips;
            open |= u64::from(free_chips != 0) << channel;
            ways |= free_chips;
        }
        if open == 0 {
            return;
        }
        let Scheduler { writes, ops, heads, .. } = self;
        heads.clear();
        writes.for_each_waiting(open.trailing_zeros(), ways, |class| {
            heads.extend(writes.front(class).map(|id| (ops[id].order, class)));
        });
        if heads.len() > 1 {
            heads.sort_unstable_by_key(|&(order, _)| std::cmp::Reverse(order));
        }
        while open != 0
            && let Some((_, class)) = self.heads.pop()
            && let Some(id) = self.writes.front(class)
        {
            let Some(plane) = self.find_plane(id, open, placer) else { continue };
            self.writes.pop(class, &self.ops);
            self.claim(id, plane, &mut open);
            if let Some(next) = self.writes.front(class) {
                let order = self.ops[next].order;
                let place = self.heads.partition_point(|&(other, _)| other > order);
                self.heads.insert(place, (order, class));
            }
        }
    }

    #[inline]
    fn find_plane<P: Placer + ?Sized>(&self, id: u32, open: u64, placer: &P) -> Option<u32> {
        let work = &self.ops[id].work;
        match work.unplaced {
            Some(lpa) => self.choose_plane(work, lpa, open, placer),
            None => self.fixed_page_fits(work, open).then_some(work.at.plane),
        }
    }

    /// Searches from the outside in, each level from its cursor.
    #[inline]
    fn choose_plane<P: Placer + ?Sized>(
        &self,
        work: &Work,
        lpa: Lpa,
        open: u64,
        placer: &P,
    ) -> Option<u32> {
        let classes = &self.writes.classes;
        let &[channels, ways, dies, planes] = classes.allowed(classes.of(lpa));
        let from = |set, level, parent| ones_from(set, self.cursors.at(level, parent));
        for channel in from(channels & open, Level::Channel, 0) {
            let state = &self.channels[channel as usize];
            for way in from(ways & state.free_chips & !state.closed_chips, Level::Way, channel) {
                let chip = channel * self.geometry.chips_per_channel + way;
                let open_dies = self.open_dies(chip, Operation::Program);
                for die in from(dies & open_dies, Level::Die, chip) {
                    let die = chip * self.geometry.dies_per_chip + die;
                    let first = die * self.geometry.planes_per_die;
                    let claimed = self.dies[die as usize].claimed_planes;
                    if claimed != 0 && !self.may_join(die, work) {
                        continue;
                    }
                    let found = from(planes & !claimed, Level::Plane, die).find(|plane| {
                        placer.has_room(first + plane, lpa)
                            && (claimed == 0 || placer.can_share(first, claimed | 1 << plane))
                    });
                    if let Some(plane) = found {
                        return Some(first + plane);
                    }
                }
            }
        }
        None
    }

    fn fixed_page_fits(&self, work: &Work, open: u64) -> bool {
        let site = self.array.layout().of_plane(work.at.plane);
        let die = &self.dies[site.die as usize];
        if open >> site.channel & 1 == 0
            || self.open_dies(site.chip, work.operation) >> site.die_in_chip & 1 == 0
            || die.claimed_planes >> site.plane_in_die & 1 != 0
        {
            return false;
        }
        die.command.front().is_none_or(|first| {
            let first = &self.ops[first].work;
            self.may_join(site.die, work)
                && self.commands.same_row(first.at, work.at)
                && self.commands.same_row(first.from, work.from)
        })
    }

    /// The dies of a chip that can still take an operation in this pass.
    #[inline]
    fn open_dies(&self, chip: u32, operation: Operation) -> u64 {
        let chip = &self.chips[chip as usize];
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
    fn may_join(&self, die: u32, work: &Work) -> bool {
        self.dies[die as usize].command.front().is_some_and(|first| {
            let first = &self.ops[first].work;
            let is_map = |work: &Work| work.unplaced.is_some() && work.cause == Cause::Map;
            first.operation == work.operation && !is_map(first) && !is_map(work)
        })
    }

    /// Gives a plane to an operation, and closes whatever that fills.
    #[inline]
    fn claim(&mut self, id: u32, plane: u32, open: &mut u64) {
        let site = self.array.layout().of_plane(plane);
        let Work { operation, unplaced, .. } = self.ops[id].work;
        self.claims.push((id, plane));
        if unplaced.is_some() {
            self.cursors.advance(site);
        }
        let die = &mut self.dies[site.die as usize];
        self.ops.push(&mut die.command, id);
        die.claimed_planes |= 1 << site.plane_in_die;

        let (chip, die_bit) = (&mut self.chips[site.chip as usize], 1 << site.die_in_chip);
        if chip.claimed == 0 {
            chip.batch = operation;
            self.claimed_chips.push(Site { die: site.die - u32::from(site.die_in_chip), ..site });
        }
        chip.claimed |= die_bit;
        if self.commands.interleave == Interleave::Off {
            chip.closed |= !die_bit;
        }
        let all_planes = low_bits(self.geometry.planes_per_die);
        if die.claimed_planes == all_planes || !self.commands.has_multiplane(operation) {
            chip.closed |= die_bit;
            if chip.free & !chip.closed == 0 {
                let channel = &mut self.channels[site.channel as usize];
                channel.closed_chips |= 1 << site.chip_in_channel;
                if channel.free_chips & !channel.closed_chips == 0 {
                    *open &= !(1 << site.channel);
                }
            }
        }
    }

    fn launch_claims<P: Placer + ?Sized>(&mut self, placer: &mut P) -> Result<u64, Fault> {
        let blind = self.commands.multiplane_write == Use::Blind;
        // In the order of claiming, so that of two writes to one page the later wins.
        for index in 0..self.claims.len() {
            let (id, plane) = self.claims[index];
            let site = self.array.layout().of_plane(plane);
            let planes = std::mem::take(&mut self.dies[site.die as usize].claimed_planes);
            if let Some(lpa) = self.ops[id].work.unplaced {
                if blind && planes & planes.wrapping_sub(1) != 0 {
                    placer.align(plane - u32::from(site.plane_in_die), planes);
                }
                self.ops[id].work.at = placer.place(plane, lpa);
            }
        }
        self.claims.clear();
        let mut used = 0;
        for index in 0..self.claimed_chips.len() {
            let site = self.claimed_chips[index];
            let chip = &mut self.chips[site.chip as usize];
            let dies = std::mem::take(&mut chip.claimed);
            chip.closed = 0;
            self.channels[site.channel as usize].closed_chips = 0;
            self.launch(site, dies)?;
            used |= 1 << site.channel;
        }
        self.claimed_chips.clear();
        Ok(used)
    }
}
