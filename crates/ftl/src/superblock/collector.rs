//! The collector: which superblocks are victims, and how far the host may go while they are moved.
//!
//! Each unit that is moved earns the host its share of what the victim will give back. GC stays only a
//! little ahead of the host, so a light load is spread over light GC, and an idle drive rests.
//!
//! So the free space stays as it is while GC runs. GC goes on at its goal of free space however many
//! superblocks are erased, or the drive's state would depend on how full the open ones happen to be.

use std::collections::VecDeque;

use flashlane_base::random::Rng;
use flashlane_base::store::Slab;
use flashlane_base::{Ppn, reached};
use flashlane_flash::Cause;
use flashlane_policy::victim::VictimPolicy;

use super::pacing::Batch;
use super::region::Region;
use super::sizes::{FLOOR, free_goal_units, gc_lead_units, most_victims, stale_units};
use super::space::Space;
use crate::gc_mode::{GcMode, ordered_gain};
use crate::stripes::Shape;

/// GC's buffer, in rounds of program units on all dies: enough to keep reads and programs queued on each.
const BUFFER_ROUNDS: u64 = 4;
/// About so many victims make up the mean gain.
const MEAN_VICTIMS: u64 = 16;

#[derive(Clone, Copy)]
pub struct Victim {
    pub number: u32,
    /// The offset up to which it has been searched for valid units.
    pub searched: u64,
    /// Its units that are being read.
    pub reading_units: u64,
    /// The units that have yet to be shared between its moves and the host.
    pub budget_units: u64,
    /// What the last division of its gain among its valid units left over.
    pub remainder: u64,
}

impl Victim {
    pub fn new(number: u32, searched: u64, budget_units: u64) -> Victim {
        Victim { number, searched, reading_units: 0, budget_units, remainder: 0 }
    }
}

/// One read of a victim's page.
#[derive(Clone, Copy, Default)]
pub struct GcRead {
    pub first: Ppn,
    pub units: u32,
}

#[derive(Clone)]
pub struct Collector {
    pub policy: Box<dyn VictimPolicy>,
    rng: Rng,
    pub victims: VecDeque<Victim>,
    most_victims: usize,
    pub reads: Slab<GcRead>,
    /// GC reads in flight, in units.
    pub reading_units: u64,
    /// Units that occupy GC's buffer, from the read until the program ends.
    pub buffered_units: u64,
    buffer_units: u64,
    /// The units that the host may place while there are victims, and how many GC tries to keep.
    pub credit_units: u64,
    lead_units: u64,
    /// `None` if each move pays the host at once.
    pub batch: Option<Batch>,
    /// What the last victim of GC gave the host.
    pub last_gain_units: u64,
    /// A moving mean of that, once there has been a victim.
    mean_gain_units: Option<u64>,
    pub threshold: u32,
    /// The free units that GC keeps however few streams are open, less those that are stale.
    pub least_goal_units: u64,
    /// The erased superblocks that GC keeps for the SLC cache, on top of all that.
    pub claimed: u32,
    /// Whether GC works at full speed for the SLC cache, while the host is idle.
    pub is_resting: bool,
    pub mode: GcMode,
    /// The units that GC has yet to free for the host's last order to collect.
    ordered_units: u64,
    /// In its turn in an array, the credit that GC earns for the host in advance. Otherwise 0.
    turn_units: u64,
    pub owes_levelling: bool,
    static_threshold: Option<u32>,
    /// Whether erases cause wear, which those of the initial state do not.
    pub wears: bool,
}

impl Collector {
    pub fn new(
        shape: &Shape,
        streams: u32,
        threshold: u32,
        static_threshold: Option<u32>,
        policy: Box<dyn VictimPolicy>,
        rng: Rng,
    ) -> Collector {
        let program_units = BUFFER_ROUNDS * u64::from(shape.geometry.dies()) + u64::from(streams);
        Collector {
            policy,
            rng,
            victims: VecDeque::new(),
            most_victims: most_victims(shape) as usize,
            reads: Slab::default(),
            reading_units: 0,
            buffered_units: 0,
            buffer_units: program_units * u64::from(shape.program_unit),
            credit_units: 0,
            lead_units: gc_lead_units(shape),
            batch: None,
            last_gain_units: 0,
            mean_gain_units: None,
            threshold,
            least_goal_units: 0,
            claimed: 0,
            is_resting: false,
            mode: GcMode::Auto,
            ordered_units: 0,
            turn_units: 0,
            owes_levelling: false,
            static_threshold,
            wears: false,
        }
    }

