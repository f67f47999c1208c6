//! From a workload with tenants to its result.

use flashlane_base::{Diagnostic, Error, Setting, ratio};
use flashlane_device::{Device, InitialState};
use flashlane_workload::Workload;

use super::alone::mean_latencies_us;
use super::caveats::{backlog_warnings, refuse_options, setup_warnings};
use super::phases::{play, writers_depth};
use crate::caveats::doubt_time_unit;
use crate::initial::first_draw;
use crate::metrics::{Account, Arrivals, Tenants};
use crate::observer::Observer;
use crate::options::RunOptions;
use crate::outcome::Outcome;
use crate::simulation::Simulation;

pub(crate) fn run_tenants(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let (device, fill_note) = &with_own_fill(device, workload);
    let tenants = workload.tenants(first_draw(device, options.seed))?;
    refuse_options(&tenants, device, options)?;
    let warnings = setup_warnings(&tenants, device);

    let mut simulation = Simulation::new(device, options, Some(workload), observer)?;
    let untouched = options.alone.then(|| simulation.fork());
    let (period, mut queues) = play(&mut simulation, workload, tenants, options, observer)?;
    let offer = queues.offer(simulation.now_ns())?;
    let (names, ledger) = (&queues.names, &queues.ledger);
    let outran_drive = ledger.accounts.iter().any(Account::outran_drive);
    let arrivals = offer.map(|it| Arrivals { offered_iops: it.iops(), outran_drive });
    let mut outcome = Outcome::new(&mut simulation, &period, arrivals, None, ledger.written_bytes);
    let flush_ns = match writers_depth(&ledger.accounts, &simulation) {
        Some(depth) if queues.is_running() => {
            outcome.rate_cut_run(simulation, period, depth, observer)?
        }
        _ => 0,
    };
    let drive = &mut outcome.summary.figures;
    let mut figures = Tenants::new(names, &ledger.accounts, drive.write_amplification);
    figures.await_flush(&ledger.accounts, drive.iops.map(|_| flush_ns));
    if flush_ns > 0 {
        (drive.iops, drive.throughput_bytes_per_s) = figures.rates_over(drive.duration_s);
    }
    outcome.warnings.retain(|it| it.code != "arrivals-outran-drive");
    outcome
        .warnings
        .extend(warnings.into_iter().chain(backlog_warnings(&figures, &ledger.accounts)));
    doubt_time_unit(&mut outcome.warnings, workload);
    // Tenants have no steady state, so of two remedies only the first is theirs.
    for note in outcome.notes.iter_mut().filter(|it| it.code == "no-gc") {
        note.remedy.truncate(2);
    }
    outcome.notes.extend(fill_note.clone());

    if let Some(untouched) = untouched {
        let alone_us = mean_latencies_us(untouched, workload, &ledger.accounts, options, observer)?;
        for ((_, shared), alone_us) in figures.0.iter_mut().zip(alone_us) {
            let means_us = shared.latency_us.all.mean.zip(alone_us);
            shared.slowdown = means_us.and_then(|(shared, alone)| ratio(shared, alone));
        }
    }
    outcome.summary.tenant_fairness = figures.fairness();
    outcome.summary.tenants = Some(figures);
    Ok(outcome)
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
