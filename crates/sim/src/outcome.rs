//! What a run comes to, whichever way it was fed.

use flashlane_base::{Diagnostic, Error};
use flashlane_workload::Op;

use crate::caveats::{notes, warnings};
use crate::metrics::{
    Arrivals, BlockStatistics, Detail, Figures, Lifetime, Period, SteadyState, Summary,
};
use crate::observer::Observer;
use crate::probes::{PowerMeter, Recorder, Recording, Timeline};
use crate::simulation::Simulation;

#[derive(Debug, Clone)]
pub struct Outcome {
    pub summary: Summary,
    pub detail: Detail,
    pub timeline: Option<Timeline>,
    pub recording: Option<Recording>,
    pub inside: Option<BlockStatistics>,
    /// The warnings about this run. The device and the workload have their own.
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
}

impl Outcome {
    /// What a simulation has come to since it began. It can go on afterwards.
    pub fn so_far(simulation: &mut Simulation) -> Outcome {
        let period = simulation.period();
        let arrivals = Arrivals::until(simulation.queue.last_arrival, simulation.host().admitted());
        let written_bytes = period.host.of(Op::Write).bytes;
        Outcome::new(simulation, &period, Some(arrivals), None, written_bytes)
    }

    /// Ends a stepped simulation now, and gives the observer the log's last rows. The requests in flight
    /// are in no figure.
    pub fn at_end(
        mut simulation: Simulation,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Error> {
        simulation.report(true, observer)?;
        Ok(Outcome::so_far(&mut simulation))
    }

    /// Gives the rates that the drive sustains to a saturated run that its time has cut short.
    /// Returns how much longer than the period its requests take.
    pub(crate) fn rate_cut_run(
        &mut self,
        simulation: Simulation,
        cut: Period,
        depth: u32,
        observer: &mut dyn Observer,
    ) -> Result<u64, Error> {
        let device = simulation.device().clone();
        let sustained_ns = simulation.sustained_ns_of_cut(&cut, depth, observer)?;
        let flush_ns = sustained_ns - cut.duration_ns;
        let period = Period { sustained_ns: Some(sustained_ns), ..cut };
        self.summary.figures = Figures::new(&period, &device);
        self.notes = notes(&self.summary, &device);
        Ok(flush_ns)
    }

    pub(crate) fn new(
        simulation: &mut Simulation,
        period: &Period,
        arrivals: Option<Arrivals>,
        steady_state: Option<SteadyState>,
        host_bytes_written: u64,
    ) -> Outcome {
        let policy = simulation.policy_statistics();
        let inside = simulation.take_block_statistics();
        let recording = Recorder::recording_of(simulation);
        let now_ns = simulation.now_ns();
        let power = simulation.drive.combined(PowerMeter::add_drive).map(|it| it.until(now_ns));
        let (timeline, device) =
            (simulation.drive.combined(Timeline::add_drive), simulation.device());
        let lifetime = device.erases_left().map(|limit| Lifetime {
            worn_out: simulation.is_worn_out(),
            host_bytes_written,
            retired_blocks: simulation.wear().iter().filter(|&&erases| erases == limit).count()
                as u64,
        });
        let summary = Summary {
            schema: Summary::SCHEMA,
            device: device.resolved().to_json(),
            figures: Figures::new(period, device),
            arrivals,
            ageing: simulation.ageing.clone(),
            lifetime,
            steady_state,
            tenants: None,
            tenant_fairness: None,
            policy,
        };
        Outcome {
            detail: Detail { power, ..Detail::new(period, device.all_bad_blocks()) },
            timeline,
            recording,
            inside,
            warnings: warnings(&summary),
            notes: notes(&summary, device),
            summary,
        }
    }
}
