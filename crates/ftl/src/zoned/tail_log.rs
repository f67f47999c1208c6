//! Flush and FUA on a zoned drive without power-loss protection.
//!
//! A zone's addresses fix where its units lie, so its *tail*, the partly filled program unit, cannot be
//! padded. The drive saves a copy of the tail to a log in spare superblocks, and programs the tail itself
//! once it is full. One save runs at a time, and all that arrive meanwhile share the next.
//!
//! When the log is full, a new one begins with all the tails. The old one is erased once that, and all
//! else that was being programmed, is on flash.

use std::collections::BTreeMap;

use flashlane_base::{Lpn, Ppn, reached};
use flashlane_flash::{Cause, Data, Ended, Flash, Tag};

use super::state::ZonedFtl;

#[derive(Clone, Default)]
pub struct TailLog {
    /// The superblocks that all tails would fill. The drive keeps twice as many out of its zones.
    pub most_superblocks: u32,
    superblocks: Vec<u32>,
    used_units: u64,
    /// For each tail that has been saved, or is being saved: its first unit, and how many are.
    saved: BTreeMap<Ppn, u32>,
    /// The program units of the save that is under way, and the tags that wait for it.
    saving: Vec<Ppn>,
    waiters: Vec<Tag>,
    is_save_wanted: bool,
    /// The log before this one, and the program units that its erase waits for.
    old_superblocks: Vec<u32>,
    old_awaited: Vec<Ppn>,
}

/// A partly filled program unit: its first unit, and how many it has.
type Tail = (Ppn, u32);

impl TailLog {
    pub fn new(most_superblocks: u32) -> TailLog {
        TailLog { most_superblocks, ..TailLog::default() }
    }

    pub fn superblocks(&self) -> usize {
        self.superblocks.len() + self.old_superblocks.len()
    }

    /// A zone has been reset, so its superblock's PPNs may come to name another tail.
    pub fn forget(&mut self, first: Ppn, units: u64) {
        self.saved.retain(|tail, _| !(first.0..first.0 + units).contains(&tail.0));
    }

    fn unsaved_units(&self, (first, units): Tail) -> u32 {
        units - self.saved.get(&first).copied().unwrap_or(0)
    }
}

impl ZonedFtl {
    pub(super) fn begin_sync(&mut self, lpns: Option<&[Lpn]>, tag: Tag, flash: &mut Flash) -> u32 {
        let firsts = match lpns {
            Some(lpns) => {
                self.stripes.units_holding(lpns.iter().filter_map(|&lpn| self.ppn_of(lpn)))
            }
            None => self.stripes.units_in_memory(true),
        };
        let mut awaited = 0;
        for first in firsts {
            match self.tail_at(first) {
                Some(tail) if self.tail_log.unsaved_units(tail) > 0 => {
                    self.tail_log.is_save_wanted = true;
                    self.stripes.await_unit(first, tag);
                }
                Some(_) if self.tail_log.saving.is_empty() => continue,
                Some(_) => self.tail_log.waiters.push(tag),
                None => self.stripes.await_unit(first, tag),
            }
            awaited += 1;
        }
        self.advance_tail_log(None, flash);
        awaited
    }

    /// The tail that starts at this unit, if one does.
    fn tail_at(&self, first: Ppn) -> Option<Tail> {
        let shape = &self.stripes.blocks.shape;
        let (superblock, offset) = shape.split(first);
        let zone = &self.zones[self.owners[superblock as usize]? as usize];
        let units = zone.placed_units - offset;
        (units < shape.program_unit.into()).then_some((first, units as u32))
    }

