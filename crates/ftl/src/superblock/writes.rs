//! Putting units in streams, and holding the host back while GC has not earned it the room.

use flashlane_base::{Ppn, reached};
use flashlane_flash::{Cause, Data, FlashPort, PageWrite, Ticket, Wait};
use flashlane_policy::placement::HostWrite;

use super::sizes::FLOOR;
use super::state::{Held, SuperblockFtl};

impl SuperblockFtl {
    /// Lets through what is held, as far as it can go.
    #[inline]
    pub(super) fn release_held(&mut self, port: &mut dyn FlashPort) {
        while let Some((mut held, since_ns)) = self.held.pop_front() {
            // Without a victim nothing paces the host, and a whole buffer could slip through.
            if self.victims.is_empty() {
                self.take_victim();
            }
            let (Held::Write(PageWrite { ticket, .. }, _) | Held::Trim(_, ticket)) = held;
            if !self.try_to_apply(&mut held, port) {
                self.held.push_front((held, since_ns));
                break;
            }
            port.waited(ticket, since_ns, Wait::Background);
        }
    }

    #[inline]
    pub(super) fn apply_or_hold(&mut self, mut held: Held, port: &mut dyn FlashPort) {
        if !(self.held.is_empty() && self.try_to_apply(&mut held, port)) {
            self.held.push_back((held, port.now_ns()));
        }
    }

    #[inline]
    fn try_to_apply(&mut self, held: &mut Held, port: &mut dyn FlashPort) -> bool {
        let (PageWrite { lpn, data, ticket, hint }, chosen) = match held {
            Held::Write(write, chosen) => (*write, chosen),
            &mut Held::Trim(lpn, ticket) => {
                self.unmap_unit(lpn);
                port.answer(ticket, Data::NONE);
                return true;
            }
        };
        if !self.host_may_place() {
            return false;
        }
        let old = self.map.get(lpn).map(|old| self.stripes.blocks.superblock_of(old));
        let old_stream = old.map(|it| self.space.superblocks[it as usize].stream);
        let stream = *chosen.get_or_insert_with(|| {
            self.placement.on_write(HostWrite { lpn, now: self.now, hint, old_stream })
        });
        if !self.make_room(stream, FLOOR, port) {
            reached("a write waits at the floor of erased superblocks");
            return false;
        }
        old.inspect(|&superblock| self.invalidate(superblock, 1));
        let ppn = self.place(stream, data, Some(ticket), Cause::Host, port);
        self.map.set(lpn, ppn, stream);
        self.counters.note_program(lpn);
        self.streams[usize::from(stream)].counters.writes += 1;
        self.credit_units = self.credit_units.saturating_sub(1);
        self.now += 1;
        true
    }

    #[inline]
    fn host_may_place(&self) -> bool {
        let space = &self.space;
        if !self.victims.is_empty() && self.credit_units == 0 {
            return false;
        }
        // No victim needs more than a superblock.
        space.erased_count as usize > self.victims.len() + 1 || {
            let owed_units =
                if self.victims.is_empty() { space.shape.units } else { self.unmoved_units() };
            space.free_units_soon() > owed_units && space.free_units > self.reading_units
        }
    }

    /// Gives a stream a program unit to fill, unless that would leave under `floor` superblocks erased.
    #[inline]
    pub(super) fn make_room(&mut self, stream: u8, floor: u32, port: &mut dyn FlashPort) -> bool {
        self.streams[usize::from(stream)].filling.is_some()
            || self.begin_program_unit(stream, FLOOR, port)
            || floor < FLOOR && self.begin_program_unit(stream, floor, port)
    }

    /// A stream writes a round of each group's dies in turn, passing over a group without a superblock.
    #[inline(never)]
    pub(super) fn begin_program_unit(
        &mut self,
        number: u8,
        floor: u32,
        port: &mut dyn FlashPort,
    ) -> bool {
        let (shape, stream) = (self.space.shape, &mut self.streams[usize::from(number)]);
        for group in (stream.group..shape.groups).chain(0..stream.group) {
            let open = &mut stream.open[group as usize];
            if open.is_none() && self.space.erased_count > floor {
                *open = self.space.open(group, number, self.now);
                let is_new = open.is_some() && stream.write_points < shape.groups;
                stream.write_points += u32::from(is_new);
                self.write_points += u32::from(is_new);
            }
            let Some(superblock) = *open else { continue };
            let taken_units = &mut self.space.superblocks[superblock as usize].taken_units;
            let record =
                self.stripes.begin(self.stripes.blocks.ppn(superblock, *taken_units), port);
            *taken_units += u64::from(shape.program_unit);
            open.take_if(|_| *taken_units == shape.units);
            stream.group =
                (group + u32::from(taken_units.is_multiple_of(shape.round_units()))) % shape.groups;
            stream.filling = Some((record, superblock));
            return true;
        }
        false
    }

    /// Adds a unit to a stream that has been given room.
    #[inline]
    pub(super) fn place(
        &mut self,
        stream: u8,
        data: Data,
        ticket: Option<Ticket>,
        cause: Cause,
        port: &mut dyn FlashPort,
    ) -> Ppn {
        let filling = &mut self.streams[usize::from(stream)].filling;
        let (record, superblock) = filling.expect("the stream has been given room");
        let (ppn, is_full) = self.stripes.add(record, data, ticket, cause, port);
        filling.take_if(|_| is_full);
        self.space.note_placed(superblock, cause != Cause::Padding);
        ppn
    }
}
