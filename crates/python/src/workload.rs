use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use flashlane_base::Error;
use flashlane_workload::{Options, ParquetFile, with_opened_files};
use pyo3::prelude::*;

use crate::batches;
use crate::errors::{diagnostics, exception};
use crate::supervise::supervise;

/// A trace or generator, decoded once. Any number of threads may run it at the same time.
#[pyclass(frozen, module = "flashlane._engine")]
pub struct Workload(pub Arc<flashlane_workload::Workload>);

#[pymethods]
impl Workload {
    /// Opens a workload, and returns it with the files that were read.
    #[staticmethod]
    fn open(
        py: Python<'_>,
        name: OsString,
        options: Vec<(String, String)>,
        decode_parquet: Py<PyAny>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Self, Vec<OsString>)> {
        let options = parse_options(&options)?;
        let (sender, failures) = mpsc::channel();
        let (read, files) = supervise(py, progress, move |watch| {
            let decode = |file: &ParquetFile| {
                let tables = Python::try_attach(|py| {
                    let tables = decode_parquet.call1(py, (file.path.as_os_str(), &file.name))?;
                    Ok(tables.bind(py).try_iter()?.unbind())
                });
                let tables = tables.ok_or(Error::Interrupted)?.map_err(|failure| {
                    let _ = sender.send(failure);
                    Error::Interrupted
                })?;
                batches::frame(tables, sender.clone())
            };
            let mut report = |done, total| watch.report("reading", done, total);
            with_opened_files(|| {
                flashlane_workload::Workload::open_with(&name, &options, &decode, &mut report)
            })
        })?;
        let files = files.into_iter().map(PathBuf::into_os_string).collect();
        Ok((Self::explained(read, &failures)?, files))
    }

    /// Builds a trace from a table that Python decodes and hands over in batches.
    #[staticmethod]
    fn from_frame(
        tables: &Bound<'_, PyAny>,
        options: Vec<(String, String)>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let options = parse_options(&options)?;
        let (iterator, (sender, failures)) = (tables.try_iter()?.unbind(), mpsc::channel());
        let read = supervise(tables.py(), progress, move |watch| {
            let mut report = |done, total| watch.report("reading", done, total);
            let (name, frame) = ("the data frame", batches::frame(iterator, sender)?);
            flashlane_workload::Workload::from_frame(name, "table", frame, &options, &mut report)
        })?;
        Self::explained(read, &failures)
    }

    #[getter]
    fn format(&self) -> &'static str {
        self.0.format()
    }

    fn check_times(&self) -> PyResult<()> {
        self.0.check_times().map_err(exception)
    }

    #[getter]
    fn request_count(&self) -> u64 {
        self.0.request_count()
    }

    #[getter]
    fn has_tenants(&self) -> bool {
        self.0.has_tenants()
    }

    #[getter]
    fn has_times(&self) -> bool {
        self.0.has_times()
    }

    #[getter]
    fn has_sound_times(&self) -> bool {
        self.0.has_times() && self.0.check_times().is_ok()
    }

    #[getter]
    fn is_generated(&self) -> bool {
        self.0.is_generated()
    }

    #[getter]
    fn is_tiled(&self) -> bool {
        self.0.is_tiled()
    }

    #[getter]
    fn notes(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, self.0.notes())
    }

    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        diagnostics(py, self.0.warnings())
    }

    fn fingerprint(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.fingerprint())
    }
}

impl Workload {
    /// An exception from Python, which reached the engine as an interruption, is raised as it was.
    fn explained(
        read: Result<flashlane_workload::Workload, Error>,
        failures: &mpsc::Receiver<PyErr>,
    ) -> PyResult<Self> {
        let explain = |error| failures.try_recv().unwrap_or_else(|_| exception(error));
        Ok(Self(Arc::new(read.map_err(explain)?)))
    }
}

fn parse_options(pairs: &[(String, String)]) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in pairs {
        options.set(name, value).map_err(exception)?;
    }
    Ok(options)
}
