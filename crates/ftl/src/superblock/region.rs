//! A region of flash: its superblocks, and the streams that fill them a program unit at a time.

use flashlane_base::{Ppn, reached};
use flashlane_flash::{Cause, Flash};

use super::map::UnitMap;
use super::sizes::FLOOR;
use super::space::Space;
use crate::stripes::Stripes;

#[derive(Clone, Default)]
pub struct Stream {
    /// For each group of dies, its superblock with room.
    pub open: Vec<Option<u32>>,
    /// The superblocks that it keeps open: one for each group, once it has been written enough.
    pub write_points: u32,
    /// The group whose round it is.
    pub group: u32,
    /// The program unit that is being filled: its record, its next unit, and the units left in it.
    record: u32,
    pub next: Ppn,
    pub room: u32,
    pub counters: StreamCounters,
}

/// In units, but for the collections.
#[derive(Clone, Copy, Default)]
pub struct StreamCounters {
    pub writes: u64,
    /// Of data that the host wrote to this stream, wherever it lay by then.
    pub moves: u64,
    pub moved_in: u64,
    pub collections: u64,
}

#[derive(Clone)]
pub struct Region {
    pub space: Space,
    pub stripes: Stripes,
    /// Those of the placement policy, and then that of the SLC cache if there is one.
    pub streams: Vec<Stream>,
    pub dense_streams: u32,
    /// The sum over all streams.
    pub write_points: u32,
}

impl Region {
    pub fn new(space: Space, stripes: Stripes, dense_streams: u32, has_cache: bool) -> Region {
        let stream = Stream { open: vec![None; space.shape.groups as usize], ..Stream::default() };
        let streams = vec![stream; dense_streams as usize + usize::from(has_cache)];
        Region { space, stripes, streams, dense_streams, write_points: 0 }
    }

    /// Gives a stream a program unit to fill, unless that would leave under `floor` superblocks
    /// erased. `now` is the placement policy's clock.
    #[inline(always)]
    pub fn make_room(&mut self, stream: u8, floor: u32, now: u64, map: &mut UnitMap) -> bool {
        self.streams[usize::from(stream)].room > 0
            || self.begin_program_unit(stream, FLOOR, now, map)
            || floor < FLOOR && self.begin_program_unit(stream, floor, now, map)
    }

    /// Any stream with room, for a move whose own has none when no superblock is erased.
    #[cold]
    pub fn borrow_room(&mut self, now: u64, map: &mut UnitMap) -> u8 {
        reached("a move borrows the open superblock of another stream");
        let mut streams = (0..self.dense_streams).map(|stream| stream as u8);
        streams
            .find(|&stream| self.make_room(stream, 0, now, map))
            .expect("a unit is read only if it has room")
    }

    /// A stream writes a round of each group's dies in turn, passing over a group without a superblock.
    #[inline(never)]
    pub fn begin_program_unit(
        &mut self,
        number: u8,
        floor: u32,
        now: u64,
        map: &mut UnitMap,
    ) -> bool {
        let (shape, stream) = (self.space.shape, &mut self.streams[usize::from(number)]);
        for group in (stream.group..shape.groups).chain(0..stream.group) {
            let open = &mut stream.open[group as usize];
            if open.is_none() && self.space.erased_count > floor {
                *open = self.space.open(group, number, now);
                let is_new = open.is_some() && stream.write_points < shape.groups;
                stream.write_points += u32::from(is_new);
                self.write_points += u32::from(is_new);
            }
            let Some(superblock) = *open else { continue };
            map.prepare(superblock);
            let taken_units = &mut self.space.superblocks[superblock as usize].taken_units;
            (stream.next, stream.room) = (
                shape.ppn(superblock, *taken_units),
                shape.program_unit_in(self.stripes.blocks.mode(superblock)),
            );
            stream.record = self.stripes.begin(stream.next);
            *taken_units += u64::from(shape.program_unit);
            open.take_if(|_| *taken_units == shape.units);
            if shape.groups > 1 {
                stream.group = (group + u32::from(taken_units.is_multiple_of(shape.round_units())))
                    % shape.groups;
            }
            return true;
        }
        false
    }

    /// So many units, for which it has room, have joined a stream. `buffered` of them keep a slot in
    /// the write buffer until their program ends.
    #[inline(always)]
    pub fn add(&mut self, stream: u8, units: u32, cause: Cause, buffered: u32, flash: &mut Flash) {
        let stream = &mut self.streams[usize::from(stream)];
        self.space.note_placed(
            self.space.shape.split(stream.next).0,
            units,
            cause != Cause::Padding,
        );
        (stream.next, stream.room) = (stream.next + units, stream.room - units);
        self.stripes.add(stream.record, units, cause, buffered, flash);
    }

    #[inline(always)]
    pub fn note_writer(&mut self, stream: u8, tenant: u16) {
        self.stripes.note_writer(self.streams[usize::from(stream)].record, tenant);
    }

    /// Tells the probes that a stream's program unit has data which GC held back for so long.
    #[inline(always)]
    pub fn note_paced(&self, stream: u8, length_ns: u64, flash: &mut Flash) {
        flash
            .probes()
            .tell(|probe| probe.paced(self.streams[usize::from(stream)].record, length_ns));
    }
}
