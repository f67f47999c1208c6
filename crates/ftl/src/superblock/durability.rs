//! What a drive without power-loss protection does, so that data which was once on flash stays there.
//!
//! A flush or a FUA write has partly filled program units padded. That goes in rounds, one at a time,
//! so all that arrive during one round share the next.
//!
//! An emptied superblock is erased only once all that was in memory then has been programmed, as that
//! includes the data which replaced its own. Padding for that would take back what GC has gained, so the
//! erase waits for the units to fill, unless the host has nothing else to wait for.

use std::collections::VecDeque;

use flashlane_base::{Lpn, Ppn, reached};
use flashlane_flash::{Cause, Data, Flash, Tag};

use super::space::State;
use super::state::SuperblockFtl;

#[derive(Clone)]
struct DeferredErase {
    superblock: u32,
    /// Program units, by their first units.
    awaited: Vec<Ppn>,
    /// In units written by the host: when a stream that is hardly used has held it up for long enough.
    overdue_at: u64,
}

#[derive(Clone, Default)]
pub struct Durability {
    pub is_volatile: bool,
    /// Whether there may be anything to pad or to erase.
    pub is_busy: bool,
    /// Whether padding waits for GC, as a write would.
    pub lacks_room: bool,
    /// The program units of this round of padding whose programs have not ended.
    round: Vec<Ppn>,
    erases: VecDeque<DeferredErase>,
}

impl Durability {
    pub fn new(is_protected: bool) -> Durability {
        Durability { is_volatile: !is_protected, ..Durability::default() }
    }

    /// The erases that wait now are needed at once, even at the cost of padding.
    pub fn hasten_erases(&mut self) {
        self.erases.iter_mut().for_each(|erase| erase.overdue_at = 0);
    }

    pub fn deferred_erases(&self) -> u32 {
        self.erases.len() as u32
    }
}

impl SuperblockFtl {
    pub(super) fn begin_sync(&mut self, lpns: Option<&[Lpn]>, tag: Tag, flash: &mut Flash) -> u32 {
        let (stripes, map) = (&mut self.region.stripes, &self.map);
        let firsts = match lpns {
            Some(lpns) => {
                stripes.units_holding(lpns.iter().filter_map(|&lpn| map.get(map.key_of(lpn))))
            }
            None => stripes.units_in_memory(true),
        };
        firsts.iter().for_each(|&first| stripes.await_unit(first, tag));
        self.durability.is_busy = true;
        self.advance(flash);
        firsts.len() as u32
    }

    /// Erases a superblock that has been marked as erasing.
    pub(super) fn erase_when_safe(&mut self, superblock: u32, flash: &mut Flash) {
        if !self.durability.is_volatile || flash.is_functional() {
            return self.erase_now(superblock, flash);
        }
        let (space, mut awaited) = (&self.region.space, self.region.stripes.units_in_memory(false));
        // After a loss of power, a drive rebuilds its map from the data.
        awaited.retain(|&first| {
            space.superblocks[space.shape.split(first).0 as usize].state != State::Map
        });
        let overdue_at = self.written_units + self.region.space.shape.units;
        self.durability.erases.push_back(DeferredErase { superblock, awaited, overdue_at });
        self.durability.is_busy = true;
    }

    fn erase_now(&mut self, superblock: u32, flash: &mut Flash) {
        let cause = self.region.space.superblocks[superblock as usize].cause;
        self.region.stripes.erase(superblock, cause, flash);
    }

    /// Starts the erases that have become safe, and pads what is waited for.
    #[inline(never)]
    pub(super) fn advance_durability(&mut self, flash: &mut Flash) {
        self.start_safe_erases(flash);
        let stripes = &self.region.stripes;
        self.durability.round.retain(|&first| stripes.is_in_memory(first));
        if self.durability.round.is_empty() {
            let overdue =
                self.durability.erases.front().filter(|it| it.overdue_at <= self.written_units);
            let is_wanted = |first: &Ppn| {
                stripes.is_awaited(*first) || overdue.is_some_and(|it| it.awaited.contains(first))
            };
            let streams = 0..self.region.streams.len();
            self.durability.round =
                streams.filter_map(|it| self.filling(it)).filter(is_wanted).collect();
        }
        self.durability.lacks_room = false;
        for stream in 0..self.region.streams.len() {
            while self.filling(stream).is_some_and(|first| self.durability.round.contains(&first)) {
                if self.collector.victims.is_empty() && self.take_victim(flash) {
                    continue;
                }
                // The room of the SLC cache is not among what GC counts on.
                let is_cache = stream >= self.region.dense_streams as usize;
                let allowance =
                    if is_cache { u64::MAX } else { self.collector.allowance(&self.region.space) };
                if allowance == 0 {
                    reached("padding waits for GC");
                    self.durability.lacks_room = true;
                    return;
                }
                let units = allowance.min(self.region.streams[stream].room.into());
                self.pad(stream, units as u32, flash);
                let used_credit = if is_cache { self.credit_for_cached(units) } else { units };
                self.collector.credit_units =
                    self.collector.credit_units.saturating_sub(used_credit);
            }
        }
        self.durability.is_busy =
            !self.durability.round.is_empty() || !self.durability.erases.is_empty();
    }

    /// Without a clock there is no instant at which the power could fail.
    pub(super) fn start_safe_erases(&mut self, flash: &mut Flash) {
        while let Some(DeferredErase { superblock, awaited, .. }) =
            self.durability.erases.front_mut()
        {
            while awaited.pop_if(|first| !self.region.stripes.is_in_memory(*first)).is_some() {}
            if !awaited.is_empty() && !flash.is_functional() {
                return;
            }
            let superblock = *superblock;
            self.durability.erases.pop_front();
            self.erase_now(superblock, flash);
        }
    }

    /// For when GC and the writes have gone as far as they can. If the flash is then at rest, only an
    /// erase can help a host that waits, or give the SLC cache back its room.
    #[inline(never)]
    pub(super) fn force_erase_if_stuck(&mut self, flash: &mut Flash) {
        self.start_safe_erases(flash);
        let is_wanted = self.host_waits() || self.collector.is_resting;
        if !is_wanted || !self.region.stripes.is_idle() || self.collector.reading_units > 0 {
            return;
        }
        for stream in 0..self.region.streams.len() {
            let erase = self.durability.erases.front().zip(self.filling(stream));
            if erase.is_some_and(|(erase, first)| erase.awaited.contains(&first)) {
                reached("a program unit is padded for an erase");
                self.pad_stream(stream as u8, flash);
            }
        }
    }

    /// The first unit of a stream's partly filled program unit.
    fn filling(&self, stream: usize) -> Option<Ppn> {
        let stream = &self.region.streams[stream];
        (stream.room > 0).then(|| self.region.stripes.first_of_unit(stream.next))
    }

    /// Adds so many units of padding to a stream, which has room for them.
    pub(super) fn pad(&mut self, stream: usize, units: u32, flash: &mut Flash) {
        let next = self.region.streams[stream].next;
        for ppn in (0..units).map(|unit| next + unit) {
            self.map.clear_owner(ppn);
            if flash.probes().follow_data() {
                self.region.stripes.show_written(ppn, 1, Data::NONE, flash);
            }
        }
        self.region.add(stream as u8, units, Cause::Padding, 0, flash);
    }
}
