//! Writes: they claim planes, oldest first, the FTL places them, and then their chips start.

use flashlane_base::store::ones;
use flashlane_base::{Lpn, PlaneId, Ppa};
use flashlane_nand::{Operation, Use};

use super::state::{Plane, Reservations, Write};
use crate::allocation::DynamicAllocation;
use crate::channel::Context;
use crate::flash::Flash;
use crate::transaction::Cause;

impl Reservations {
    #[inline(always)]
    pub(super) fn queue_write(&mut self, lpn: Lpn, waiter: u32, flash: &Flash) {
        self.submitted += 1;
        let (order, queued_ns) = (self.submitted, flash.context.now_ns);
        let id = self.writes.insert(Write { lpn, order, queued_ns, waiter });
        let class = flash.scheduler.classes().of(lpn);
        if let Some(classes) = &mut self.classes {
            return self.fresh |= classes.push(class, id, &mut self.writes);
        }
        let plane = &mut self.planes[PlaneId(class)];
        self.writes.push(&mut plane.writes, id);
        self.chips[plane.chip].writing |= plane.bit;
        self.buses[plane.channel].writing |= 1 << plane.way;
        self.dirty |= 1 << plane.channel;
    }

    /// The write pass of an idle channel, whose writes wait at their planes.
    #[inline(always)]
    pub(super) fn start_static_writes(
        &mut self,
        channel: u32,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
        programmed: &mut impl FnMut(u32, u64),
    ) {
        let bus = &self.buses[channel];
        let (first_chip, loaded) = (bus.first_chip, bus.loaded);
        let mut ways = self.free_among(bus, bus.writing & !bus.held, context.now_ns);
        if loaded != 0 {
            self.program_moved_pages(channel, context);
        }
        while ways != 0 {
            let way = match ways.is_power_of_two() {
                true => ways.trailing_zeros(),
                false => self.oldest_way(first_chip, ways, ftl),
            };
            ways &= !(1 << way);
            let chip = &self.chips[first_chip + way];
            let (waiting, first_plane) = (chip.writing, chip.first_plane);
            let claimed = match waiting.is_power_of_two() {
                true => self.claim_lone(first_plane + waiting.trailing_zeros(), context, ftl),
                false => self.claim_planes(first_chip + way, context, ftl),
            };
            self.start_programs(first_chip + way, claimed, context, programmed);
        }
    }

    /// The way whose chip has the oldest write that there is room for.
    #[inline(always)]
    fn oldest_way(&self, first_chip: u32, ways: u64, ftl: &dyn DynamicAllocation) -> u32 {
        let mut oldest = (u64::MAX, ways.trailing_zeros());
        for way in ones(ways) {
            let chip = &self.chips[first_chip + way];
            for plane in ones(chip.writing).map(|plane| chip.first_plane + plane) {
                let Write { order, lpn, .. } = self.writes[self.first_write(plane)];
                if order < oldest.0 && ftl.has_room(plane, lpn) {
                    oldest = (order, way);
                }
            }
        }
        oldest.1
    }

    #[inline(always)]
    fn first_write(&self, plane: PlaneId) -> u32 {
        self.planes[plane].writes.front().expect("the plane has a write waiting")
    }

    /// Gives a plane to its oldest write, and has that placed. Returns the plane as a set of its
    /// chip's, which is empty if it has no room.
    #[inline(always)]
    fn claim_lone(
        &mut self,
        plane: PlaneId,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) -> u64 {
        if !ftl.has_room(plane, self.writes[self.first_write(plane)].lpn) {
            return 0;
        }
        let bit = self.claim_first(plane);
        self.place(plane, context, ftl);
        bit
    }

    /// The same for all planes of a chip, as far as they can share their dies' commands.
    #[inline(never)]
    fn claim_planes(
        &mut self,
        chip: u32,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) -> u64 {
        let (first_plane, mut claimed) = (self.chips[chip].first_plane, 0);
        self.heads.clear();
        for plane in ones(self.chips[chip].writing).map(|plane| first_plane + plane) {
            self.heads.push((self.writes[self.first_write(plane)].order, plane.0));
        }
        self.heads.sort_unstable();
        for index in 0..self.heads.len() {
            let plane = PlaneId(self.heads[index].1);
            let lpn = self.writes[self.first_write(plane)].lpn;
            if self.accepts(plane, lpn, claimed, context, ftl) {
                claimed |= self.claim_first(plane);
            }
        }
        ones(claimed).for_each(|plane| self.place(first_plane + plane, context, ftl));
        claimed
    }