    /// Follows each sync, and the end of each program unit or erase, whose FTL tag is given.
    pub(super) fn advance_tail_log(&mut self, ftl_tag: Option<u32>, flash: &mut Flash) {
        let (log, stripes) = (&mut self.tail_log, &self.stripes);
        log.saving.retain(|&first| stripes.is_in_memory(first));
        log.old_awaited.retain(|&first| stripes.is_in_memory(first));
        if !log.saving.is_empty() {
            return;
        }
        for tag in log.waiters.drain(..) {
            let program = Ended { ftl_tag, ..Ended::default() };
            flash.probes().tell(|probe| probe.program_awaited(program, tag));
            flash.complete(tag);
        }
        if log.old_awaited.is_empty() {
            std::mem::take(&mut log.old_superblocks)
                .into_iter()
                .for_each(|it| self.give_back(it, flash));
        }
        if self.tail_log.is_save_wanted {
            self.save_tails(flash);
        }
    }

    fn save_tails(&mut self, flash: &mut Flash) {
        let (shape, in_memory) = (self.stripes.blocks.shape, self.stripes.units_in_memory(true));
        let tails: Vec<_> = in_memory.iter().filter_map(|&first| self.tail_at(first)).collect();
        let log = &mut self.tail_log;
        log.saved.retain(|first, _| tails.iter().any(|tail| tail.0 == *first));
        if !tails.iter().any(|tail| self.stripes.is_awaited(tail.0)) {
            log.is_save_wanted = false;
            return;
        }
        let unsaved_units: u64 = tails.iter().map(|&it| u64::from(log.unsaved_units(it))).sum();
        if log.used_units + unsaved_units > log.superblocks.len() as u64 * shape.units {
            let full = in_memory.into_iter().filter(|&it| self.tail_at(it).is_none()).collect();
            if !self.begin_new_log(&tails, full) {
                reached("a flush waits for a new log of the zones' tails");
                return;
            }
        }
        let mut record = 0;
        for (first, units) in tails {
            let saved_units = self.tail_log.saved.insert(first, units).unwrap_or(0);
            (saved_units..units).for_each(|it| self.log_unit(Some(first + it), &mut record, flash));
            self.tail_log.waiters.extend(self.stripes.take_waiters(first));
        }
        while !self.tail_log.used_units.is_multiple_of(shape.program_unit.into()) {
            self.log_unit(None, &mut record, flash);
        }
        self.tail_log.is_save_wanted = false;
    }

    /// Returns false if it has to wait for an erase. `full` are the other program units in memory.
    fn begin_new_log(&mut self, tails: &[Tail], full: Vec<Ppn>) -> bool {
        let units: u64 = tails.iter().map(|tail| u64::from(tail.1)).sum();
        let wanted = units.div_ceil(self.stripes.blocks.shape.units) as usize;
        let erased: usize = self.groups.iter().map(|group| group.erased.len()).sum();
        if !self.tail_log.old_superblocks.is_empty() || erased < wanted {
            return false;
        }
        let superblocks = (0..wanted).filter_map(|_| self.take_erased()).collect();
        let log = &mut self.tail_log;
        log.old_superblocks = std::mem::replace(&mut log.superblocks, superblocks);
        (log.old_awaited, log.used_units) = (full, 0);
        log.saved.clear();
        true
    }

    /// Appends a copy of a unit, or padding, to the program unit of this `record` or to a new one.
    fn log_unit(&mut self, copied: Option<Ppn>, record: &mut u32, flash: &mut Flash) {
        let (log, shape) = (&mut self.tail_log, self.stripes.blocks.shape);
        let superblock = log.superblocks[(log.used_units / shape.units) as usize];
        let to = shape.ppn(superblock, log.used_units % shape.units);
        if log.used_units.is_multiple_of(shape.program_unit.into()) {
            *record = self.stripes.begin(to);
            log.saving.push(to);
        }
        log.used_units += 1;
        match copied {
            Some(from) => self.stripes.show_move(from, Data::UNITS, to, flash),
            None => self.stripes.show_written(to, 1, Data::NONE, flash),
        }
        self.programming += u64::from(self.stripes.add(*record, 1, Cause::Padding, 0, flash));
    }
}
