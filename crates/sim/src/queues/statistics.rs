//! What is counted for each tenant.

use flashlane_base::Lpn;
use flashlane_host::Completion;
use flashlane_workload::Op;

use super::owners::Owners;
use crate::metrics::TenantCounters;

/// The part of a tenant's counters that is settled when a phase ends.
#[derive(Clone, Copy, Default)]
struct InPhase {
    /// The earliest end of a ramp among its jobs.
    start_ns: Option<u64>,
    end_ns: u64,
    written_pages: u64,
    programs: u64,
}

pub struct TenantStatistics {
    pub counters: Vec<TenantCounters>,
    in_phase: Vec<InPhase>,
    /// The tenant that owns each page. `None` with one tenant, whose WAF is the drive's.
    pub owners: Option<Owners>,
    user_pages: u64,
    unowned_programs: u64,
    /// Whether the drive's own figures are being counted.
    pub counts_programs: bool,
    /// All bytes written, ramps included.
    pub written_bytes: u64,
}

impl TenantStatistics {
    pub fn new(tenants: usize, owners: Option<Owners>, user_pages: u64) -> TenantStatistics {
        TenantStatistics {
            counters: vec![TenantCounters::default(); tenants],
            in_phase: vec![InPhase::default(); tenants],
            owners,
            user_pages,
            unowned_programs: 0,
            counts_programs: true,
            written_bytes: 0,
        }
    }

    pub fn job_counts_from(&mut self, tenant: u16, time_ns: u64) {
        let start_ns = &mut self.in_phase[usize::from(tenant)].start_ns;
        *start_ns = Some(start_ns.map_or(time_ns, |it| it.min(time_ns)));
    }

    pub fn job_ended(&mut self, tenant: u16, now_ns: u64) {
        self.in_phase[usize::from(tenant)].end_ns = now_ns;
    }

    /// A request that is not `counted` completed in its job's ramp.
    #[inline(always)]
    pub fn completed(&mut self, tenant: u16, completion: &Completion, counted: bool) {
        if matches!(completion.op, Op::Write | Op::Append) {
            self.written_bytes += completion.size_bytes;
            let pages = if self.counts_programs { completion.pages } else { 0 };
            self.in_phase[usize::from(tenant)].written_pages += u64::from(pages);
        }
        if counted {
            self.counters[usize::from(tenant)].record(completion);
        }
    }

    /// Takes programs off an FTL's list. Those of its own map lie past the host's pages.
    #[inline]
    pub fn programmed(&mut self, lpns: &mut Vec<Lpn>) {
        let Some(owners) = self.owners.as_ref().filter(|_| self.counts_programs) else {
            return lpns.clear();
        };
        for lpn in lpns.drain(..).filter(|lpn| lpn.0 < self.user_pages) {
            match owners.of(lpn) {
                Some(tenant) => self.in_phase[usize::from(tenant)].programs += 1,
                None => self.unowned_programs += 1,
            }
        }
    }

    /// Hands over what has been counted. What is known of the arrivals and of the depths stays.
    pub fn take_counters(&mut self) -> Vec<TenantCounters> {
        let take = |counted: &mut TenantCounters| {
            let TenantCounters { arrivals, last_arrival, depth, .. } = *counted;
            std::mem::replace(
                counted,
                TenantCounters { arrivals, last_arrival, depth, ..Default::default() },
            )
        };
        self.counters.iter_mut().map(take).collect()
    }

    /// Each tenant that wrote pays for the programs of its own data. Those of all other data are
    /// shared among them, by the pages that they wrote.
    pub fn end_phase(&mut self) {
        let written_pages: u64 = self.in_phase.iter().map(|it| it.written_pages).sum();
        let idle = self.in_phase.iter().filter(|it| it.written_pages == 0);
        let shared =
            idle.fold(std::mem::take(&mut self.unowned_programs), |sum, it| sum + it.programs);
        for (counted, phase) in self.counters.iter_mut().zip(&mut self.in_phase) {
            let phase = std::mem::take(phase);
            counted.duration_ns += phase.start_ns.map_or(0, |it| phase.end_ns.saturating_sub(it));
            if phase.written_pages > 0 {
                let share = phase.written_pages as f64 / written_pages as f64;
                counted.written_pages += phase.written_pages;
                counted.programs += phase.programs as f64 + share * shared as f64;
            }
        }
    }
}
