use std::ffi::OsString;
use std::sync::{Arc, mpsc};

use flashlane_workload::{Opened, Options};
use pyo3::prelude::*;

use crate::batches;
use crate::errors::{diagnostics, exception};
use crate::supervise::supervise;

/// A trace or generator, decoded once. Any number of threads may run it at the same time.
#[pyclass(frozen, module = "flashlane._engine")]
pub struct Workload(pub Arc<flashlane_workload::Workload>);

#[pymethods]
impl Workload {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        name: OsString,
        options: Vec<(String, String)>,
        decode_parquet: &Bound<'_, PyAny>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let parsed = parse_options(&options)?;
        let opened = supervise(py, progress.as_ref().map(|it| it.clone_ref(py)), move |watch| {
            let mut report = |done, total| watch.report("reading", done, total);
            flashlane_workload::Workload::open_or_defer(&name, &parsed, &mut report)
        })?;
        match opened.map_err(exception)? {
            Opened::Workload(workload) => Ok(Self(workload.into())),
            Opened::Parquet(file) => {
                let tables = decode_parquet.call1((file.path.as_os_str(), &file.name))?;
                Self::from_tables(file.name.clone(), "parquet", &tables, &options, progress)
            }
        }
    }

    #[staticmethod]
    fn from_frame(
        tables: &Bound<'_, PyAny>,
        options: Vec<(String, String)>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        Self::from_tables("the data frame".into(), "table", tables, &options, progress)
    }

    #[getter]
    fn request_count(&self) -> u64 {
        self.0.request_count()
    }

    #[getter]
    fn is_generated(&self) -> bool {
        self.0.is_generated()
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
    /// From a table that Python decodes, and hands over a piece at a time.
    fn from_tables(
        name: String,
        format: &'static str,
        tables: &Bound<'_, PyAny>,
        options: &[(String, String)],
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let options = parse_options(options)?;
        let (iterator, (sender, failures)) = (tables.try_iter()?.unbind(), mpsc::channel());
        let read = supervise(tables.py(), progress, move |watch| {
            let mut report = |done, total| watch.report("reading", done, total);
            let frame = batches::frame(iterator, sender)?;
            flashlane_workload::Workload::from_frame(&name, format, frame, &options, &mut report)
        })?;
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
