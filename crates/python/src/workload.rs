use std::ffi::OsString;
use std::sync::Arc;

use flashlane_workload::Options;
use pyo3::prelude::*;

use crate::errors::workload_error;
use crate::supervise::supervise;

/// A trace or generator, decoded once. Any number of threads may run it at the same time.
#[pyclass(frozen, module = "flashlane._engine")]
pub struct Workload(pub Arc<flashlane_workload::Workload>);

#[pymethods]
impl Workload {
    #[staticmethod]
    #[pyo3(signature = (name, options, progress=None))]
    fn open(
        py: Python<'_>,
        name: OsString,
        options: Vec<(String, String)>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let options = parse_options(&options)?;
        let opened = supervise(py, progress, move |watch| {
            let mut report = |done, total| watch.report("reading", done, total);
            flashlane_workload::Workload::open(&name, &options, &mut report)
        })?;
        Ok(Self(Arc::new(opened.map_err(workload_error)?)))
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
        self.0.notes().to_vec()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn fingerprint(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.fingerprint())
    }
}

fn parse_options(pairs: &[(String, String)]) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in pairs {
        options.set(name, value).map_err(workload_error)?;
    }
    Ok(options)
}
