//! From a workload with tenants to its result.

use flashlane_base::{Diagnostic, Error, Setting, ratio};
use flashlane_device::{Device, InitialState};
use flashlane_workload::{Tenant, Workload};

use super::caveats::{backlog_warnings, refuse_options, setup_warnings};
use super::phases::play;
use crate::caveats::doubt_time_unit;
use crate::initial::first_draw;
use crate::metrics::{Arrivals, TenantFigures, Tenants};
use crate::observer::{Observer, ProgressOnly};
use crate::options::RunOptions;
use crate::outcome::Outcome;
use crate::queues::Account;
use crate::simulation::Simulation;

pub(crate) fn run_tenants(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let (device, fill_note) = &with_own_fill(device, workload);
    let afresh = || workload.tenants(first_draw(device, options.seed));
    let tenants = afresh()?;
    refuse_options(&tenants, device, options)?;
    let warnings = setup_warnings(&tenants, device);

    let mut simulation = Simulation::new(device, options, Some(workload), observer)?;
    // Only ageing takes longer than a copy.
    let aged =
        (options.alone && device.initial.state == InitialState::Aged).then(|| simulation.fork());
    let (period, queues) = play(&mut simulation, workload, tenants, options, observer)?;
    let (names, ledger) = (&queues.names, &queues.ledger);
    let arrivals = arrivals(&ledger.accounts);
    let mut outcome = Outcome::new(&mut simulation, &period, arrivals, None, ledger.written_bytes);
    let amplification = outcome.summary.figures.write_amplification;
    let mut figures = Tenants::new(names, &ledger.accounts, amplification);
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

    let unwatched = RunOptions {
        log_requests: false,
        timeline_ns: None,
        look_inside: false,
        ..options.clone()
    };
    let observer = &mut ProgressOnly(observer);
    for (index, (_, shared)) in figures.0.iter_mut().enumerate().filter(|_| options.alone) {
        let mut simulation = match &aged {
            Some(aged) => aged.fork(),
            None => Simulation::new(device, &unwatched, Some(workload), observer)?,
        };
        let (_, queues) =
            play(&mut simulation, workload, only(index, afresh()?), options, observer)?;
        let alone = TenantFigures::new(&queues.ledger.accounts[index], None);
        let means_us = shared.latency_us.all.mean.zip(alone.latency_us.all.mean);
        shared.slowdown = means_us.and_then(|(shared, alone)| ratio(shared, alone));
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

/// Leaves one tenant its jobs. The others keep those of earlier phases, which prepare the drive.
fn only(index: usize, mut tenants: Vec<Tenant<'_>>) -> Vec<Tenant<'_>> {
    let first_phase = tenants[index].jobs.iter().map(|it| it.schedule.phase).min().unwrap_or(0);
    for (_, other) in tenants.iter_mut().enumerate().filter(|&(other, _)| other != index) {
        other.jobs.retain(|it| it.schedule.phase < first_phase);
    }
    tenants
}

/// Of all timed jobs together.
fn arrivals(accounts: &[Account]) -> Option<Arrivals> {
    let timed = || accounts.iter().filter(|it| it.arrivals > 0);
    let span_ns = timed().map(|it| it.last_arrival_ns).max()?;
    let outran_drive = timed().any(|it| Arrivals::of_tenant(it).outran_drive);
    Some(Arrivals {
        outran_drive,
        ..Arrivals::new(timed().map(|it| it.arrivals).sum(), span_ns, 0, 0)
    })
}