    pub fn set_mode(&mut self, mode: GcMode, region: &Region) {
        let space = &region.space;
        let before = std::mem::replace(&mut self.mode, mode);
        if before == GcMode::Defer {
            self.credit_units = self.credit_units.min(self.lead_units);
        }
        let goal_units = free_goal_units(&space.shape, self.threshold, region.write_points);
        self.ordered_units = match mode {
            GcMode::Now => ordered_gain(goal_units.max(self.least_goal_units), space.invalid_units),
            _ => 0,
        };
        self.turn_units = match mode {
            GcMode::InTurn { pages } => {
                2 * self.lead_units + ordered_gain(pages, space.invalid_units)
            }
            _ => 0,
        };
        // The first round of turns starts with the credit that drives have on average in later ones.
        if let (GcMode::Auto, GcMode::OutOfTurn { pages }) = (before, mode) {
            let lent_units = (self.lead_units + pages * 2 / 3).min(self.lendable_units(space));
            self.credit_units = self.credit_units.max(lent_units);
        }
        self.lend_if_deferring(space);
    }

    /// Deferred GC lends the host all the free space that its victims can do without, as credit.
    fn lend_if_deferring(&mut self, space: &Space) {
        if self.mode == GcMode::Defer {
            self.credit_units = self.credit_units.max(self.lendable_units(space));
        }
    }

    fn lendable_units(&self, space: &Space) -> u64 {
        let kept_units = self.unmoved_units(space) + 2 * space.shape.units;
        if self.victims.is_empty() { 0 } else { space.free_units_soon().saturating_sub(kept_units) }
    }

    /// Whether, in its turn, it needs a victim for room that it would otherwise make before its next.
    #[inline(never)]
    fn needs_victim_for_turn(&self, region: &Region) -> bool {
        let lacking_units = self.lacking_units(region) - self.credit_units as i64;
        self.victims.is_empty() && lacking_units + self.turn_units as i64 >= 0
    }

    /// The valid units that the victims still have to move.
    #[inline]
    pub fn unmoved_units(&self, space: &Space) -> u64 {
        self.victims.iter().map(|victim| space.valid_in(victim.number)).sum()
    }

    /// How many units the host may place now.
    #[inline(always)]
    pub fn allowance(&self, space: &Space) -> u64 {
        let paced = if self.victims.is_empty() { u64::MAX } else { self.credit_units };
        // No victim needs more than a superblock.
        if paced == 0 || space.erased_count as usize > self.victims.len() + 2 {
            return paced;
        }
        let owed_units =
            if self.victims.is_empty() { space.shape.units } else { self.unmoved_units(space) };
        let spare_units = space
            .free_units_soon()
            .saturating_sub(owed_units)
            .min(space.free_units.saturating_sub(self.reading_units));
        paced.min(spare_units.max((space.erased_count as usize > self.victims.len() + 1).into()))
    }

    /// Takes a further victim if one is due, and returns it.
    #[inline(always)]
    pub fn take_victim(&mut self, region: &mut Region) -> Option<u32> {
        if self.victims.len() >= self.most_victims {
            return None;
        }
        let is_wanted = self.is_short(region)
            || self.ordered_units > 0
            || self.turn_units > 0 && self.needs_victim_for_turn(region);
        if !is_wanted || region.space.invalid_units == 0 {
            self.credit_units *= u64::from(!self.victims.is_empty());
            return None;
        }
        self.choose_victim(region)
    }

    /// The superblocks that are erased, or on their way to it.
    #[inline(always)]
    pub fn coming_superblocks(&self, space: &Space) -> u32 {
        space.erased_count + space.returning_count + self.victims.len() as u32
    }

    /// Whether free space calls for GC.
    #[inline(always)]
    pub fn is_short(&self, region: &Region) -> bool {
        self.coming_superblocks(&region.space) <= self.threshold + self.claimed
            || self.lacking_units(region) >= 0
    }

    /// The units that one more victim may move, if there is room for one.
    pub fn room_for_victim(&self, space: &Space) -> Option<u64> {
        if self.victims.is_empty() {
            return Some(space.free_units_soon());
        }
        // A further victim leaves the host as much room as the first did.
        let kept_units = self.unmoved_units(space) + 2 * space.shape.units;
        space.free_units_soon().checked_sub(kept_units).filter(|&it| it >= space.shape.units)
    }

    /// How far the free space is under its goal. Room counts from when its units have been moved, and
    /// until the host is given credit for it. Much more credit than pacing needs is room to spare.
    #[inline]
    pub fn lacking_units(&self, region: &Region) -> i64 {
        let shape = &region.space.shape;
        let budget_units: u64 = self.victims.iter().map(|victim| victim.budget_units).sum();
        let claimed_units = u64::from(self.claimed) * shape.units;
        let earned_units = self.credit_units + self.batch.map_or(0, |batch| batch.unpaid_units);
        let promised_units = claimed_units + budget_units + earned_units.min(shape.units / 2);
        let room_units = region.space.free_units_soon() + self.victims.len() as u64 * shape.units;
        let mut goal_units = free_goal_units(shape, self.threshold, region.write_points);
        if self.least_goal_units > goal_units {
            goal_units = goal_units.max(self.least_goal_units.saturating_sub(self.stale(region)));
        }
        (goal_units + promised_units) as i64 - room_units as i64
    }

