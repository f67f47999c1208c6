//! One run, from a device and a workload to its result.

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_device::Device;
use flashlane_policy::report::catch_failure;
use flashlane_workload::Workload;

use crate::caveats::{doubt_time_unit, refuse_guessed_rate};
use crate::initial::first_draw;
use crate::metrics::{Arrivals, Period};
use crate::observer::Observer;
use crate::options::{Mode, RunOptions};
use crate::outcome::Outcome;
use crate::replay::Replayer;
use crate::simulation::Simulation;
use crate::sizing::sized_for;
use crate::steady::replay_until_steady;
use crate::tenants::run_tenants;

pub fn run(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let device = &sized_for(device, Some(workload))?;
    catch_failure(|| run_to_end(device, workload, options, observer))
}

fn run_to_end(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    workload.check_fits(device.addressable_bytes())?;
    workload.check_folding(first_draw(device, options.seed))?;
    let mode = if workload.has_times() { options.mode } else { Mode::Saturated };
    let options = &RunOptions { mode, ..options.clone() };
    if mode == Mode::Timed {
        workload.check_times()?;
    }
    if options.steady_state && options.duration_ns.is_some() {
        let settings = [options.steady_setting(), Setting::named("duration")];
        return Err(Diagnostic::new(
            "conflicting-options",
            "a search for the steady state ends by itself",
        )
        .suggest("Leave out {} or {}", settings)
        .into());
    }
    if workload.has_tenants() {
        return run_tenants(device, workload, options, observer);
    }
    let mut simulation = Simulation::new(device, options, Some(workload), observer)?;
    simulation.choose_scheduler(workload);
    replay_on(simulation, workload, options, observer)
}

/// What the numbers in [`RequestRecord::tenant`](crate::RequestRecord) stand for. None for a plain workload.
pub fn tenant_names(device: &Device, workload: &Workload) -> Result<Vec<String>, Error> {
    let device = &sized_for(device, Some(workload))?;
    Ok(workload.tenants(first_draw(device, 0))?.into_iter().map(|it| it.name).collect())
}

pub(crate) fn replay_on(
    simulation: Simulation,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let mut outcome = match options.steady_state {
        true => search_steady_state(simulation, workload, options, observer)?.0,
        false => replay_once(simulation, workload, options, observer)?,
    };
    refuse_guessed_rate(&outcome.summary, workload)?;
    doubt_time_unit(&mut outcome.warnings, workload);
    if options.alone {
        let warning = Diagnostic::new("no-effect", "the workload has no tenants");
        outcome.warnings.push(warning.suggest("Leave out {}", [Setting::named("alone")]));
    }
    Ok(outcome)
}

fn replay_once(
    simulation: Simulation,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let depth = simulation.device().host.slots();
    let mut replayer = Replayer::new(simulation, workload, options, observer);
    replayer.play(0, 0, u64::MAX, &mut |_| {})?;
    let period = replayer.drain()?;
    let arrivals = match options.mode {
        Mode::Timed => {
            Some(Arrivals { offered_iops: replayer.offered_iops()?, ..replayer.arrivals() })
        }
        Mode::Saturated => None,
    };
    let host_bytes_written = replayer.totals().written_bytes;
    let mut simulation = replayer.finish()?;
    let mut outcome = Outcome::new(&mut simulation, &period, arrivals, None, host_bytes_written);
    let is_cut = options.duration_ns.is_some() && period.sustained_ns.is_none();
    if is_cut && options.mode == Mode::Saturated {
        outcome.rate_cut_run(simulation, period, depth, observer)?;
    }
    Ok(outcome)
}

/// Replays to the steady state. Returns the outcome, the last window, and the drive as the search
/// leaves it.
pub(crate) fn search_steady_state(
    simulation: Simulation,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<(Outcome, Period, Simulation), Error> {
    let device = &simulation.device().clone();
    let mut replayer = Replayer::new(simulation, workload, options, observer);
    let ending = replay_until_steady(&mut replayer, device, options)?;
    let host_bytes_written = replayer.totals().written_bytes;
    let arrivals = (options.mode == Mode::Timed).then_some(ending.arrivals);
    let mut simulation = replayer.finish()?;
    let mut outcome = Outcome::new(
        &mut simulation,
        &ending.period,
        arrivals,
        Some(ending.steady_state),
        host_bytes_written,
    );
    outcome.warnings.extend(ending.warnings);
    outcome.notes.extend(ending.notes);
    Ok((outcome, ending.period, simulation))
}
