//! GC's work: reading the collector's victims, moving their valid units, and erasing them.

use flashlane_base::{Lpn, reached};
use flashlane_flash::{Cause, Data, Flash};
use flashlane_nand::CellMode;

use super::collector::{GcRead, Victim};
use super::space::{State, Superblock};
use super::state::SuperblockFtl;
use crate::gc_mode::GcMode;
use crate::stripes::Shape;

impl SuperblockFtl {
    /// Goes on with GC and with the writes that are held, until both have to wait.
    #[inline(always)]
    pub(super) fn advance(&mut self, flash: &mut Flash) {
        loop {
            if self.durability.is_busy {
                self.advance_durability(flash);
            }
            if !self.held.is_empty()
                && (self.collector.credit_units > 0
                    || self.collector.victims.is_empty()
                    || self.slc.is_some())
            {
                self.release_held(flash);
            }
            if !(self.take_victim(flash) | self.read_victims(flash)) {
                break;
            }
        }
        if self.durability.is_busy {
            self.force_erase_if_stuck(flash);
        }
        // Retired superblocks can leave a write without room, and nothing under way that would make any.
        if self.region.space.retired_count > 0
            && self.host_waits()
            && self.collector.victims.is_empty()
            && self.region.stripes.is_idle()
        {
            flash.wear_out();
        }
    }

    /// Whether a write, or the padding for a flush, waits for room.
    #[inline(always)]
    pub(super) fn host_waits(&self) -> bool {
        !self.held.is_empty() | self.durability.lacks_room
    }

    /// Returns whether it took one.
    #[inline(always)]
    pub(super) fn take_victim(&mut self, flash: &mut Flash) -> bool {
        if self.slc.is_some() && self.take_fold(flash)
            || self.reclaims.is_active && self.take_reclaim()
        {
            return true;
        }
        let Some(number) = self.collector.take_victim(&mut self.region) else { return false };
        self.report_victim(number);
        self.count_victim();
        self.reclaims.owes_gc = false;
        true
    }

    /// Tells the placement policy of a victim.
    pub(super) fn report_victim(&mut self, number: u32) {
        let Superblock { stream, opened_at, .. } = self.region.space.superblocks[number as usize];
        self.placement.on_collect(stream, self.written_units - opened_at);
    }

    /// Reads what the host's pace calls for, a program unit of each victim in turn. Returns whether a
    /// victim has been emptied.
    #[inline(always)]
    fn read_victims(&mut self, flash: &mut Flash) -> bool {
        let mut waiting_victims = 0;
        while waiting_victims < self.collector.victims.len() {
            let (victim, space) = (&self.collector.victims[0], &self.region.space);
            let valid_units = space.valid_in(victim.number);
            if valid_units == 0 && victim.reading_units == 0 {
                self.erase_first_victim(flash);
                return true;
            }
            let is_urgent =
                self.host_waits() | self.reclaims.is_active | (self.collector.mode == GcMode::Now);
            if !self.collector.wants_more(victim, valid_units, is_urgent, &space.shape) {
                return false;
            }
            let has_read = victim.searched < space.superblocks[victim.number as usize].taken_units
                && valid_units > 0
                && self.read_program_unit(flash);
            waiting_victims = if has_read { 0 } else { waiting_victims + 1 };
            if self.collector.victims.len() > 1 {
                self.collector.victims.rotate_left(1);
            }
        }
        false
    }

    /// Reads the first victim's valid units up to the end of a program unit, as far as they are sure
    /// of room. Returns whether it got any further.
    #[inline(never)]
    fn read_program_unit(&mut self, flash: &mut Flash) -> bool {
        let Victim { number, searched, .. } = self.collector.victims[0];
        let (shape, free_units) = (self.region.space.shape, self.region.space.free_units);
        let Superblock { initial_units, cause, mode, .. } =
            self.region.space.superblocks[number as usize];
        let next = (searched + 1).next_multiple_of(shape.program_unit.into());
        let end = next - u64::from(shape.program_unit - shape.program_unit_in(mode));
        if searched < initial_units {
            let origin = self.placement.initial_streams().map_or(0, |[written, _]| written);
            self.map.spell_out(number, searched..end, origin);
        }
        let mut first = shape.ppn(number, searched);
        let mut cell = self.map.owner_cell(first);
        if searched >= initial_units {
            let owners =
                (cell..cell + (end - searched) as usize).filter_map(|cell| self.map.owner(cell));
            owners.for_each(|key| self.map.prefetch(key));
        }
        let (collector, mut offset) = (&mut self.collector, searched);
        while offset < end {
            let mut units = 0;
            for unit in 0..shape.units_per_page {
                units +=
                    u32::from(self.map.valid_owner(cell + unit as usize, first + unit).is_some());
            }
            if collector.reading_units + u64::from(units) > free_units {
                reached("a move waits for an erase to make room");
                break;
            }
            if units > 0 {
                let id = collector.reads.insert(GcRead { first, units });
                flash.submit(self.region.stripes.own_read(first, units, cause, id));
                collector.victims[0].reading_units += u64::from(units);
                collector.reading_units += u64::from(units);
                collector.buffered_units += u64::from(units);
            }
            (first, cell, offset) = (
                first + shape.units_per_page,
                cell + shape.units_per_page as usize,
                offset + u64::from(shape.units_per_page),
            );
        }
        collector.victims[0].searched = if offset == end { next } else { offset };
        offset > searched
    }

