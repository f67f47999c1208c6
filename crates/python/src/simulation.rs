//! A drive that Python steps. Its calls are short and many, so they run on the caller's thread.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use flashlane_base::{Diagnostic, Error, NEVER, PlaneId};
use flashlane_ftl::BlockUse;
use flashlane_host::{Completion, Status};
use flashlane_nand::Geometry;
use flashlane_sim::metrics::SteppedTenants;
use flashlane_sim::{GcMode, Observer, Progress, RunOptions};
use flashlane_workload::{Op, Request};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrow::ArrowTable;
use crate::device::Device;
use crate::errors::{diagnostics, exception, panic_error};
use crate::run::Outcome;
use crate::workload::Workload;

const POLL: Duration = Duration::from_millis(50);

/// Lets other threads run now and then, and keeps what a signal handler raises.
struct Signals {
    checked: Instant,
    raised: Option<PyErr>,
}

impl Observer for Signals {
    fn progress(&mut self, _: &Progress) -> bool {
        if self.checked.elapsed() > POLL {
            self.raised = Python::attach(|py| {
                py.detach(|| ());
                py.check_signals().err()
            });
            self.checked = Instant::now();
        }
        self.raised.is_none()
    }
}

/// Why work ended early, and whether the drive is still whole.
struct Stop(PyErr, bool);

/// Runs work, without the GIL unless it calls policies.
fn attended<T: Send>(
    py: Python<'_>,
    has_plugins: bool,
    work: impl FnOnce(&mut Signals) -> Result<T, Error> + Send,
) -> Result<T, Stop> {
    let mut signals = Signals { checked: Instant::now(), raised: None };
    let caught = || catch_unwind(AssertUnwindSafe(|| work(&mut signals)));
    match if has_plugins { caught() } else { py.detach(caught) } {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(match signals.raised {
            Some(signal) => Stop(signal, true),
            None => Stop(exception(error), false),
        }),
        Err(payload) => Err(Stop(panic_error(&*payload), false)),
    }
}

#[pyclass(module = "flashlane._engine")]
pub struct Simulation {
    /// `None` once it has failed in the middle of a step. The mutex only makes it `Sync`.
    drive: Mutex<Option<flashlane_sim::Simulation>>,
    tenants: SteppedTenants,
}

/// A request's arrival, op, offset, size, hint, FUA flag and tenant.
type Row = [u64; 7];
/// A completion's id, op, arrival, latency, status and offset.
type CompletionRow = (u64, &'static str, u64, u64, &'static str, u64);

