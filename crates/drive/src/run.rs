//! One run, from a device and a workload to its result.

use std::any::Any;
use std::ops::Range;

use flashlane_nand::Array;
use flashlane_workload::{Draw, Workload};

use crate::device::Device;
use crate::drive::Drive;
use crate::ftl::{Ftl, PageFtl, Setup};
use crate::metrics::{Arrivals, Detail, Figures, Lifetime, Summary, ratio};
use crate::replay::Replayer;
use crate::{RequestRecord, RunError, Timeline, initial, memory, remarks, steady};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Requests arrive at their times.
    #[default]
    Timed,
    /// The next request enters as soon as a slot is free.
    Saturated,
}

#[derive(Debug, Clone)]
pub struct RunOptions {
    pub mode: Mode,
    pub seed: u64,
    /// Runs the shadow map and the command auditor.
    pub check: bool,
    /// Replays the workload until the drive settles, for at most `max_drive_writes`.
    pub steady_state: bool,
    pub max_drive_writes: f64,
    /// Hands every request to [`Observer::requests`].
    pub log_requests: bool,
    /// Records the commands of this stretch of simulated time.
    pub timeline_ns: Option<Range<u64>>,
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            mode: Mode::Timed,
            seed: 1,
            check: false,
            steady_state: false,
            max_drive_writes: 20.0,
            log_requests: false,
            timeline_ns: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Setting up the initial state.
    Preparing,
    /// Counted in pages written; how many it takes is not known.
    Ageing,
    /// Counted in requests.
    Simulating,
    /// Counted in pages written, up to the cap, which convergence may cut short.
    Replaying,
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["preparing", "ageing", "simulating", "replaying"][self as usize]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub phase: Phase,
    pub done: u64,
    pub total: Option<u64>,
}

/// Hears from a run at least every few milliseconds, and sometimes much more often.
#[allow(unused_variables)]
pub trait Observer {
    /// Returning false stops the run.
    fn progress(&mut self, progress: &Progress) -> bool {
        true
    }

    /// Finished requests, in order of arrival. An error stops the run.
    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), String> {
        Ok(())
    }
}

impl Observer for () {}

impl Observer for Vec<RequestRecord> {
    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), String> {
        self.extend_from_slice(records);
        Ok(())
    }
}

pub(crate) fn report(
    observer: &mut dyn Observer,
    phase: Phase,
    done: u64,
    total: Option<u64>,
) -> Result<(), RunError> {
    observer.progress(&Progress { phase, done, total }).then_some(()).ok_or(RunError::Interrupted)
}

#[derive(Debug, Clone)]
pub struct Outcome {
    pub summary: Summary,
    pub detail: Detail,
    pub timeline: Option<Timeline>,
    /// About this run; the device and the workload have their own.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub fn run(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Outcome, RunError> {
    workload.check_fits(device.capacity_bytes())?;
    memory::refuse_if_too_large(device, workload, options)?;
    let array = initial::new_array(device, options.seed);
    let requests = memory::most_requests(device, workload, options);
    let ftl =
        (device.ftl.kind.build)(&Setup { device, array: &array, seed: options.seed, requests })?;
    if !(&*ftl as &dyn Any).is::<PageFtl>() {
        return simulate(device, workload, options, observer, array, ftl);
    }
    let ftl = (ftl as Box<dyn Any>).downcast::<PageFtl>().expect("its type was just checked");
    simulate(device, workload, options, observer, array, ftl)
}

pub(crate) fn simulate<F: Ftl + ?Sized>(
    device: &Device,
    workload: &Workload,
    options: &RunOptions,
    observer: &mut dyn Observer,
    array: Array,
    ftl: Box<F>,
) -> Result<Outcome, RunError> {
    let (capacity_bytes, page_bytes) = (device.capacity_bytes(), device.geometry.page_bytes);
    let draw = Draw { capacity_bytes, page_bytes, seed: options.seed, round: 0 };
    let mut drive = Drive::new(device, options, array, ftl)?;
    let ageing = initial::prepare(&mut drive, device, workload, draw, observer)?;

    let mut replayer = Replayer::new(drive, workload, draw, options.mode, observer);
    let (period, steady_state, arrivals);
    if options.steady_state {
        let ending = steady::replay(&mut replayer, device, options.max_drive_writes)?;
        (period, steady_state, arrivals) =
            (ending.period, Some(ending.steady_state), ending.arrivals);
    } else {
        replayer.play(0, 0, u64::MAX, &mut |_| {})?;
        (period, steady_state) = (replayer.drain()?, None);
        arrivals = Arrivals::new(replayer.admitted, replayer.last_arrival_ns, replayer.lag_ns);
    }
    replayer.report(true)?;

    let lifetime = device.wear.erase_limit.map(|limit| Lifetime {
        worn_out: replayer.is_worn_out(),
        host_bytes_written: replayer.totals().written_bytes,
        retired_blocks: {
            let wear = replayer.drive.below.scheduler.array.wear();
            wear.iter().filter(|&&erases| erases == limit).count() as u64
        },
    });
    let summary = Summary {
        schema: Summary::SCHEMA,
        device: device.resolved().to_json(),
        figures: Figures::new(&period, device),
        arrivals: (options.mode == Mode::Timed).then_some(arrivals),
        ageing,
        lifetime,
        steady_state,
    };
    Ok(Outcome {
        detail: Detail::new(&period, device.bad_blocks()),
        timeline: replayer.drive.below.scheduler.watch.and_then(|watch| watch.timeline),
        warnings: remarks::warnings(&summary),
        notes: remarks::notes(&summary, device),
        summary,
    })
}

impl Arrivals {
    /// From the requests that arrived over a time, and how much longer the last of them waited for a
    /// slot than the first. Arrivals outran the drive if that is over a twentieth of the time.
    pub(crate) fn new(requests: u64, span_ns: u64, added_lag_ns: u64) -> Arrivals {
        let offered_iops = ratio(requests as f64, span_ns as f64 / 1e9);
        Arrivals { offered_iops, outran_drive: added_lag_ns > span_ns / 20 }
    }
}