    #[inline(always)]
    fn claim_first(&mut self, plane: PlaneId) -> u64 {
        let plane = &mut self.planes[plane];
        plane.claim = self.writes.pop(&mut plane.writes).expect("the plane has a write waiting");
        if plane.writes.is_empty() {
            let chip = &mut self.chips[plane.chip];
            chip.writing &= !plane.bit;
            self.buses[plane.channel].writing &= !(u64::from(chip.writing == 0) << plane.way);
        }
        plane.bit
    }

    /// Whether a plane can take a write, when this set of its chip's planes has been claimed.
    #[inline(always)]
    pub(super) fn accepts(
        &self,
        number: PlaneId,
        lpn: Lpn,
        claimed: u64,
        context: &Context,
        ftl: &dyn DynamicAllocation,
    ) -> bool {
        let plane = &self.planes[number];
        let can_share = |partners: u64| {
            let first = plane.die_bits.trailing_zeros();
            let planes = (partners | plane.bit) >> first;
            context.commands.multiplane_write != Use::Off
                && ftl.can_share(self.chips[plane.chip].first_plane + first, planes)
        };
        let partners = claimed & plane.die_bits;
        claimed & plane.bit == 0
            && (partners == 0 || can_share(partners))
            && ftl.has_room(number, lpn)
    }

    #[inline(always)]
    pub(super) fn place(
        &mut self,
        number: PlaneId,
        context: &mut Context,
        ftl: &mut dyn DynamicAllocation,
    ) {
        let plane = &mut self.planes[number];
        plane.page = ftl.place(number, self.writes[plane.claim].lpn).1;
        context.has_asked_ftl = true;
    }

    /// Starts the programs of these planes of a chip, die by die.
    #[inline(always)]
    pub(super) fn start_programs(
        &mut self,
        chip: u32,
        mut claimed: u64,
        context: &mut Context,
        programmed: &mut impl FnMut(u32, u64),
    ) {
        let (first_plane, all) = (self.chips[chip].first_plane, claimed);
        while claimed != 0 {
            let first = first_plane + claimed.trailing_zeros();
            let (page, planes) = (self.planes[first].page, claimed & self.planes[first].die_bits);
            claimed &= !planes;
            let count = if planes & (planes - 1) == 0 { 1 } else { count_many(planes) };
            let (start_ns, end_ns) =
                self.reserve_program(first, page, count, planes != all, context);
            for plane in ones(planes).map(|plane| first_plane + plane) {
                let id = self.planes[plane].claim;
                let Write { queued_ns, waiter, .. } = self.writes[id];
                self.writes.release(id);
                context.count_host_program(plane, start_ns - queued_ns);
                programmed(waiter, end_ns);
            }
        }
    }

    /// Starts a die's program of this page on so many planes. Returns its start and its end.
    #[inline(always)]
    pub(super) fn reserve_program(
        &mut self,
        plane: PlaneId,
        page: u32,
        planes: u32,
        is_interleaved: bool,
        context: &mut Context,
    ) -> (u64, u64) {
        let (&Plane { channel, chip, die, .. }, media) = (&self.planes[plane], &context.media);
        let (bus, at) = (&mut self.buses[channel], Ppa { plane, page, block: 0 });
        let length_ns = u64::from(planes) * media.channel_ns(Operation::Program);
        let start_ns = bus.reserve(context.now_ns, length_ns);
        let end_ns = bus.free_ns + media.cell_ns(Operation::Program, at, at);
        self.dies[die].occupy(start_ns, end_ns);
        let chip = &mut self.chips[chip];
        chip.free_ns = chip.free_ns.max(end_ns);
        context.counters.count_mix(Operation::Program, planes, planes.into(), is_interleaved);
        (start_ns, end_ns)
    }
}

/// Out of line, or the compiler counts the bits of every set, which without `popcnt` is slow.
#[inline(never)]
fn count_many(planes: u64) -> u32 {
    planes.count_ones()
}

impl Context {
    #[inline(always)]
    pub(super) fn count_host_program(&mut self, plane: PlaneId, waited_ns: u64) {
        self.counters.plane_programs[plane] += 1;
        self.counters.programs[Cause::Host as usize] += 1;
        self.counters.program_wait_ns += u128::from(waited_ns);
    }
}
