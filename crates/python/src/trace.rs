//! `trace info` and `trace convert`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use flashlane_workload::Draw;
use flashlane_workload::convert::{ConvertError, Target, write_compressed};
use flashlane_workload::stats::Stats;
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{input_error, workload_error};
use crate::supervise::supervise;
use crate::to_python;
use crate::workload::Workload;

fn draw(workload: &Workload, Device { inner, .. }: &Device, seed: u64) -> PyResult<Draw> {
    let (capacity_bytes, page_bytes) = (inner.capacity_bytes(), inner.geometry.page_bytes);
    workload.0.check_fits(capacity_bytes).map_err(workload_error)?;
    Ok(Draw { capacity_bytes, page_bytes, seed, round: 0 })
}

#[pyfunction]
pub fn trace_stats<'py>(
    py: Python<'py>,
    workload: &Workload,
    device: &Device,
    seed: u64,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (draw, workload) = (draw(workload, device, seed)?, Arc::clone(&workload.0));
    let stats = supervise(py, progress, move |watch| {
        Stats::of(&workload, draw, &mut |done, total| watch.report("measuring", done, total))
    })?;
    to_python(py, &stats.map_err(workload_error)?.to_json())
}

#[pyfunction]
pub fn write_trace(
    workload: &Bound<'_, Workload>,
    device: &Device,
    seed: u64,
    path: Option<PathBuf>,
    target: &str,
    compression: String,
    progress: Option<Py<PyAny>>,
) -> PyResult<Option<String>> {
    let target = match target {
        "five-column" => Target::FiveColumn,
        "disksim" => Target::DiskSim,
        "csv" => Target::Csv,
        _ => return Err(input_error(format!("cannot write a trace as '{target}'"))),
    };
    let (py, workload) = (workload.py(), workload.get());
    let (draw, workload) = (draw(workload, device, seed)?, Arc::clone(&workload.0));
    let written = supervise(py, progress, move |watch| {
        let mut out: Box<dyn Write> = match path {
            Some(path) => Box::new(File::create(path)?),
            None => Box::new(io::stdout()),
        };
        let mut report = |done, total| watch.report("writing", done, total);
        write_compressed(&workload, draw, target, &compression, &mut out, &mut report)
    })?;
    written.map_err(|error| match error {
        ConvertError::Workload(error) => workload_error(error),
        ConvertError::Output(error) => error.into(),
    })
}
