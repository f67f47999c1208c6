//! Plays the phases of some tenants' jobs, one after another.

use flashlane_base::{Error, NEVER};
use flashlane_workload::{Job, Tenant, Workload};

use crate::metrics::{Period, TenantCounters};
use crate::observer::{Observer, ProgressAdapter};
use crate::options::RunOptions;
use crate::queues::Queues;
use crate::simulation::Simulation;

/// A whole run. The period leaves out all time in which some job was still in its ramp.
pub fn play<'a>(
    simulation: &mut Simulation,
    workload: &Workload,
    tenants: Vec<Tenant<'a>>,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<(Period, Queues<'a>), Error> {
    let known = |job: &Job<'_>| job.request_count.filter(|_| job.schedule.runtime_ns.is_none());
    let mut jobs = tenants.iter().flat_map(|it| &it.jobs);
    let requests = jobs.try_fold(0, |sum: u64, job| sum.checked_add(known(job)?));
    let requests = requests.filter(|_| options.duration_ns.is_none());
    let observer = &mut ProgressAdapter { observer, requests, progress: None };

    let mut queues = play_phases(simulation, workload, tenants, options, observer)?;
    let end_ns = simulation.now_ns();
    for (tenant, counted) in queues.statistics.counters.iter_mut().enumerate() {
        counted.depth *= u32::from(!workload.is_peers_job(tenant));
    }
    let period = if queues.is_running() {
        simulation.cut_short(observer)?
    } else {
        let depth = writers_depth(&queues.statistics.counters, simulation);
        if let Some(depth) = depth {
            let flush_ns = simulation.flush_backlog(depth, observer)?;
            let writers = queues.statistics.counters.iter_mut().filter(|it| it.awaits_flush());
            writers.for_each(|it| it.duration_ns += flush_ns);
        }
        simulation.drain(observer)?;
        queues.charge_programs(&mut simulation.drive);
        let period = simulation.take_period()?;
        Period { sustained_ns: depth.map(|_| period.duration_ns), ..period }
    };
    queues.end_phase(end_ns);
    simulation.report(true, observer)?;
    Ok((period, queues))
}

/// The requests that saturated writers keep in the drive, if there are any whose rates await a flush.
pub fn writers_depth(counters: &[TenantCounters], simulation: &Simulation) -> Option<u32> {
    let depths = counters.iter().filter(|it| it.awaits_flush()).map(|it| it.depth);
    depths.reduce(u32::saturating_add).map(|it| it.min(simulation.device().host.queue_depth))
}

/// Runs from now until the jobs have ended or the run's time is up, and leaves the last phase open.
pub fn play_phases<'a>(
    simulation: &mut Simulation,
    workload: &Workload,
    tenants: Vec<Tenant<'a>>,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Queues<'a>, Error> {
    let mut queues = Queues::new(tenants, simulation.device(), workload, options)?;
    play_queues(simulation, &mut queues, options.duration_ns.unwrap_or(NEVER), observer)?;
    Ok(queues)
}

pub fn play_queues(
    simulation: &mut Simulation,
    queues: &mut Queues<'_>,
    end_ns: u64,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    for (index, phase) in queues.phases().into_iter().enumerate() {
        let now_ns = simulation.now_ns();
        if index > 0 {
            queues.end_phase(now_ns);
        }
        let ramp_ns = queues.start_phase(phase, now_ns);
        if ramp_ns > 0 {
            let earlier = simulation.take_period()?;
            queues.statistics.counts_programs = false;
            simulation.feed_queues(queues, now_ns.saturating_add(ramp_ns).min(end_ns), observer)?;
            queues.statistics.counts_programs = true;
            simulation.resume_period(earlier)?;
        }
        simulation.feed_queues(queues, end_ns, observer)?;
        if queues.is_running() {
            break;
        }
    }
    Ok(())
}
