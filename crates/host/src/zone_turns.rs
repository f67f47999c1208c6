//! When the requests of a zoned drive may start. A reset or a finish has its zones to itself, and what
//! has to wait holds up whatever follows it in those zones.
//!
//! A write that makes a zone active also waits until enough others have begun to leave that state. If
//! it overtook them, more zones than the buffer has room for could hold part of a program unit.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::reached;
use flashlane_ftl::ZoneLayout;

use crate::zones::{Claim, ZoneStates};

#[derive(Clone, Copy, Default)]
struct Use {
    /// Requests that have started and not completed, and whether that is one reset or finish.
    running: u32,
    is_exclusive: bool,
    waiting: u32,
    /// The units that the requests started so far have written.
    written_units: u64,
}

#[derive(Clone, Default)]
struct Turn {
    claim: Claim,
    /// For a reset: when it started, and when the controller will have done it.
    reset_ns: Range<u64>,
}

#[derive(Clone)]
pub struct ZoneTurns {
    pub zones: ZoneStates,
    uses: Vec<Use>,
    /// By the id of the command.
    turns: Vec<Turn>,
    /// The activations that may start.
    activations_allowed: u64,
    waiting: VecDeque<u32>,
    /// The controller resets one zone at a time.
    reset_free_ns: u64,
    held_until_ns: u64,
}

impl ZoneTurns {
    pub fn new(layout: ZoneLayout, unit_bytes: u32) -> ZoneTurns {
        ZoneTurns {
            zones: ZoneStates::new(layout, unit_bytes),
            uses: vec![Use::default(); layout.count as usize],
            turns: Vec::new(),
            activations_allowed: layout.max_active.into(),
            waiting: VecDeque::new(),
            reset_free_ns: 0,
            held_until_ns: 0,
        }
    }

    /// Moves a zone's write pointer while there is no clock. Returns where it was.
    pub fn preload(&mut self, zone: u32, units: u64) -> u64 {
        self.activations_allowed += u64::from(self.zones.preload(zone, units));
        std::mem::replace(&mut self.uses[zone as usize].written_units, units)
    }

    fn uses_of(&mut self, zones: Range<u32>) -> &mut [Use] {
        &mut self.uses[zones.start as usize..zones.end as usize]
    }

    /// Returns whether the request starts now. If not, [`ZoneTurns::release`] will give it.
    pub fn claim(&mut self, id: u32, claim: Claim) -> bool {
        self.turns.resize(self.turns.len().max(id as usize + 1), Turn::default());
        self.turns[id as usize].claim = claim;
        self.start_or_wait(id)
    }

    fn start_or_wait(&mut self, id: u32) -> bool {
        let Claim { zones, is_exclusive, activation, deactivations } =
            self.turns[id as usize].claim.clone();
        let may_activate = activation.is_none_or(|it| it < self.activations_allowed);
        let uses = self.uses_of(zones);
        let may_start = may_activate
            && uses.iter().all(|it| {
                it.waiting == 0 && (it.running == 0 || !(is_exclusive || it.is_exclusive))
            });
        for it in uses {
            match may_start {
                true => (it.running, it.is_exclusive) = (it.running + 1, is_exclusive),
                false => it.waiting += 1,
            }
        }
        match may_start {
            true => self.activations_allowed += deactivations,
            false => self.waiting.push_back(id),
        }
        may_start
    }

    /// A request has completed. Returns the waiting requests that can now start, in order.
    pub fn release(&mut self, id: u32) -> Vec<u32> {
        let frees_a_zone = self.uses_of(self.zones_of(id)).iter_mut().fold(false, |frees, zone| {
            zone.running -= 1;
            frees || zone.running == 0 && zone.waiting > 0
        });
        if !frees_a_zone {
            return Vec::new();
        }
        reached("a request waits for its zone");
        let waiting = std::mem::take(&mut self.waiting);
        for id in &waiting {
            self.uses_of(self.zones_of(*id)).iter_mut().for_each(|it| it.waiting = 0);
        }
        waiting.into_iter().filter(|&id| self.start_or_wait(id)).collect()
    }

    pub fn zones_of(&self, id: u32) -> Range<u32> {
        self.turns[id as usize].claim.zones.clone()
    }

    /// Takes a write that must wait until a time. Returns the time until which all writes must.
    pub fn note_write(&mut self, id: u32, units: u32, held_until_ns: u64) -> u64 {
        let zone = self.zones_of(id).start;
        self.uses[zone as usize].written_units += u64::from(units);
        self.held_until_ns = self.held_until_ns.max(held_until_ns);
        self.held_until_ns
    }

    pub fn reset_ns(&self, id: u32) -> &Range<u64> {
        &self.turns[id as usize].reset_ns
    }

    /// Empties the zones of a reset that starts now, and leaves the controller's pipeline at `exit_ns`.
    pub fn time_reset(&mut self, id: u32, now_ns: u64, exit_ns: u64) {
        let ZoneLayout { capacity, reset_empty_ns, reset_full_ns, .. } = self.zones.layout;
        let mut free_ns = self.reset_free_ns.max(exit_ns);
        for it in self.uses_of(self.zones_of(id)) {
            let written = std::mem::take(&mut it.written_units);
            free_ns += (reset_empty_ns * (capacity - written) + reset_full_ns * written) / capacity;
        }
        (self.reset_free_ns, self.turns[id as usize].reset_ns) = (free_ns, now_ns..free_ns);
    }
}
