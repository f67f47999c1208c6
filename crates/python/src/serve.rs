//! `flashlane serve`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use flashlane_base::{Diagnostic, Error};
use flashlane_serve::{Clock, Control, Settings};
use flashlane_sim::metrics::Profiler;
use flashlane_sim::{Observer, Progress, RequestRecord, RunOptions};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{diagnostics, exception, os_error};
use crate::json::to_python;
use crate::request_log::{Destination, RequestLog};
use crate::run::Outcome;
use crate::supervise::{Watch, supervise};

/// One run of a server. Signal handlers and the progress callback use it while `run` is at work.
#[pyclass(frozen, module = "flashlane._engine")]
pub struct Server(Arc<Control>);

#[pymethods]
impl Server {
    #[new]
    fn new() -> Self {
        Server(Arc::default())
    }

    fn stop(&self) {
        self.0.stop();
    }

    fn status<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &serde_json::json!(self.0.status()))
    }

    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, &self.0.warnings())
    }

    /// Returns the outcome, the figures of `emulation`, and why the request log failed, if it did.
    #[pyo3(signature = (device, socket, *, store, slowdown, seed, check, requests, profile, progress))]
    #[allow(clippy::too_many_arguments)]
    fn run<'py>(
        &self,
        py: Python<'py>,
        device: &Device,
        socket: PathBuf,
        store: Option<PathBuf>,
        slowdown: Option<f64>,
        seed: u64,
        check: bool,
        requests: Option<Destination>,
        profile: bool,
        progress: Py<PyAny>,
    ) -> PyResult<(Outcome, Bound<'py, PyAny>, Option<PyErr>)> {
        let clock = slowdown.map_or(Clock::None, |slowdown| Clock::Real { slowdown });
        // Without a clock, the latencies and rates of a profile would mean nothing.
        let profiler = profile.then(Profiler::default);
        let is_profiled = profile && clock != Clock::None;
        let log_requests = requests.is_some() || is_profiled;
        let run =
            RunOptions { seed, check, log_requests, look_inside: profile, ..Default::default() };
        let settings = Settings { socket, store, clock, run };
        let log = requests.map(|it| RequestLog::create(it, Vec::new())).transpose()?;
        let (device, control) = (device.inner.clone(), Arc::clone(&self.0));
        let (ended, profiler, logged) = supervise(py, Some(progress), move |watch| {
            let control = &*control;
            let mut listener = Listener { watch, control, log: Ok(log), profiler, is_profiled };
            let ended = watch
                .in_python(|| flashlane_serve::serve(&device, &settings, control, &mut listener));
            let logged = listener.log.and_then(|log| log.map(RequestLog::finish).transpose());
            (ended, listener.profiler, logged)
        })?;
        let (outcome, emulation) = ended.map_err(exception)?;
        Ok((
            Outcome(outcome, profiler.map(Profiler::finish)),
            to_python(py, &serde_json::json!(emulation))?,
            logged.err().map(|error| os_error(error, None)),
        ))
    }
}

struct Listener<'a> {
    watch: &'a Watch,
    control: &'a Control,
    log: io::Result<Option<RequestLog>>,
    profiler: Option<Profiler>,
    is_profiled: bool,
}

impl Observer for Listener<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.watch.report(progress.phase.name(), progress.done, progress.total)
    }

    /// A file system may be mounted on the drive, so the server outlives a log that fails.
    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        if let Some(profiler) = self.profiler.as_mut().filter(|_| self.is_profiled) {
            records.iter().for_each(|record| profiler.add(record));
        }
        if let Ok(Some(log)) = &mut self.log
            && let Err(error) = log.append(records)
        {
            let problem = format!("the request log is lost ({error}), but the server goes on");
            self.control.warn(Diagnostic::new("request-log-lost", problem));
            self.log = Err(error);
        }
        Ok(())
    }
}
