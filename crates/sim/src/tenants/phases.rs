//! Plays the phases of some tenants' jobs, one after another.

use flashlane_base::{Error, NEVER};
use flashlane_workload::{Job, Tenant, Workload};

use crate::memory::most_requests;
use crate::metrics::Period;
use crate::observer::{Observer, Relay};
use crate::options::{Mode, RunOptions};
use crate::queues::Queues;
use crate::simulation::Simulation;

/// The period leaves out all time in which some job was still in its ramp.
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
    let observer = &mut Relay { observer, requests, progress: None };

    let device = simulation.device();
    let most = most_requests(device, Some(workload), options);
    let mut queues = Queues::new(tenants, device, options.mode == Mode::Saturated, most)?;
    let (end_ns, phases) = (options.duration_ns.unwrap_or(NEVER), queues.phases());
    let mut now_ns = 0;
    for (index, &phase) in phases.iter().enumerate() {
        if index > 0 {
            queues.end_phase(now_ns);
        }
        let ramp_ns = queues.start_phase(phase, now_ns);
        if ramp_ns > 0 {
            let earlier = simulation.take_period()?;
            queues.ledger.counts_programs = false;
            simulation.feed_queues(
                &mut queues,
                now_ns.saturating_add(ramp_ns).min(end_ns),
                observer,
            )?;
            queues.ledger.counts_programs = true;
            simulation.resume_period(earlier)?;
        }
        if !simulation.is_worn_out() {
            simulation.feed_queues(&mut queues, end_ns, observer)?;
        }
        now_ns = simulation.now_ns();
        if queues.is_running() {
            break;
        }
    }
    let period = if queues.is_running() {
        simulation.cut_short(observer)?
    } else {
        simulation.drain(observer)?;
        simulation.charge_programs(&mut queues);
        simulation.take_period()?
    };
    queues.end_phase(now_ns);
    simulation.report(true, observer)?;
    Ok((period, queues))
}
