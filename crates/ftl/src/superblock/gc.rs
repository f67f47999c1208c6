//! Paced GC and static wear levelling.
//!
//! Each unit that is moved earns the host its share of what the victim will give back. GC stays only a
//! little ahead of the host, so a light load is spread over light GC, and an idle drive rests.
//!
//! So the free space stays as it is while GC runs. GC goes on at its goal of free space however many
//! superblocks are erased, or the drive's state would depend on how full the open ones happen to be.

use flashlane_base::reached;
use flashlane_base::store::Prefetch;
use flashlane_flash::{Cause, Data, FlashPort};
use smallvec::SmallVec;

use super::sizes::{FLOOR, free_goal_units, gc_lead_units, most_victims};
use super::space::{Space, State, Superblock};
use super::state::{GcRead, SuperblockFtl, Victim};
use crate::stripes::{Shape, Stripes};

impl SuperblockFtl {
    /// Goes on with GC and with what is held, until both have to wait.
    #[inline]
    pub(super) fn advance(&mut self, port: &mut dyn FlashPort) {
        loop {
            self.release_held(port);
            if !(self.take_victim() | self.read_victims(port)) {
                break;
            }
        }
        self.wear_out_if_stuck();
    }

    /// Retired superblocks can leave a write without room, and nothing under way that would make any.
    #[inline]
    pub(super) fn wear_out_if_stuck(&mut self) {
        if !self.held.is_empty() && self.victims.is_empty() && self.stripes.is_idle() {
            self.worn_out |= self.space.retired_count > 0;
        }
    }

    /// Returns whether it took one.
    #[inline]
    pub(super) fn take_victim(&mut self) -> bool {
        let space = &self.space;
        let coming = space.erased_count + space.returning_count + self.victims.len() as u32;
        if self.victims.len() >= most_victims(&space.shape) as usize {
            return false;
        }
        if coming > self.threshold && self.lacking_units() < 0 || space.invalid_units == 0 {
            self.credit_units *= u64::from(!self.victims.is_empty());
            return false;
        }
        self.choose_victim(coming)
    }

    /// How far the free space is under its goal. Room counts from when its units have been moved, and
    /// until the host is given credit for it. Much more credit than pacing needs is room to spare.
    #[inline]
    fn lacking_units(&self) -> i64 {
        let shape = &self.space.shape;
        let budget_units: u64 = self.victims.iter().map(|it| it.budget_units).sum();
        let promised_units = budget_units + self.credit_units.min(shape.units / 2);
        let room_units = self.space.free_units_soon() + self.victims.len() as u64 * shape.units;
        (free_goal_units(shape, self.threshold, self.write_points) + promised_units) as i64
            - room_units as i64
    }

    #[inline(never)]
    fn choose_victim(&mut self, coming: u32) -> bool {
        let size = self.space.shape.units;
        // A further victim leaves the host as much room as the first did.
        let kept_units = if self.victims.is_empty() { 0 } else { self.unmoved_units() + 2 * size };
        let Some(room_units) = self.space.free_units_soon().checked_sub(kept_units) else {
            return false;
        };
        if !self.victims.is_empty() && room_units < size {
            return false;
        }
        let valid_in =
            |space: &Space, number: u32| u64::from(space.superblocks[number as usize].valid_units);
        let levels = std::mem::take(&mut self.owes_levelling);
        let cold =
            self.static_threshold.filter(|_| levels).and_then(|it| self.space.cold_superblock(it));
        let (mut number, mut cause) = match cold {
            Some(number) => (number, Cause::Wear),
            None => (self.policy.choose(&mut self.space.candidates(&mut self.rng)), Cause::Gc),
        };
        // Only retired superblocks can leave no room for a victim's units.
        if valid_in(&self.space, number) > room_units {
            (number, cause) = (self.space.candidates(&mut self.rng).most_invalid(), Cause::Gc);
            if valid_in(&self.space, number) > room_units {
                return false;
            }
        }
        let valid_units = valid_in(&self.space, number);
        let mut gain_units = size - valid_units;
        if cause == Cause::Wear {
            // A cold superblock gives little back, and the host should not stall for all of it.
            reached("wear levelling moves a cold superblock");
            gain_units = gain_units.max(self.last_gain_units);
        } else {
            self.last_gain_units = gain_units;
        }
        // Exact pacing never regains what levelling, retirement and new streams have cost.
        let is_near_floor = coming + 1 < self.threshold && coming <= FLOOR + 1;
        let lacking_units = if is_near_floor { size } else { self.lacking_units().max(0) as u64 };
        gain_units -= lacking_units.min(gain_units / 8);
        self.space.mark_victim(number, cause);
        let Superblock { stream, opened_at, .. } = self.space.superblocks[number as usize];
        self.placement.on_collect(stream, self.now - opened_at);
        self.victims.push_back(Victim {
            number,
            searched: 0,
            reading_units: 0,
            budget_units: valid_units + gain_units,
            remainder: 0,
        });
        true
    }

