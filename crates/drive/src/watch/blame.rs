//! Where the time of each page went, for the breakdown of a request's latency.

use std::collections::VecDeque;

use flashlane_nand::{Interleave, Operation};
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::work::{Ticket, Work};

/// Older stretches of upkeep are forgotten: a longer wait is put down to other requests.
const REMEMBERED_STRETCHES: usize = 4096;

#[derive(Debug, Clone, Copy, Default)]
pub struct Parts {
    pub upkeep_ns: u64,
    pub transfer_ns: u64,
    pub cell_ns: u64,
}

pub struct Blame {
    /// The dies that hold each other up: those of a chip, unless they are independent.
    dies_per_unit: u32,
    /// For each unit, when it did upkeep, oldest first and without overlap.
    upkeep: Vec<VecDeque<(u64, u64)>>,
    transfer_ns: u64,
    read_ns: u64,
    pub program_ns: u64,
    tickets: FxHashMap<Ticket, Parts>,
}

impl Blame {
    pub fn new(device: &Device) -> Blame {
        let Device { geometry, timing, .. } = device;
        let independent = device.commands.interleave == Interleave::Independent;
        let dies_per_unit = if independent { 1 } else { geometry.dies_per_chip };
        Blame {
            dies_per_unit,
            upkeep: vec![VecDeque::new(); (geometry.dies() / dies_per_unit) as usize],
            transfer_ns: timing.command_ns() + timing.transfer_ns(geometry),
            read_ns: timing.read_ns,
            program_ns: timing.program_ns,
            tickets: FxHashMap::default(),
        }
    }

    /// Notes that a die is taken by upkeep; stretches come in order of their start.
    pub fn upkeep(&mut self, die: u32, from_ns: u64, until_ns: u64) {
        let stretches = &mut self.upkeep[(die / self.dies_per_unit) as usize];
        match stretches.back_mut() {
            Some((_, end_ns)) if *end_ns >= from_ns => *end_ns = until_ns.max(*end_ns),
            _ => stretches.push_back((from_ns, until_ns)),
        }
        if stretches.len() > REMEMBERED_STRETCHES {
            stretches.pop_front();
        }
    }

    /// Charges a ticket for work that was queued at one time and issued at another.
    pub fn charge(&mut self, work: &Work, die: u32, queued_ns: u64, issued_ns: u64) {
        let Some(ticket) = work.ticket else { return };
        let stretches = self.upkeep[(die / self.dies_per_unit) as usize].iter().rev();
        let overlaps = stretches.take_while(|&&(_, end_ns)| end_ns > queued_ns);
        let overlap =
            |&(from, until): &(u64, u64)| until.min(issued_ns).saturating_sub(from.max(queued_ns));
        let parts = self.tickets.entry(ticket).or_default();
        parts.upkeep_ns += overlaps.map(overlap).sum::<u64>();
        parts.transfer_ns += self.transfer_ns;
        parts.cell_ns +=
            if work.operation == Operation::Read { self.read_ns } else { self.program_ns };
    }

    pub fn charge_upkeep(&mut self, ticket: Ticket, wait_ns: u64) {
        self.tickets.entry(ticket).or_default().upkeep_ns += wait_ns;
    }

    pub fn take(&mut self, ticket: Ticket) -> Parts {
        self.tickets.remove(&ticket).unwrap_or_default()
    }
}
