use pyo3::prelude::*;

use crate::errors::exception;
use crate::json::to_python;

#[pyfunction]
pub fn outline_fio_jobs<'py>(
    py: Python<'py>,
    file: std::path::PathBuf,
    text: Option<&str>,
) -> PyResult<Bound<'py, PyAny>> {
    let jobs = flashlane_workload::outline_fio_jobs(&file, text);
    to_python(py, &jobs.map_err(exception)?.into())
}