impl Simulation {
    fn slot(&mut self) -> &mut Option<flashlane_sim::Simulation> {
        self.drive.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn drive(&mut self) -> PyResult<&mut flashlane_sim::Simulation> {
        self.slot().as_mut().ok_or_else(|| {
            let problem = "this simulation has failed in the middle of a step, and cannot go on";
            let remedy = "make a new one, or use a fork from before";
            exception(Error::failed(Diagnostic::new("simulation-failed", problem).remedy(remedy)))
        })
    }

    fn attend<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut flashlane_sim::Simulation, &mut Signals) -> Result<T, Error> + Send,
    ) -> Result<T, Stop> {
        let drive = self.drive().map_err(|error| Stop(error, false))?;
        let has_plugins = drive.device().plugins().next().is_some();
        attended(py, has_plugins, |signals| work(drive, signals))
    }

    /// For work that moves the drive on, and may leave it broken.
    fn attend_or_fail<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut flashlane_sim::Simulation, &mut Signals) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        self.attend(py, work).map_err(|Stop(error, is_whole)| {
            self.slot().take_if(|_| !is_whole);
            error
        })
    }
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        workload: Option<&Workload>,
        seed: u64,
        check: bool,
    ) -> PyResult<Self> {
        let (device, workload) = (&device.inner, workload.map(|it| &*it.0));
        let options = RunOptions { seed, check, ..RunOptions::default() };
        let drive = attended(py, device.plugins().next().is_some(), |signals| {
            let device = &flashlane_sim::sized_for(device, workload)?;
            workload.map_or(Ok(()), |it| it.check_fits(device.addressable_bytes()))?;
            flashlane_sim::Simulation::new(device, &options, workload, signals)
        });
        let drive = Mutex::new(Some(drive.map_err(|it| it.0)?));
        Ok(Simulation { drive, tenants: SteppedTenants::default() })
    }

    #[getter]
    fn now_ns(&mut self) -> PyResult<u64> {
        Ok(self.drive()?.now_ns())
    }

    #[getter]
    fn is_worn_out(&mut self) -> PyResult<bool> {
        Ok(self.drive()?.is_worn_out())
    }

    #[getter]
    fn next_event_ns(&mut self) -> PyResult<Option<u64>> {
        Ok(Some(self.drive()?.next_event_ns()).filter(|&it| it != NEVER))
    }

    #[getter]
    fn is_collecting(&mut self) -> PyResult<bool> {
        Ok(self.drive()?.is_collecting())
    }

    /// Takes the place of `auto`, `defer` or `now` in that list.
    fn set_gc(&mut self, py: Python<'_>, mode: usize) -> PyResult<()> {
        let mode = [GcMode::Auto, GcMode::Defer, GcMode::Now][mode];
        // A refusal leaves the drive whole, and a policy that fails does not.
        self.attend_or_fail(py, |drive, _| Ok(drive.set_gc(mode)))?.map_err(exception)
    }

    /// Takes the arguments that it was made with.
    fn expect_hints(
        &mut self,
        py: Python<'_>,
        workload: Option<&Workload>,
        seed: u64,
        check: bool,
    ) -> PyResult<()> {
        let (workload, options) =
            (workload.map(|it| &*it.0), RunOptions { seed, check, ..RunOptions::default() });
        self.attend(py, |drive, signals| drive.expect_hints(&options, workload, signals))
            .map_err(|it| it.0)
    }

    /// The drive checks the request as it enters.
    fn submit(&mut self, row: Row) -> PyResult<u64> {
        let [arrival_ns, op, offset_bytes, size_bytes, hint, fua, tenant] = row;
        let (op, hint, tenant) = (Op::ALL[op as usize], hint as u8, tenant as u16);
        let number = self.drive()?.submit(Request {
            arrival_ns,
            offset_bytes,
            size_bytes,
            op,
            hint,
            fua: fua != 0,
            tenant,
        });
        self.tenants.submitted(number, tenant);
        Ok(number)
    }

    /// Takes rows of seven 64-bit numbers. Returns the number of the last.
    fn submit_rows(&mut self, rows: &[u8]) -> PyResult<Option<u64>> {
        let numbers = rows.as_chunks::<8>().0;
        let rows = numbers.as_chunks::<7>().0.iter();
        rows.map(|row| self.submit(row.map(u64::from_ne_bytes)))
            .try_fold(None, |_, it| it.map(Some))
    }

    /// Advances to a time, or to a completion, or else drains. Returns the completions, and why any
    /// were rejected.
    fn step(
        &mut self,
        py: Python<'_>,
        until_ns: Option<u64>,
        to_completion: bool,
    ) -> PyResult<(Vec<CompletionRow>, Vec<Py<PyAny>>)> {
        let done = self.attend_or_fail(py, |drive, signals| {
            match until_ns {
                Some(until_ns) => drive.advance(until_ns, signals)?,
                None if to_completion => drive.advance_to_completion(NEVER, signals)?,
                None => drive.drain(signals)?,
            }
            Ok(drive.take_completions())
        })?;
        done.iter().for_each(|it| self.tenants.completed(it));
        let mut rejections = Vec::new();
        let row =
            |Completion { number, op, status, arrival_ns, latency_ns, offset_bytes, .. }| {
                let status = match status {
                    Status::Success => "success",
                    Status::Rejected(why) => {
                        let code = why.code;
                        rejections.push(*why);
                        code
                    }
                };
                (number, op.name(), arrival_ns, latency_ns, status, offset_bytes)
            };
        Ok((done.into_iter().map(row).collect(), diagnostics(py, &rejections)?))
    }

    /// With the `names` of tenants, it has figures for each.
    fn outcome(
        &mut self,
        py: Python<'_>,
        names: Option<BTreeMap<u16, String>>,
    ) -> PyResult<Outcome> {
        let outcome = self.attend(py, |drive, _| Ok(flashlane_sim::Outcome::so_far(drive)));
        let (mut outcome, device) = (outcome.map_err(|it| it.0)?, self.drive()?.device().clone());
        let summary = &mut outcome.summary;
        summary.tenants = names.map(|it| self.tenants.figures(&it, &summary.figures, &device));
        Ok(Outcome(outcome, None))
    }

    fn fork(&mut self, py: Python<'_>) -> PyResult<Self> {
        let copy = self.attend(py, |drive, _| Ok(drive.fork())).map_err(|it| it.0)?;
        Ok(Simulation { drive: Mutex::new(Some(copy)), tenants: self.tenants.clone() })
    }

    /// The channel, chip, die, plane, block and page.
    fn locate(&mut self, offset: u64) -> PyResult<Option<[u32; 6]>> {
        let drive = self.drive()?;
        Ok(drive.locate(offset).map(|at| {
            let [channel, chip, die, plane] = levels_of(&drive.device().geometry, at.plane);
            [channel, chip, die, plane, at.block, at.page]
        }))
    }

    fn blocks(&mut self) -> PyResult<ArrowTable> {
        let drive = self.drive()?;
        let (blocks, geometry, wear) = (drive.blocks(), drive.device().geometry, drive.wear());
        let column = |of: &dyn Fn(&BlockUse) -> u32| -> ArrayRef {
            Arc::new(Int64Array::from_iter_values(blocks.iter().map(|it| of(it).into())))
        };
        let level = |level: usize| column(&|it| levels_of(&geometry, it.block.plane)[level]);
        let streams = blocks.iter().map(|it| it.stream.map(i64::from));
        let table = RecordBatch::try_from_iter([
            ("channel", level(0)),
            ("chip", level(1)),
            ("die", level(2)),
            ("plane", level(3)),
            ("block", column(&|it| it.block.block)),
            ("valid", column(&|it| it.valid_pages)),
            ("invalid", column(&|it| it.pages - it.valid_pages - it.free_pages)),
            ("free", column(&|it| it.free_pages)),
            ("erases", column(&|it| wear[geometry.block_index(it.block)])),
            ("stream", Arc::new(Int64Array::from_iter(streams))),
            ("full", Arc::new(BooleanArray::from_iter(blocks.iter().map(|it| Some(it.is_full))))),
        ]);
        Ok(table.map_err(|error| PyValueError::new_err(error.to_string()))?.into())
    }
}

/// A plane's channel, chip, die and plane, each within its parent.
fn levels_of(geometry: &Geometry, PlaneId(plane): PlaneId) -> [u32; 4] {
    let die = plane / geometry.planes_per_die;
    let chip = die / geometry.dies_per_chip;
    let ways = geometry.chips_per_channel;
    [chip / ways, chip % ways, die % geometry.dies_per_chip, plane % geometry.planes_per_die]
}