    /// Moves the units that a read has brought, unless they have been overwritten meanwhile.
    #[inline(always)]
    pub(super) fn gc_read_ended(&mut self, id: u32, page_data: Data, flash: &mut Flash) {
        let GcRead { first, units: read_units } = self.collector.reads[id];
        self.collector.reads.release(id);
        if self.cached_map.is_some() {
            self.note_moves_in_cached_map(first, flash);
        }
        let Shape { units_per_page, .. } = self.region.space.shape;
        let (number, first_cell) =
            (self.region.space.shape.split(first).0, self.map.owner_cell(first));
        let Superblock { cause, stream: from, valid_units, mode, .. } =
            self.region.space.superblocks[number as usize];
        let now = self.written_units;
        // A fold takes each unit to the stream that the host wrote it to.
        let is_fold = mode == CellMode::Slc;
        let asks_each = self.placement_needs.each_move && !is_fold;
        let is_watched =
            asks_each || self.counters.programmed.is_some() || flash.probes().follow_data();
        let mut wanted =
            if asks_each || is_fold { 0 } else { self.placement.on_move(Lpn(0), now, from) };
        let (mut moved_units, mut unit) = (0, 0);
        // Each turn moves a run of units into one program unit.
        while moved_units < read_units && unit < units_per_page {
            let Some(owner) = self.map.valid_owner(first_cell + unit as usize, first + unit) else {
                unit += 1;
                continue;
            };
            if is_watched {
                let lpn = self.map.lpn_of(owner.0);
                self.counters.note_program(lpn);
                if asks_each {
                    wanted = self.placement.on_move(lpn, now, from);
                }
            }
            let origin = self.map.origin(first + unit);
            if is_fold {
                wanted = origin.unwrap_or(0);
            }
            let has_room = self.region.make_room(wanted, 0, now, &mut self.map);
            let stream =
                if has_room { wanted } else { self.region.borrow_room(now, &mut self.map) };
            let (to, room) = (
                self.region.streams[usize::from(stream)].next,
                self.region.streams[usize::from(stream)].room,
            );
            let to_cell = self.map.owner_cell(to);
            self.region.stripes.show_move(first + unit, page_data, to, flash);
            self.map.relocate(owner, to, to_cell);
            let (mut run, most) = (1, if is_watched || origin.is_some() { 1 } else { room });
            unit += 1;
            while unit < units_per_page && run < most {
                if let Some(owner) = self.map.valid_owner(first_cell + unit as usize, first + unit)
                {
                    self.map.relocate(owner, to + run, to_cell + run as usize);
                    run += 1;
                }
                unit += 1;
            }
            let origin = origin.unwrap_or(0);
            self.map.set_origin(to, run, origin);
            self.region.streams[usize::from(origin)].counters.moves += u64::from(run);
            self.region.streams[usize::from(stream)].counters.moved_in += u64::from(run);
            self.region.add(stream, run, cause, 0, flash);
            moved_units += run;
        }
        if is_fold {
            self.cache().counters.folded += u64::from(moved_units);
        }
        self.region.space.invalidate(number, moved_units);
        self.collector.note_moves(
            number,
            valid_units.into(),
            read_units.into(),
            moved_units.into(),
        );
    }

    #[cold]
    fn erase_first_victim(&mut self, flash: &mut Flash) {
        let Some(Victim { number, budget_units, .. }) = self.collector.victims.pop_front() else {
            return;
        };
        if self.region.space.superblocks[number as usize].mode == CellMode::Slc
            && self.end_fold(number)
        {
            return;
        }
        self.collector.credit_units += budget_units;
        self.region.space.mark_erasing(number, self.collector.wears);
        self.erase_when_safe(number, flash);
    }

    #[cold]
    pub(super) fn erase_ended(&mut self, number: u32, flash: &mut Flash) {
        let (space, wears) = (&mut self.region.space, self.collector.wears);
        let Superblock { cause, stream, state, .. } = space.superblocks[number as usize];
        debug_assert_eq!(state, State::Erasing);
        space.note_erased(number, wears);
        if cause == Cause::Gc {
            self.counters.collections += 1;
            self.region.streams[usize::from(stream)].counters.collections += 1;
            // Only GC earns a round of levelling, or levelling could go on for ever.
            self.collector.owes_levelling = wears;
        }
        if u64::from(space.shape.superblocks() - space.retired_count) < self.needed_superblocks {
            flash.wear_out();
        }
    }
}
