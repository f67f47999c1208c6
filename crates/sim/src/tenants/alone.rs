//! Each tenant's run without the others.
//!
//! It starts from the same drive, with the same ranges and partitions. The jobs of earlier phases
//! still run first. After a steady state, it starts from the settled drive and plays its jobs once.

use flashlane_base::Error;
use flashlane_workload::{Tenant, Workload};

use super::phases::play_phases;
use crate::initial::first_draw;
use crate::metrics::{TenantCounters, TenantFigures};
use crate::observer::{Observer, ProgressOnly};
use crate::options::RunOptions;
use crate::simulation::Simulation;

/// The mean latency of each tenant alone, given a drive at rest and the `shared` run.
///
/// The jobs of earlier phases prepare the drive. They run once, and each tenant runs on a fork from
/// the start of its first phase.
pub fn mean_latencies_us(
    mut prepared: Simulation,
    workload: &Workload,
    shared: &[TenantCounters],
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Vec<Option<f64>>, Error> {
    let observer = &mut ProgressOnly(observer);
    let draw = first_draw(prepared.device(), options.seed);
    let mut preparing = workload.tenants(draw)?;
    let mut tenants: Vec<_> = workload.tenants(draw)?.into_iter().enumerate().collect();
    tenants.retain(|(_, it)| it.jobs.iter().all(|job| !job.schedule.follows_writers));
    tenants.sort_by_key(|(_, it)| first_phase(it));

    let (mut means_us, mut phase) = (vec![None; tenants.len()], 0);
    for (index, mut tenant) in tenants {
        if first_phase(&tenant) > phase {
            phase = first_phase(&tenant);
            let earlier = take_jobs_before(phase, &mut preparing);
            if play_phases(&mut prepared, workload, earlier, options, observer)?.is_running() {
                break;
            }
        }
        // A job that another would have ended runs for as long as it did beside that one.
        for job in tenant.jobs.iter_mut().filter(|it| it.schedule.ends_with_others) {
            job.schedule.runtime_ns.get_or_insert(shared[index].duration_ns);
        }
        let queues = play_phases(&mut prepared.fork(), workload, vec![tenant], options, observer)?;
        means_us[index] =
            TenantFigures::new(&queues.statistics.counters[0], None).latency_us.all.mean;
    }
    Ok(means_us)
}

fn first_phase(tenant: &Tenant<'_>) -> u32 {
    tenant.jobs.iter().map(|it| it.schedule.phase).min().unwrap_or(0)
}

fn take_jobs_before<'a>(phase: u32, tenants: &mut [Tenant<'a>]) -> Vec<Tenant<'a>> {
    let earlier_part = |it: &mut Tenant<'a>| {
        let jobs: Vec<_> = it.jobs.extract_if(.., |job| job.schedule.phase < phase).collect();
        (!jobs.is_empty()).then(|| Tenant {
            name: it.name.clone(),
            number: it.number,
            qos: it.qos.clone(),
            range: it.range.clone(),
            jobs,
        })
    };
    tenants.iter_mut().filter_map(earlier_part).collect()
}
