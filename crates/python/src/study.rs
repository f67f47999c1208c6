//! What a sweep must know before it starts a run.

use std::sync::Arc;

use flashlane_sim::RunOptions;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::device::Device;
use crate::errors::exception;
use crate::workload::Workload;

#[pyfunction]
pub fn source_hash() -> &'static str {
    env!("FLASHLANE_SOURCE_HASH")
}

#[pyfunction]
pub fn check_fits(device: &Device, workload: &Workload) -> PyResult<()> {
    workload.0.check_fits(device.inner.addressable_bytes()).map_err(exception)?;
    workload.0.check_folding(flashlane_sim::first_draw(&device.inner, 0)).map_err(exception)
}

#[pyfunction]
pub fn estimate_bytes(device: &Device, workload: &Workload, steady_state: bool) -> u64 {
    let options = RunOptions { steady_state, ..RunOptions::default() };
    flashlane_sim::estimate_bytes(&device.inner, &workload.0, &options)
}

#[pyfunction]
pub fn available_bytes() -> Option<u64> {
    flashlane_sim::available_bytes()
}

#[pyfunction]
pub fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pyfunction]
pub fn ageing_key(device: &Device) -> Option<String> {
    flashlane_sim::ageing_key(&device.inner)
}

#[pyclass(frozen, module = "flashlane._engine")]
#[derive(Default)]
pub struct AgedDrive(pub Arc<flashlane_sim::AgedDrive>);

#[pymethods]
impl AgedDrive {
    #[new]
    fn new() -> AgedDrive {
        AgedDrive::default()
    }

    #[getter]
    fn ageings(&self, py: Python<'_>) -> usize {
        py.detach(|| self.0.ageings())
    }

    /// Pickles as an empty snapshot: each worker ages the drive for itself.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, Bound<'py, PyTuple>) {
        (py.get_type::<AgedDrive>(), PyTuple::empty(py))
    }
}
