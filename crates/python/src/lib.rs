//! `flashlane._engine`: the Rust crates as Python sees them. `_engine.pyi` has the signatures.

mod arrow;
mod batches;
mod design;
mod device;
mod errors;
mod fio;
mod json;
mod policy;
mod request_log;
mod run;
#[cfg(target_os = "linux")]
mod serve;
mod simulation;
mod study;
mod substitutes;
mod supervise;
mod text;
mod trace;
mod workload;

use pyo3::prelude::*;

#[pymodule]
mod _engine {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrow::ArrowTable;
    #[pymodule_export]
    use crate::design::{bus_timing, map_sizes, parse_bytes, parse_si};
    #[pymodule_export]
    use crate::device::{Device, key_values, keys_page, presets};
    #[pymodule_export]
    use crate::fio::outline_fio_jobs;
    #[pymodule_export]
    use crate::policy::{Blocks, Drive, Waiting, register_policy};
    #[pymodule_export]
    use crate::run::{Outcome, parse_duration_ns, run};
    #[cfg(target_os = "linux")]
    #[pymodule_export]
    use crate::serve::Server;
    #[pymodule_export]
    use crate::simulation::Simulation;
    #[pymodule_export]
    use crate::study::{
        AgedDrive, ageing_key, available_bytes, check_fits, estimate_bytes, source_hash,
        usable_cores,
    };
    #[pymodule_export]
    use crate::substitutes::substitutes;
    #[pymodule_export]
    use crate::text::{decode_text, parse_toml};
    #[pymodule_export]
    use crate::trace::{export_trace, trace_stats, write_trace};
    #[pymodule_export]
    use crate::workload::Workload;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::errors::silence_panics(module.py())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
