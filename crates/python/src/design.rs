//! What the design calculators need from the engine.

use std::collections::BTreeMap;

use flashlane_base::Diagnostic;
use flashlane_ftl::page_map_size;
use flashlane_policy::allocation::Strategy;
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::exception;

#[pyfunction]
pub fn bus_timing(device: &Device) -> BTreeMap<&'static str, u64> {
    let (geometry, timing) = (&device.inner.geometry, &device.inner.timing);
    BTreeMap::from([
        ("width_bits", timing.bus_width_bits.into()),
        ("page_bytes", geometry.page_bytes.into()),
        // The calculator divides by it.
        ("transfer_ns", device.inner.media().transfer_ns.max(1)),
        ("read_ns", timing.read.mean_ns()),
        ("program_ns", timing.program.mean_ns()),
    ])
}

#[pyfunction]
pub fn map_sizes(device: &Device) -> Vec<(String, u32, u64)> {
    let row = |strategy: Strategy| {
        let size = page_map_size(&device.inner.spec(), &strategy);
        (strategy.to_string(), size.entry_bits, size.bytes)
    };
    Strategy::all().into_iter().map(row).collect()
}

#[pyfunction]
pub fn parse_bytes(text: &str) -> PyResult<u64> {
    flashlane_base::units::parse_bytes(text)
        .map_err(|why| exception(Diagnostic::new("bad-size", why)))
}

/// Reads a power in `W` or an energy in `J`.
#[pyfunction]
pub fn parse_si(text: &str, unit: &str) -> PyResult<f64> {
    flashlane_base::units::parse_si(text, unit)
        .map_err(|why| exception(Diagnostic::new("bad-value", why)))
}
