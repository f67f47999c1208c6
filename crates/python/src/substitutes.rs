use pyo3::prelude::*;
use serde_json::json;

use crate::json::to_python;

#[pyfunction]
pub fn substitutes(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let rows = flashlane_workload::substitutes().into_iter().map(|row| {
        json!({
            "name": row.name,
            "class": row.class,
            "read_share": row.read_share,
            "mean_read_bytes": row.mean_read_bytes,
            "mean_write_bytes": row.mean_write_bytes,
            "mean_gap_ns": row.mean_gap_ns,
            "requests": row.requests,
            "footprint_bytes": row.footprint_bytes,
            "ours": row.ours,
            "locality": row.locality,
        })
    });
    to_python(py, &rows.collect())
}
