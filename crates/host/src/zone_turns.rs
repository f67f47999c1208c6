//! When the requests of a zoned drive may start. A reset or a finish has its zones to itself, and what
//! has to wait holds up whatever follows it in those zones.
//!
//! A write that makes a zone active also waits until enough others have begun to leave that state. If
//! it overtook them, more zones than the buffer has room for could hold part of a program unit.

use std::collections::VecDeque;
use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_ftl::ZoneLayout;
use rustc_hash::FxHashMap;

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

#[derive(Clone)]
pub struct ZoneTurns {
    pub zones: ZoneStates,
    uses: Vec<Use>,
    /// By the id of the request.
    claims: FxHashMap<u32, Claim>,
    /// The activations that may start.
    activations_allowed: u64,
    waiting: VecDeque<u32>,
    /// The controller resets one zone at a time.
    reset_free_ns: u64,
}

impl ZoneTurns {
    pub fn new(layout: ZoneLayout, unit_bytes: u32) -> ZoneTurns {
        ZoneTurns {
            zones: ZoneStates::new(layout, unit_bytes),
            uses: vec![Use::default(); layout.count as usize],
            claims: FxHashMap::default(),
            activations_allowed: layout.max_active.into(),
            waiting: VecDeque::new(),
            reset_free_ns: 0,
        }
    }

    /// For the initial state.
    pub fn preload(&mut self, zone: u32) {
        self.zones.mark_full(zone);
        self.uses[zone as usize].written_units = self.zones.layout.capacity;
    }

    fn uses_of(&mut self, zones: Range<u32>) -> &mut [Use] {
        &mut self.uses[zones.start as usize..zones.end as usize]
    }

    /// Returns whether the request starts now. If not, [`ZoneTurns::start_waiting`] will give it.
    pub fn claim(&mut self, id: u32, claim: Claim) -> bool {
        self.claims.insert(id, claim);
        self.start_or_wait(id)
    }

    fn start_or_wait(&mut self, id: u32) -> bool {
        let Claim { zones, is_exclusive, activation, deactivations } = self.claims[&id].clone();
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

    /// Returns whether a request that waits may now be able to start.
    pub fn release(&mut self, id: u32) -> bool {
        let Claim { zones, .. } =
            self.claims.remove(&id).expect("every request of a zoned drive has a claim");
        self.uses_of(zones).iter_mut().fold(false, |frees, it| {
            it.running -= 1;
            frees || it.running == 0 && it.waiting > 0
        })
    }

    /// The waiting requests that can start, in order.
    pub fn start_waiting(&mut self) -> Vec<u32> {
        let waiting = std::mem::take(&mut self.waiting);
        for id in &waiting {
            self.uses_of(self.zones_of(*id)).iter_mut().for_each(|it| it.waiting = 0);
        }
        waiting.into_iter().filter(|&id| self.start_or_wait(id)).collect()
    }

    pub fn zones_of(&self, id: u32) -> Range<u32> {
        self.claims[&id].zones.clone()
    }

    pub fn note_written(&mut self, id: u32, units: u32) {
        let zone = self.zones_of(id).start;
        self.uses[zone as usize].written_units += u64::from(units);
    }

    pub fn is_written(&self, lpn: Lpn) -> bool {
        let size = self.zones.layout.size;
        lpn.0 & (size - 1) < self.uses[(lpn.0 >> size.trailing_zeros()) as usize].written_units
    }

    /// Empties a reset's zones, and returns when the controller will have done so.
    pub fn time_reset(&mut self, id: u32, now_ns: u64) -> u64 {
        let ZoneLayout { capacity, reset_empty_ns, reset_full_ns, .. } = self.zones.layout;
        let mut free_ns = self.reset_free_ns.max(now_ns);
        for it in self.uses_of(self.zones_of(id)) {
            let written = std::mem::take(&mut it.written_units);
            free_ns += (reset_empty_ns * (capacity - written) + reset_full_ns * written) / capacity;
        }
        self.reset_free_ns = free_ns;
        free_ns
    }
}
