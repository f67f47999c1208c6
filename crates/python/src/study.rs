//! What a sweep must know before it starts a run.

use flashlane_sim::RunOptions;
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::exception;
use crate::workload::Workload;

#[pyfunction]
pub fn source_hash() -> &'static str {
    env!("FLASHLANE_SOURCE_HASH")
}

#[pyfunction]
pub fn check_fits(device: &Device, workload: &Workload) -> PyResult<()> {
    workload.0.check_fits(device.inner.addressable_bytes()).map_err(exception)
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
