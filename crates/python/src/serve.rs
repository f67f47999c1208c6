//! `flashlane serve`.

use std::io;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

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

/// The server waits for the recorder once so many batches, of at least so many rows, are queued.
const QUEUED_BATCHES: usize = 8;
const BATCH_ROWS: usize = 1 << 14;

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
        let is_profiled = profile && clock != Clock::None;
        let log_requests = requests.is_some() || is_profiled;
        let run =
            RunOptions { seed, check, log_requests, look_inside: profile, ..Default::default() };
        let settings = Settings { socket, store, clock, run };
        let (device, control) = (device.inner.clone(), Arc::clone(&self.0));
        let (ended, profiler, logged) = supervise(py, Some(progress), move |watch| {
            let log = requests.map(|it| RequestLog::create(it, Vec::new())).transpose()?;
            let ((batches, queued), control) = (mpsc::sync_channel(QUEUED_BATCHES), &*control);
            thread::scope(|scope| {
                let recorder = thread::Builder::new()
                    .spawn_scoped(scope, move || record(queued, log, is_profiled, control))?;
                let mut listener = Listener { watch, batch: Vec::new(), batches };
                let serve = || flashlane_serve::serve(&device, &settings, control, &mut listener);
                let ended = watch.in_python(serve);
                listener.hand_over();
                drop(listener);
                let (profiler, logged) = recorder.join().unwrap_or_else(|it| resume_unwind(it));
                io::Result::Ok((ended, profiler, logged))
            })
        })??;
        let (outcome, emulation) = ended.map_err(exception)?;
        Ok((
            Outcome(outcome, profile.then(|| profiler.finish())),
            to_python(py, &serde_json::json!(emulation))?,
            logged.err().map(|error| os_error(error, None)),
        ))
    }
}

/// Passes the log's rows to a thread that records them, since writing them would make replies late.
struct Listener<'a> {
    watch: &'a Watch,
    batch: Vec<RequestRecord>,
    batches: SyncSender<Vec<RequestRecord>>,
}

impl Listener<'_> {
    fn hand_over(&mut self) {
        // The recorder leaves early only by a panic, which joining it reports.
        let _ = self.batches.send(std::mem::take(&mut self.batch));
    }
}

impl Observer for Listener<'_> {
    fn progress(&mut self, progress: &Progress) -> bool {
        self.watch.report(progress.phase.name(), progress.done, progress.total)
    }

    fn requests(&mut self, records: &[RequestRecord]) -> Result<(), Error> {
        self.batch.extend_from_slice(records);
        if self.batch.len() >= BATCH_ROWS {
            self.hand_over();
        }
        Ok(())
    }
}

/// A file system may be mounted on the drive, so the server outlives a log that fails.
fn record(
    batches: Receiver<Vec<RequestRecord>>,
    log: Option<RequestLog>,
    is_profiled: bool,
    control: &Control,
) -> (Profiler, io::Result<()>) {
    let (mut profiler, mut log) = (Profiler::default(), Ok(log));
    for batch in batches {
        batch.iter().filter(|_| is_profiled).for_each(|record| profiler.add(record));
        if let Ok(Some(open)) = &mut log
            && let Err(error) = open.append(&batch)
        {
            let problem = format!("the request log is lost ({error}), but the server goes on");
            control.warn(Diagnostic::new("request-log-lost", problem));
            log = Err(error);
        }
    }
    (profiler, log.and_then(|log| log.map_or(Ok(()), RequestLog::finish)))
}
