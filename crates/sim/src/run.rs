//! One run, from a device and a workload to its result.

use flashlane_base::{Diagnostic, Error};
use flashlane_device::Device;
use flashlane_workload::Workload;

use crate::caveats::{notes, warnings};
use crate::metrics::{Detail, Figures, Inside, Lifetime, Summary};
use crate::observer::Observer;
use crate::options::{Mode, RunOptions};
use crate::probes::Timeline;
use crate::replay::Replayer;
use crate::simulation::Simulation;
use crate::steady::replay_until_steady;

#[derive(Debug, Clone)]
pub struct Outcome {
    pub summary: Summary,
    pub detail: Detail,
    pub timeline: Option<Timeline>,
    pub inside: Option<Inside>,
    /// About this run; the device and the workload have their own.
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
}

pub fn run(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    workload.check_fits(device.capacity_bytes())?;
    let simulation = Simulation::new(device, options, Some(workload), observer)?;
    replay_on(simulation, workload, options, observer)
}

pub(crate) fn replay_on(
    simulation: Simulation,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    let device = &simulation.device().clone();
    let mut replayer = Replayer::new(simulation, workload, options, observer);
    let (period, arrivals, steady_state, unsettled);
    if options.steady_state {
        let ending = replay_until_steady(&mut replayer, device, options.max_drive_writes)?;
        (period, arrivals, unsettled) = (ending.period, ending.arrivals, ending.unsettled);
        steady_state = Some(ending.steady_state);
    } else {
        replayer.play(0, 0, u64::MAX, &mut |_| {})?;
        (period, steady_state, unsettled) = (replayer.drain()?, None, None);
        arrivals = replayer.arrivals();
    }
    let host_bytes_written = replayer.totals().written_bytes;
    let mut simulation = replayer.finish()?;

    let lifetime = device.wear.erase_limit.map(|limit| Lifetime {
        worn_out: simulation.is_worn_out(),
        host_bytes_written,
        retired_blocks: simulation.wear().iter().filter(|&&erases| erases == limit).count() as u64,
    });
    let summary = Summary {
        schema: Summary::SCHEMA,
        device: device.resolved().to_json(),
        figures: Figures::new(&period, device),
        arrivals: (options.mode == Mode::Timed).then_some(arrivals),
        ageing: simulation.ageing().cloned(),
        lifetime,
        steady_state,
    };
    Ok(Outcome {
        detail: Detail::new(&period, device.geometry.bad_blocks()),
        timeline: simulation.take_timeline(),
        inside: simulation.take_inside(),
        warnings: warnings(&summary, device).into_iter().chain(unsettled).collect(),
        notes: notes(&summary, device),
        summary,
    })
}