    /// Reads what the host's pace calls for, a program unit of each victim in turn. Returns whether a
    /// victim has been emptied.
    #[inline]
    fn read_victims(&mut self, port: &mut dyn FlashPort) -> bool {
        let Shape { units, program_unit, .. } = self.space.shape;
        let lead_units = gc_lead_units(&self.space.shape);
        let mut waiting_victims = 0;
        while waiting_victims < self.victims.len() {
            let mut victim = self.victims[0];
            let valid_units = u64::from(self.space.superblocks[victim.number as usize].valid_units);
            if valid_units == 0 && victim.reading_units == 0 {
                self.victims.pop_front();
                self.credit_units += victim.budget_units;
                self.space.mark_emptied(victim.number, self.wears);
                self.erase_if_unread(victim.number, port);
                return true;
            }
            // What the reads under way will earn, if the other victims are like this one.
            let earning_units = victim.budget_units.saturating_sub(valid_units)
                * self.reading_units
                / valid_units.max(1);
            let is_wanted = !self.held.is_empty() || self.credit_units + earning_units < lead_units;
            if !is_wanted || self.gc_memory_units + u64::from(program_unit) > self.gc_memory_limit {
                return false;
            }
            let searched = victim.searched;
            if searched < units && valid_units > 0 {
                self.read_program_unit(&mut victim, port);
            }
            waiting_victims = if victim.searched > searched { 0 } else { waiting_victims + 1 };
            self.victims[0] = victim;
            self.victims.rotate_left(1);
        }
        false
    }

    /// Reads the valid units up to the end of a program unit, as far as they are sure of room.
    #[inline(never)]
    fn read_program_unit(&mut self, victim: &mut Victim, port: &mut dyn FlashPort) {
        let Shape { units_per_page, program_unit, .. } = self.space.shape;
        let Superblock { initial_units, cause, .. } =
            self.space.superblocks[victim.number as usize];
        let is_initial = victim.searched < initial_units;
        let offsets = victim.searched..(victim.searched + 1).next_multiple_of(program_unit.into());
        let mut owners = std::mem::take(&mut self.scratch);
        owners.clear();
        owners.extend(offsets.map(|offset| self.map.owner(victim.number, offset, is_initial)));
        for distance in [Prefetch::Far, Prefetch::Near] {
            owners.iter().flatten().for_each(|&lpn| self.map.prefetch(lpn, distance));
        }
        for page in owners.chunks(units_per_page as usize) {
            let first = self.stripes.blocks.ppn(victim.number, victim.searched);
            let mut units = SmallVec::new();
            for (place, &owner) in (0..).zip(page) {
                if let Some(lpn) =
                    owner.filter(|&lpn| self.map.is_at(lpn, first + place, is_initial))
                {
                    self.placement.prefetch(lpn, Prefetch::Far);
                    units.push((lpn, place));
                }
            }
            let count = units.len() as u64;
            if self.reading_units + count > self.space.free_units {
                reached("a move waits for an erase to make room");
                break;
            }
            victim.searched += u64::from(units_per_page);
            if count > 0 {
                let at = self.stripes.blocks.locate(first).0;
                let id = self.gc_reads.insert(GcRead { victim: victim.number, at, first, units });
                self.stripes.read_own(at, count as u32, cause, id, port);
                victim.reading_units += count;
                self.reading_units += count;
                self.gc_memory_units += count;
            }
        }
        self.scratch = owners;
    }

