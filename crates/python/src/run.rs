use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use flashlane_drive::metrics::{Profile, Profiler};
use flashlane_drive::{Mode, Observer, Progress, RequestRecord, RunError, RunOptions};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{SimulationError, input_error};
use crate::request_log::RequestLog;
use crate::supervise::{Watch, supervise};
use crate::to_python;
use crate::workload::Workload;

#[pyclass(frozen, module = "flashlane._engine")]
pub struct Outcome(flashlane_drive::Outcome, Option<Profile>);

#[pymethods]
impl Outcome {
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.summary))
    }

    fn detail<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.detail))
    }

    fn profile<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.1))
    }

    fn timeline<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.timeline))
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }
}

#[pyfunction]
pub fn parse_duration_ns(text: &str) -> PyResult<u64> {
    flashlane_base::units::parse_duration_ns(text).map_err(input_error)
}

#[pyfunction]
#[pyo3(signature = (
    device, workload, *, saturated, seed, check, steady_state, max_drive_writes,
    requests_csv=None, profile=false, timeline_ns=None, progress=None,
))]
#[allow(clippy::too_many_arguments)]
pub fn run(
    py: Python<'_>,
    device: &Device,
    workload: &Workload,
    saturated: bool,
    seed: u64,
    check: bool,
    steady_state: bool,
    max_drive_writes: f64,
    requests_csv: Option<PathBuf>,
    profile: bool,
    timeline_ns: Option<(u64, u64)>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Outcome> {
    let options = RunOptions {
        mode: if saturated { Mode::Saturated } else { Mode::Timed },
        seed,
        check,
        steady_state,
        max_drive_writes,
        log_requests: requests_csv.is_some() || profile,
        timeline_ns: timeline_ns.map(|(start, end)| start..end),
    };
    let (device, workload) = (device.inner.clone(), Arc::clone(&workload.0));
    supervise(py, progress, move |watch| {
        let log = requests_csv.as_deref().map(RequestLog::create).transpose()?;
        let profiler = profile.then(Profiler::default);
        let mut listener = Listener { watch, log, log_error: None, profiler };
        let outcome = flashlane_drive::run(&device, &workload, &options, &mut listener);
        // As an OSError, so that a closed pipe can be told from a full disk.
        listener.log_error.map_or(Ok(()), Err)?;
        let outcome = outcome.map_err(run_error)?;
        listener.log.map(RequestLog::finish).transpose()?;
        Ok(Outcome(outcome, listener.profiler.map(Profiler::finish)))
    })?
}

fn run_error(error: RunError) -> PyErr {
    match error {
        RunError::Input(message) => input_error(message),
        RunError::Failed(message) => SimulationError::new_err(message),
        RunError::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

struct Listener<'a> {
    watch: &'a Watch,
    log: Option<RequestLog>,
    log_error: Option<io::Error>,
    profiler: Option<Profiler>,
}

impl Observer for Listener<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.watch.report(progress.phase.name(), progress.done, progress.total)
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), String> {
        if let Some(profiler) = &mut self.profiler {
            records.iter().for_each(|record| profiler.add(record));
        }
        let appended = self.log.as_mut().map_or(Ok(()), |log| log.append(records));
        appended.map_err(|error| self.log_error.insert(error).to_string())
    }
}
