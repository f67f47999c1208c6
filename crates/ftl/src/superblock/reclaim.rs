//! Read reclaim and refresh: the superblock of a block that is due becomes a victim.
//!
//! One such victim is moved at a time, and at full speed. While free space is short, it takes turns
//! with those of GC.

use flashlane_base::{Pba, reached};
use flashlane_flash::Cause;
use flashlane_nand::{CellMode, Reclaim};

use super::collector::Victim;
use super::sizes::most_victims;
use super::space::{State, Superblock};
use super::state::SuperblockFtl;

#[derive(Clone, Default)]
pub struct Reclaims {
    /// Whether a superblock waits, or is being moved. It may stay set until the next look.
    pub is_active: bool,
    /// The superblock that waits, and its erases.
    due: Option<(u32, u32)>,
    /// Whether GC has taken no victim since the last one was reclaimed.
    pub owes_gc: bool,
}

impl SuperblockFtl {
    pub(super) fn note_due(&mut self, block: Pba) -> Reclaim {
        let Some(number) = self.region.stripes.blocks.superblock_of(block) else {
            return Reclaim::Settled;
        };
        let (reclaims, it) = (&mut self.reclaims, &self.region.space.superblocks[number as usize]);
        match it.state {
            // The cache has no bit errors, and is folded anyway.
            _ if it.mode == CellMode::Slc => Reclaim::Settled,
            State::Open => Reclaim::Open,
            State::Map => {
                self.cached_map.iter_mut().for_each(|cached| cached.reclaim(number));
                Reclaim::Settled
            }
            State::Full if reclaims.due.get_or_insert((number, it.erases)).0 != number => {
                Reclaim::Busy
            }
            _ => {
                reclaims.is_active |= reclaims.due.is_some();
                Reclaim::Settled
            }
        }
    }

    /// Makes the superblock that waits a victim, if its turn has come. Returns whether it did.
    #[inline(never)]
    pub(super) fn take_reclaim(&mut self) -> bool {
        let (collector, space) = (&mut self.collector, &self.region.space);
        let of = |number: u32| -> &Superblock { &space.superblocks[number as usize] };
        if collector.victims.iter().any(|it| of(it.number).cause == Cause::Reclaim) {
            return false;
        }
        // GC may have taken it meanwhile.
        let due = &mut self.reclaims.due;
        due.take_if(|&mut (number, erases)| {
            (of(number).state, of(number).erases) != (State::Full, erases)
        });
        let Some((number, _)) = *due else {
            self.reclaims.is_active = false;
            return false;
        };
        let (valid_units, size) = (space.valid_in(number), space.shape.units);
        let is_short = collector.is_short(&self.region) && space.invalid_units > 0;
        if is_short && self.reclaims.owes_gc
            || collector.victims.len() >= most_victims(&space.shape) as usize
            || collector.room_for_victim(space).is_none_or(|room_units| room_units < valid_units)
        {
            return false;
        }
        reached("a superblock is reclaimed");
        // It may give nothing back, and the host should not stall for all of it.
        let gain_units = match collector.lacking_units(&self.region) + size as i64 {
            ..0 => size,
            _ => (size - valid_units).max(collector.last_gain_units),
        };
        collector.victims.push_back(Victim::new(number, 0, valid_units + gain_units));
        (self.reclaims.due, self.reclaims.owes_gc) = (None, true);
        self.region.space.mark_victim(number, Cause::Reclaim);
        self.report_victim(number);
        true
    }
}