    /// The stale units of all open superblocks. A sized drive has headroom for them in its reserve.
    #[inline(never)]
    fn stale(&self, region: &Region) -> u64 {
        let gain_units = self.mean_gain_units.unwrap_or(self.last_gain_units);
        let victim_share = 1.0 - gain_units as f64 / region.space.shape.units as f64;
        let streams = &region.streams[..region.dense_streams as usize];
        let open = streams.iter().flat_map(|stream| stream.open.iter().flatten());
        open.map(|&number| &region.space.superblocks[number as usize])
            .map(|it| stale_units(it.taken_units, it.valid_units.into(), victim_share))
            .sum()
    }

    #[inline(never)]
    fn choose_victim(&mut self, region: &mut Region) -> Option<u32> {
        let (space, size) = (&region.space, region.space.shape.units);
        let (coming, room_units) = (self.coming_superblocks(space), self.room_for_victim(space)?);
        let levels = std::mem::take(&mut self.owes_levelling);
        let cold = self
            .static_threshold
            .filter(|_| levels)
            .and_then(|threshold| space.cold_superblock(threshold));
        let (mut number, mut cause) = match cold {
            Some(number) => (number, Cause::Wear),
            None => (self.policy.choose(&mut space.candidates(&mut self.rng)), Cause::Gc),
        };
        // Only retired superblocks can leave no room for a victim's units.
        if space.valid_in(number) > room_units {
            (number, cause) = (space.candidates(&mut self.rng).most_invalid(), Cause::Gc);
            if space.valid_in(number) > room_units {
                return None;
            }
        }
        let valid_units = space.valid_in(number);
        let mut gain_units = size - valid_units;
        self.ordered_units = self.ordered_units.saturating_sub(gain_units);
        if cause == Cause::Wear {
            // A cold superblock gives little back, and the host should not stall for all of it.
            reached("wear levelling moves a cold superblock");
            gain_units = gain_units.max(self.last_gain_units);
        } else {
            let mean_units = self.mean_gain_units.unwrap_or(self.last_gain_units);
            self.mean_gain_units =
                Some(((MEAN_VICTIMS - 1) * mean_units + gain_units) / MEAN_VICTIMS);
            self.last_gain_units = gain_units;
        }
        // Exact pacing never regains what levelling, retirement and new streams have cost.
        let is_near_floor = coming + 1 < self.threshold && coming <= FLOOR + 1;
        let lacking_units =
            if is_near_floor { size } else { self.lacking_units(region).max(0) as u64 };
        gain_units -= lacking_units.min(gain_units / 8);
        region.space.mark_victim(number, cause);
        self.victims.push_back(Victim::new(number, 0, valid_units + gain_units));
        self.lend_if_deferring(&region.space);
        Some(number)
    }

    /// Whether GC should read another program unit of a victim with so many valid units.
    #[inline(always)]
    pub fn wants_more(
        &self,
        victim: &Victim,
        valid_units: u64,
        host_waits: bool,
        shape: &Shape,
    ) -> bool {
        let has_room = self.buffered_units + u64::from(shape.program_unit) <= self.buffer_units;
        if let Some(batch) = &self.batch {
            return (host_waits || self.credit_units <= self.turn_units || self.is_resting)
                && has_room
                && !batch.is_whole_with(self.reading_units);
        }
        // The credit, with what the reads in flight will earn, is less than the lead.
        let is_behind = victim.budget_units.saturating_sub(valid_units) * self.reading_units
            < self.lead_units.max(self.turn_units).saturating_sub(self.credit_units)
                * valid_units.max(1);
        (host_waits | is_behind | self.is_resting) & has_room
    }

    /// A read of a victim that had so many valid units has ended, and some of its units have moved.
    #[inline(always)]
    pub fn note_moves(&mut self, number: u32, valid_units: u64, read_units: u64, moved_units: u64) {
        let victim = self
            .victims
            .iter_mut()
            .find(|victim| victim.number == number)
            .expect("a victim outlasts its reads");
        victim.reading_units -= read_units;
        self.reading_units -= read_units;
        self.buffered_units -= read_units - moved_units;
        // A page earns under one unit, so rounding down would pay the host late, and in a rush.
        let gain_units = victim.budget_units - valid_units;
        let share = gain_units * moved_units + victim.remainder;
        let earned_units = (share / valid_units.max(1)).min(gain_units);
        victim.remainder = share % valid_units.max(1);
        victim.budget_units -= moved_units + earned_units;
        self.credit_units += match &mut self.batch {
            Some(batch) => batch.end_read(read_units, earned_units, self.reading_units),
            None => earned_units,
        };
        // The turn's work is done, and GC must not go on to replace each unit that the host then uses.
        if self.credit_units + self.lead_units >= self.turn_units {
            self.turn_units = 0;
        }
    }
}
