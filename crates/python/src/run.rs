use std::io;
use std::sync::Arc;

use flashlane_base::{Diagnostic, Error};
use flashlane_sim::metrics::{Profile, Profiler};
use flashlane_sim::{Mode, Observer, Progress, RequestRecord, RunOptions};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{diagnostics, exception, os_error};
use crate::json::to_python;
use crate::request_log::{Destination, RequestLog};
use crate::study::AgedDrive;
use crate::supervise::{Watch, supervise};
use crate::workload::Workload;

#[pyclass(frozen, module = "flashlane._engine")]
pub struct Outcome(pub flashlane_sim::Outcome, pub Option<Profile>);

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

    fn inside<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.inside))
    }

    fn timeline<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.timeline))
    }

    fn recording<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.recording))
    }

    #[getter]
    fn notes(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, &self.0.notes)
    }

    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, &self.0.warnings)
    }
}

#[pyfunction]
pub fn parse_duration_ns(text: &str) -> PyResult<u64> {
    flashlane_base::units::parse_duration_ns(text)
        .map_err(|why| exception(Diagnostic::new("bad-duration", why)))
}

#[pyfunction]
#[pyo3(signature = (
    device, workload, *, saturated, seed, check, steady_state, max_drive_writes,
    fast_forward=false, duration_ns=None, alone=false, aged_drive=None, requests=None, profile=false, timeline_ns=None, recorded_events=None, progress=None,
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
    fast_forward: bool,
    duration_ns: Option<u64>,
    alone: bool,
    aged_drive: Option<&AgedDrive>,
    requests: Option<Destination>,
    profile: bool,
    timeline_ns: Option<(u64, u64)>,
    recorded_events: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Outcome> {
    let options = RunOptions {
        mode: if saturated { Mode::Saturated } else { Mode::Timed },
        seed,
        check,
        steady_state,
        max_drive_writes,
        fast_forward,
        duration_ns,
        alone,
        aged_drive: aged_drive.map(|it| Arc::clone(&it.0)),
        log_requests: requests.is_some() || profile,
        look_inside: profile,
        timeline_ns: timeline_ns.map(|(start, end)| start..end),
        recorded_events,
    };
    let (device, workload) = (device.inner.clone(), Arc::clone(&workload.0));
    let csv_path = match &requests {
        Some(Destination::Csv(path)) => Some(path.clone()),
        _ => None,
    };
    let ended = supervise(py, progress, move |watch| {
        let tenants = match flashlane_sim::tenant_names(&device, &workload) {
            Ok(tenants) => tenants,
            Err(error) => return Ok(Err(error)),
        };
        let log = requests.map(|it| RequestLog::create(it, tenants)).transpose()?;
        let profiler = profile.then(Profiler::default);
        let holds_gil = device.plugins().next().is_some();
        let mut listener = Listener { watch, holds_gil, log, log_error: None, profiler };
        let mut run = || flashlane_sim::run(&device, &workload, &options, &mut listener);
        // Taking the GIL for each call of a policy would cost more than the call.
        let outcome = if holds_gil { Python::attach(|_| watch.in_python(run)) } else { run() };
        listener.log_error.map_or(Ok(()), Err)?;
        if outcome.is_ok() {
            listener.log.map(RequestLog::finish).transpose()?;
        }
        Ok(outcome.map(|outcome| Outcome(outcome, listener.profiler.map(Profiler::finish))))
    })?;
    // As an OSError, so that a closed pipe can be told from a full disk.
    ended.map_err(|error| os_error(error, csv_path.as_deref()))?.map_err(exception)
}

struct Listener<'a> {
    watch: &'a Watch,
    holds_gil: bool,
    log: Option<RequestLog>,
    log_error: Option<io::Error>,
    profiler: Option<Profiler>,
}

impl Observer for Listener<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        if self.holds_gil {
            Python::attach(|py| py.detach(|| ()));
        }
        self.watch.report(progress.phase.name(), progress.done, progress.total)
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        if let Some(profiler) = &mut self.profiler {
            records.iter().for_each(|record| profiler.add(record));
        }
        let appended = self.log.as_mut().map_or(Ok(()), |log| log.append(records));
        appended.map_err(|error| {
            self.log_error = Some(error);
            Error::failed(Diagnostic::new(
                "unwritable-file",
                "the request log could not be written",
            ))
        })
    }
}