    /// Moves the units that a read has brought, unless they have been overwritten meanwhile.
    pub(super) fn gc_read_ended(&mut self, id: u32, page_data: Data, port: &mut dyn FlashPort) {
        let GcRead { victim: number, at, first, units } = std::mem::take(&mut self.gc_reads[id]);
        self.gc_reads.release(id);
        let Superblock { initial_units, cause, stream: from, valid_units, .. } =
            self.space.superblocks[number as usize];
        let is_initial = first < self.stripes.blocks.ppn(number, initial_units);
        let mut moved_units = 0;
        for &(lpn, place) in &units {
            if !self.map.is_at(lpn, first + place, is_initial) {
                continue;
            }
            let stream = self.placement.on_move(lpn, self.now, from);
            let stream =
                if self.make_room(stream, 0, port) { stream } else { self.borrow_room(port) };
            let origin =
                if is_initial { self.initial_origin() } else { self.map.origin(first + place) };
            let data = Stripes::unit_data(at, place, page_data, port);
            let ppn = self.place(stream, data, None, cause, port);
            self.map.set(lpn, ppn, origin);
            self.invalidate(number, 1);
            self.counters.note_program(lpn);
            self.streams[usize::from(origin)].counters.moves += 1;
            self.streams[usize::from(stream)].counters.moved_in += 1;
            moved_units += 1;
        }
        let victim = self
            .victims
            .iter_mut()
            .find(|it| it.number == number)
            .expect("a victim outlasts its reads");
        let read_units = units.len() as u64;
        victim.reading_units -= read_units;
        self.reading_units -= read_units;
        self.gc_memory_units -= read_units - moved_units;
        let valid_units = u64::from(valid_units);
        // A page earns under one unit, so rounding down would pay the host late, and in a rush.
        let gain_units = victim.budget_units - valid_units;
        let share = gain_units * moved_units + victim.remainder;
        let earned_units = (share / valid_units.max(1)).min(gain_units);
        victim.remainder = share % valid_units.max(1);
        victim.budget_units -= moved_units + earned_units;
        self.credit_units += earned_units;
    }

    fn initial_origin(&self) -> u8 {
        self.placement.initial_streams().map_or(0, |[written, _]| written)
    }

    /// Any stream with room, for a move whose own has none when no superblock is erased.
    #[cold]
    fn borrow_room(&mut self, port: &mut dyn FlashPort) -> u8 {
        reached("a move borrows the open superblock of another stream");
        let mut streams = (0..self.streams.len()).map(|it| it as u8);
        streams.find(|&it| self.make_room(it, 0, port)).expect("a unit is read only if it has room")
    }

    pub(super) fn erase_if_unread(&mut self, number: u32, port: &mut dyn FlashPort) {
        let it = &mut self.space.superblocks[number as usize];
        if it.state == State::Emptied && self.stripes.outstanding[number as usize].reads == 0 {
            it.state = State::Erasing;
            self.stripes.erase(number, it.cause, port);
        }
    }

    pub(super) fn erase_ended(&mut self, number: u32) {
        let Superblock { cause, stream, .. } = self.space.superblocks[number as usize];
        self.space.note_erased(number, self.wears);
        if cause == Cause::Gc {
            self.counters.collections += 1;
            self.streams[usize::from(stream)].counters.collections += 1;
            // Only GC earns a round of levelling, or levelling could go on for ever.
            self.owes_levelling = self.wears;
        }
        let good = self.space.shape.superblocks() - self.space.retired_count;
        self.worn_out |= u64::from(good) < self.needed_superblocks;
    }
}
