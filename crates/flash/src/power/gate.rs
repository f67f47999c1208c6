//! How writes yield under the power cap.
//!
//! A program that waited for power on its die would keep reads off that die. So programs and erases
//! wait here, in their order of submission, until the dies that already have some leave power for them.

use std::collections::VecDeque;

use flashlane_base::store::SmallTable;
use flashlane_nand::{Operation, PowerSettings};
use flashlane_workload::Op;

use super::cap::PowerCap;
use crate::channel::Context;
use crate::flash::Flash;
use crate::transaction::Transaction;

/// The writes that have passed the gate and not ended, and the most power that one of them needs.
#[derive(Clone, Copy, Default)]
struct Grant {
    writes: u32,
    power_nw: u64,
}

#[derive(Clone)]
pub struct Gate {
    /// Each with when it came.
    held: VecDeque<(Transaction, u64)>,
    /// By die, and last for the programs that have no die yet.
    grants: SmallTable<Grant>,
    granted_nw: u64,
}

impl Gate {
    pub fn new(dies: u32) -> Gate {
        Gate { held: VecDeque::new(), grants: SmallTable::with_length(dies + 1), granted_nw: 0 }
    }

    /// A die runs its writes one after another, but programs without a die may each find their own.
    fn power_nw(&self, slot: u32, grant: Grant) -> u64 {
        let dies = self.grants.count() - 1;
        grant.power_nw * u64::from(grant.writes.min(if slot == dies { dies } else { 1 }))
    }

    fn sum_with(&self, slot: u32, grant: Grant) -> u64 {
        self.granted_nw - self.power_nw(slot, self.grants[slot]) + self.power_nw(slot, grant)
    }

    fn set(&mut self, slot: u32, grant: Grant) {
        (self.granted_nw, self.grants[slot]) = (self.sum_with(slot, grant), grant);
    }

    /// Lets a write pass if the sum fits, or if no other write has power. It also follows others to
    /// their die, so that the planes of one command stay together.
    fn admit(&mut self, slot: u32, power_nw: u64, budget_nw: u64) -> bool {
        let old = self.grants[slot];
        let grant = Grant { writes: old.writes + 1, power_nw: old.power_nw.max(power_nw) };
        let fits = self.sum_with(slot, grant) <= budget_nw.max(self.granted_nw)
            || self.granted_nw == 0
            || old.writes > 0 && slot + 1 < self.grants.count();
        if fits {
            self.set(slot, grant);
        }
        fits
    }

    fn end(&mut self, slot: u32) {
        let Grant { writes, power_nw } = self.grants[slot];
        self.set(
            slot,
            if writes > 1 { Grant { writes: writes - 1, power_nw } } else { Grant::default() },
        );
    }
}

impl Context {
    fn gate_slot(&self, write: &Transaction) -> u32 {
        let geometry = &self.geometry;
        if write.is_unplaced { geometry.dies() } else { write.at.plane.0 / geometry.planes_per_die }
    }

    fn passes_gate(&mut self, write: &Transaction) -> bool {
        let (slot, &Transaction { operation, cause, at, from, .. }) =
            (self.gate_slot(write), write);
        let (geometry, length_ns) = (&self.geometry, self.media.cell_ns(operation, at, from));
        let pages = match operation {
            Operation::OneShot => {
                geometry.planes_per_die * geometry.wordline_pages(geometry.cell_mode(at))
            }
            _ => u32::from(operation == Operation::Program),
        };
        let Some(cap) = &mut self.cap else { return true };
        let sectors = pages * geometry.sectors_per_page();
        let transfer_j = cap.transfer_j(operation, cause, sectors, sectors);
        let power_nw = cap.power_nw(operation, length_ns, transfer_j);
        cap.gate.admit(slot, power_nw, cap.write_budget_nw(self.now_ns))
    }

    /// A write that passed the gate has ended. The next dispatch lets others through.
    #[cold]
    pub(crate) fn leave_gate(&mut self, id: u32) {
        let slot = self.gate_slot(&self.queued[id].transaction);
        if let Some(cap) = &mut self.cap {
            cap.gate.end(slot);
            self.has_asked_ftl |= !cap.gate.held.is_empty();
        }
    }
}

impl Flash {
    /// Returns whether the transaction has to wait for power.
    #[inline(never)]
    pub(crate) fn hold_for_power(&mut self, transaction: Transaction) -> bool {
        let context = &mut self.context;
        let is_first = context.cap.as_ref().is_none_or(|cap| cap.gate.held.is_empty());
        if transaction.operation == Operation::Read || is_first && context.passes_gate(&transaction)
        {
            return false;
        }
        context
            .cap
            .iter_mut()
            .for_each(|cap| cap.gate.held.push_back((transaction, context.now_ns)));
        true
    }

    /// Queues the held writes for which there is power now.
    #[inline(never)]
    pub(crate) fn open_gate(&mut self) {
        while let Some(&(write, since_ns)) =
            self.context.cap.as_ref().and_then(|cap| cap.gate.held.front())
            && self.context.passes_gate(&write)
        {
            let Context { cap, probes, now_ns, .. } = &mut self.context;
            cap.iter_mut().for_each(|cap| _ = cap.gate.held.pop_front());
            probes.tell(|probe| probe.held_for_power(&write, since_ns..*now_ns));
            self.submitted += 1;
            self.enqueue(write, since_ns);
        }
    }

    /// Gives the flash its powers and their cap, before its first transaction.
    pub fn model_power(&mut self, settings: PowerSettings) {
        let context = &mut self.context;
        context.cap = PowerCap::new(settings, &context.geometry).map(Box::new);
        context.has_physics |= settings.meters_flash() || context.cap.is_some();
    }

    /// Tells a power cap of a command of the host, whose energy counts against it.
    #[inline(always)]
    pub fn note_host_command(&mut self, op: Op, bytes: u64) {
        if let Some(cap) = &mut self.context.cap {
            cap.note_command(op, bytes);
        }
    }
}
