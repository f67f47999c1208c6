//! The tenants' jobs as the round of a search for the steady state.
//!
//! A round plays every phase, and ends with its last job. The search is a ramp in itself, so a
//! job's own ramp is played and counted like the rest of it.

use flashlane_base::{Error, NEVER};
use flashlane_workload::{Draw, Workload};

use super::phases::play_queues;
use crate::metrics::{Arrivals, TenantCounters};
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::queues::Queues;
use crate::simulation::Simulation;

pub struct TenantRounds<'a> {
    options: RunOptions,
    /// The queues of the last round.
    queues: Option<Queues<'a>>,
    offered_iops: Option<f64>,
}

impl<'a> TenantRounds<'a> {
    pub fn new(options: &RunOptions) -> Self {
        TenantRounds { options: options.clone(), queues: None, offered_iops: None }
    }

    pub fn play(
        &mut self,
        simulation: &mut Simulation,
        workload: &'a Workload,
        draw: Draw,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let (mut tenants, start_ns) = (workload.tenants(draw)?, simulation.now_ns());
        for schedule in
            tenants.iter_mut().flat_map(|tenant| &mut tenant.jobs).map(|job| &mut job.schedule)
        {
            let ramp_ns = std::mem::take(&mut schedule.ramp_ns);
            schedule.runtime_ns =
                schedule.runtime_ns.map(|runtime_ns| runtime_ns.saturating_add(ramp_ns));
        }
        let fresh = Queues::new(tenants, simulation.device(), workload, &self.options)?;
        let queues = match &mut self.queues {
            Some(queues) => {
                queues.next_round(fresh, start_ns);
                queues
            }
            none => none.insert(fresh),
        };
        play_queues(simulation, queues, NEVER, observer)?;
        queues.end_phase(simulation.now_ns());
        self.offered_iops =
            queues.offer(simulation.now_ns())?.and_then(|offer| offer.since(start_ns).iops());
        Ok(())
    }

    /// The arrivals of the timed jobs in the last round.
    pub fn arrivals(&self) -> Arrivals {
        let mut counters = self.queues.iter().flat_map(|queues| &queues.statistics.counters);
        Arrivals {
            offered_iops: self.offered_iops,
            outran_drive: counters.any(TenantCounters::outran_drive),
        }
    }

    pub fn take_counters(&mut self) -> Vec<TenantCounters> {
        self.queues.as_mut().map(|queues| queues.statistics.take_counters()).unwrap_or_default()
    }
}
