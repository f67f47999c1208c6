//! From a workload with tenants to its result.

use flashlane_base::{Diagnostic, Error, Setting, ratio};
use flashlane_device::{Device, InitialState};
use flashlane_workload::{Tenant, Workload};

use super::alone::mean_latencies_us;
use super::caveats::{backlog_warnings, refuse_endless, setup_warnings};
use super::phases::{play, writers_depth};
use crate::caveats::doubt_time_unit;
use crate::initial::first_draw;
use crate::metrics::{Arrivals, Period, TenantCounters, Tenants};
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::outcome::Outcome;
use crate::run::search_steady_state;
use crate::simulation::Simulation;

pub(crate) fn run_tenants(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let (device, fill_note) = &with_own_fill(device, workload);
    let tenants = workload.tenants(first_draw(device, options.seed))?;
    refuse_endless(&tenants, options)?;
    let warnings = setup_warnings(&tenants, device);
    let names: Vec<_> = tenants.iter().map(|tenant| tenant.name.clone()).collect();

    let simulation = Simulation::new(device, options, Some(workload), observer)?;
    let (mut outcome, mut figures, counters, untouched);
    if options.steady_state {
        let settled;
        (outcome, Period { tenants: counters, .. }, settled) =
            search_steady_state(simulation, workload, options, observer)?;
        figures = Tenants::new(&names, &counters, &outcome.summary.figures, device);
        outcome.summary.arrivals.take_if(|arrivals| arrivals.offered_iops.is_none());
        untouched = options.alone.then_some(settled);
    } else {
        untouched = options.alone.then(|| simulation.fork());
        (outcome, figures, counters) = play_once(simulation, workload, tenants, options, observer)?;
    }
    outcome.warnings.retain(|it| it.code != "arrivals-outran-drive");
    outcome.warnings.extend(warnings.into_iter().chain(backlog_warnings(&figures, &counters)));
    doubt_time_unit(&mut outcome.warnings, workload);
    outcome.notes.extend(fill_note.clone());

    if let Some(untouched) = untouched {
        let alone_us = mean_latencies_us(untouched, workload, &counters, options, observer)?;
        for ((_, shared), alone_us) in figures.0.iter_mut().zip(alone_us) {
            let means_us = shared.latency_us.all.mean.zip(alone_us);
            shared.slowdown = means_us.and_then(|(shared, alone)| ratio(shared, alone));
        }
    }
    outcome.summary.tenant_fairness = figures.fairness();
    outcome.summary.tenants = Some(figures);
    Ok(outcome)
}

fn play_once<'a>(
    mut simulation: Simulation,
    workload: &Workload,
    tenants: Vec<Tenant<'a>>,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Tenants, Vec<TenantCounters>), Error> {
    let (period, mut queues) = play(&mut simulation, workload, tenants, options, observer)?;
    let offer = queues.offer(simulation.now_ns())?;
    let counters = std::mem::take(&mut queues.statistics.counters);
    let outran_drive = counters.iter().any(TenantCounters::outran_drive);
    let arrivals = offer.map(|offer| Arrivals { offered_iops: offer.iops(), outran_drive });
    let mut outcome =
        Outcome::new(&mut simulation, &period, arrivals, None, queues.statistics.written_bytes);
    let device = &simulation.device().clone();
    let flush_ns = match writers_depth(&counters, &simulation) {
        Some(depth) if queues.is_running() => {
            outcome.rate_cut_run(simulation, period, depth, observer)?
        }
        _ => 0,
    };
    let drive = &mut outcome.summary.figures;
    let mut figures = Tenants::new(&queues.names, &counters, drive, device);
    figures.await_flush(&counters, drive.iops.map(|_| flush_ns));
    if flush_ns > 0 {
        (drive.iops, drive.throughput_bytes_per_s) = figures.rates_over(drive.duration_s);
    }
    Ok((outcome, figures, counters))
}

/// MQSim's flows say how full an aged drive is, unless the drive does.
fn with_own_fill(device: &Device, workload: &Workload) -> (Device, Option<Diagnostic>) {
    let mut device = device.clone();
    let is_open = device.initial.state == InitialState::Aged && device.initial.fill == 1.0;
    let note = workload.initial_fill().filter(|_| is_open).map(|fill| {
        device.initial.fill = fill;
        let problem = format!(
            "the first {:.0}% of the drive is aged, which is the flows' mean occupancy",
            fill * 100.0
        );
        Diagnostic::new("flows-fill", problem)
            .suggest("{} overrides it", [Setting::named("initial.fill")])
    });
    (device, note)
}
