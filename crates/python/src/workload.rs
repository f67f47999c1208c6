use std::ffi::OsString;
use std::sync::Arc;

use flashlane_workload::{Opened, Options};
use pyo3::prelude::*;

use crate::batches::Batches;
use crate::errors::workload_error;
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
        match opened.map_err(workload_error)? {
            Opened::Workload(workload) => Ok(Self(workload.into())),
            Opened::Parquet(file) => {
                let csv = decode_parquet.call1((file.path.as_os_str(), &file.name))?;
                Self::from_csv(file.name.clone(), "parquet", &csv, &options, progress)
            }
        }
    }

    #[staticmethod]
    fn from_frame(
        csv: &Bound<'_, PyAny>,
        options: Vec<(String, String)>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        Self::from_csv("the data frame".into(), "table", csv, &options, progress)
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
    fn notes(&self) -> Vec<String> {
        self.0.notes().iter().map(ToString::to_string).collect()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn fingerprint(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.fingerprint())
    }
}

impl Workload {
    /// From a table that Python decodes, and hands over as batches of CSV.
    fn from_csv(
        name: String,
        format: &'static str,
        csv: &Bound<'_, PyAny>,
        options: &[(String, String)],
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let options = parse_options(options)?;
        let (batches, failures) = Batches::new(csv)?;
        let read = supervise(csv.py(), progress, move |watch| {
            let mut report = |done, total| watch.report("reading", done, total);
            flashlane_workload::Workload::from_table(&name, format, batches, &options, &mut report)
        })?;
        let explain = |error| failures.try_recv().unwrap_or_else(|_| workload_error(error));
        Ok(Self(Arc::new(read.map_err(explain)?)))
    }
}

fn parse_options(pairs: &[(String, String)]) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in pairs {
        options.set(name, value).map_err(workload_error)?;
    }
    Ok(options)
}
