//! `trace info` and `trace convert`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, RecordBatch, StringArray, UInt8Array, UInt32Array, UInt64Array,
};
use flashlane_base::{Diagnostic, Error};
use flashlane_workload::convert::{ConvertError, Target, write_compressed};
use flashlane_workload::stats::Stats;
use flashlane_workload::{Draw, Extras, Request};
use pyo3::prelude::*;

use crate::arrow::ArrowTable;
use crate::device::Device;
use crate::errors::{diagnostics, exception, os_error};
use crate::json::to_python;
use crate::supervise::supervise;
use crate::workload::Workload;

/// About the most requests that a conversion holds in memory at once.
const BATCH_ROWS: usize = 1 << 19;

fn draw(workload: &Workload, device: &Device, seed: u64) -> PyResult<Draw> {
    let inner = &flashlane_sim::sized_for(&device.inner, Some(&workload.0)).map_err(exception)?;
    workload.0.check_fits(inner.addressable_bytes()).map_err(exception)?;
    Ok(flashlane_sim::first_draw(inner, seed))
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
    to_python(py, &stats.map_err(exception)?.to_json())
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
) -> PyResult<Option<Py<PyAny>>> {
    let target = match target {
        "five-column" => Target::FiveColumn,
        "ssdsim" | "mqsim" => Target::Mqsim,
        "disksim" => Target::DiskSim,
        "csv" => Target::Csv,
        _ => {
            let problem = format!("cannot write a trace as '{target}'");
            return Err(exception(Diagnostic::new("unknown-target", problem)));
        }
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
    let warning = written.map_err(raise)?;
    Ok(diagnostics(py, warning.as_slice())?.pop())
}

/// Calls `receiver` with each `ArrowTable` of the requests, on another thread. Returns a warning
/// if they leave something out.
#[pyfunction]
pub fn export_trace(
    py: Python<'_>,
    workload: &Workload,
    device: &Device,
    seed: u64,
    receiver: Py<PyAny>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Option<Py<PyAny>>> {
    let (draw, workload) = (draw(workload, device, seed)?, Arc::clone(&workload.0));
    let exported = supervise(py, progress, move |watch| {
        let mut report = |done, total| watch.report("writing", done, total);
        let (extras, mut waiting, mut tenants) = (workload.extras(draw)?, Vec::new(), Vec::new());
        workload.for_each_batch(draw, &mut report, |batch, numbers| {
            if waiting.len() >= BATCH_ROWS {
                hand_over(&receiver, &waiting, &tenants, &extras)?;
                tenants.clear();
                waiting.clear();
            }
            waiting.extend_from_slice(batch);
            tenants.extend_from_slice(numbers);
            Ok::<_, ConvertError>(())
        })?;
        hand_over(&receiver, &waiting, &tenants, &extras).map(|()| extras.warning())
    })?;
    Ok(diagnostics(py, exported.map_err(raise)?.as_slice())?.pop())
}

/// An exception from Python travels inside the `io::Error`, and comes out of it unchanged.
fn hand_over(
    receiver: &Py<PyAny>,
    requests: &[Request],
    tenants: &[u16],
    extras: &Extras,
) -> Result<(), ConvertError> {
    let rows = || requests.iter();
    // The column has always had 32 bits, and keeps them wherever they are enough.
    let sizes: ArrayRef = match extras.has_long_sizes {
        true => Arc::new(UInt64Array::from_iter_values(rows().map(|it| it.size_bytes))),
        false => Arc::new(UInt32Array::from_iter_values(rows().map(|it| it.size_bytes as u32))),
    };
    let mut columns: Vec<(_, ArrayRef)> = vec![
        ("arrival_ns", Arc::new(UInt64Array::from_iter_values(rows().map(|it| it.arrival_ns)))),
        ("op", Arc::new(StringArray::from_iter_values(rows().map(|it| it.op.name())))),
        ("offset", Arc::new(UInt64Array::from_iter_values(rows().map(|it| it.offset_bytes)))),
        ("size", sizes),
    ];
    if extras.has_hints {
        columns.push(("hint", Arc::new(UInt8Array::from_iter_values(rows().map(|it| it.hint)))));
    }
    if extras.has_fua {
        columns.push(("fua", Arc::new(BooleanArray::from_iter(rows().map(|it| Some(it.fua))))));
    }
    if !extras.tenant_names.is_empty() {
        let names = tenants.iter().map(|&number| &extras.tenant_names[usize::from(number)]);
        columns.push(("tenant", Arc::new(StringArray::from_iter_values(names))));
    }
    let table = ArrowTable::from(RecordBatch::try_from_iter(columns).map_err(io::Error::other)?);
    // Work that was left behind may still be here when Python exits.
    let called = Python::try_attach(|py| receiver.call1(py, (table,)).map(drop));
    Ok(called.ok_or(Error::Interrupted)?.map_err(io::Error::other)?)
}

fn raise(error: ConvertError) -> PyErr {
    match error {
        ConvertError::Workload(error) => exception(error),
        ConvertError::Output(error) => os_error(error, None),
    }
}
