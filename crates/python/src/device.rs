use std::hash::{DefaultHasher, Hash, Hasher};

use flashlane_device::{Loaded, PRESETS, find_key, parameter_default, reference_page};
use pyo3::prelude::*;

use crate::errors::{diagnostics, exception};
use crate::json::to_python;
use crate::supervise::supervise;
use crate::workload::Workload;

type Overrides = Vec<(String, String)>;

/// A checked drive. It cannot be changed: `flashlane.device(drive, overrides)` makes another.
#[pyclass(frozen, module = "flashlane")]
pub struct Device {
    pub inner: flashlane_device::Device,
    /// The preset or file that it came from.
    #[pyo3(get)]
    name: String,
    /// Settings that are probably not what was meant.
    #[pyo3(get)]
    warnings: Vec<Py<PyAny>>,
    /// What was assumed or left out in reading another simulator's file.
    #[pyo3(get)]
    notes: Vec<Py<PyAny>>,
}

impl Device {
    fn new(py: Python<'_>, name: String, loaded: Loaded) -> PyResult<Self> {
        let warnings = diagnostics(py, &loaded.warnings)?;
        let notes = diagnostics(py, &loaded.notes)?;
        Ok(Device { inner: loaded.device, name, warnings, notes })
    }
}

#[pymethods]
impl Device {
    #[staticmethod]
    fn _load(py: Python<'_>, source: String, overrides: Overrides) -> PyResult<Self> {
        let name = source.clone();
        let load = move |_: &_| flashlane_device::Device::load(&source, &borrowed(&overrides));
        Device::new(py, name, supervise(py, None, load)?.map_err(exception)?)
    }

    fn _with(&self, py: Python<'_>, overrides: Overrides) -> PyResult<Self> {
        let loaded = self.inner.with(&borrowed(&overrides)).map_err(exception)?;
        Ok(Device { notes: shared(py, &self.notes), ..Device::new(py, self.name.clone(), loaded)? })
    }

    /// The drive that this workload gets, which under `ftl.capacity = "workload"` is its own.
    fn _sized_for(&self, py: Python<'_>, workload: &Workload) -> PyResult<Self> {
        let inner = flashlane_sim::sized_for(&self.inner, Some(&workload.0)).map_err(exception)?;
        let (warnings, notes) = (shared(py, &self.warnings), shared(py, &self.notes));
        Ok(Device { inner, name: self.name.clone(), warnings, notes })
    }

    #[staticmethod]
    fn _unpickle(
        name: String,
        toml: &str,
        warnings: Vec<Py<PyAny>>,
        notes: Vec<Py<PyAny>>,
    ) -> PyResult<Self> {
        let loaded =
            flashlane_device::Device::parse(&name, toml.as_bytes(), &[]).map_err(exception)?;
        Ok(Device { inner: loaded.device, name, warnings, notes })
    }

    /// The names of the policies in use that are written in Python.
    #[getter]
    fn _plugins(&self) -> Vec<&str> {
        self.inner.plugins().map(|it| it.name.as_str()).collect()
    }

    /// Whether `ftl.capacity` is `workload`.
    #[getter]
    fn _follows_workload(&self) -> bool {
        self.inner.follows_workload()
    }

    fn _repr_html_(this: &Bound<'_, Self>) -> PyResult<String> {
        this.py().import("flashlane.core.notebook")?.call_method1("device_html", (this,))?.extract()
    }

    /// The bytes that the host can address.
    #[getter]
    fn capacity_bytes(&self) -> u64 {
        self.inner.capacity_bytes()
    }

    /// Every key, in nested tables, as `device show --json` prints them.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.inner.resolved().to_json())
    }

    /// A device file that loads to this drive.
    fn to_toml(&self) -> String {
        self.inner.resolved().to_toml()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
        // Not resolved, so that `auto` goes on following later overrides.
        let (warnings, notes) = (shared(py, &self.warnings), shared(py, &self.notes));
        let state = (self.name.clone(), self.inner.to_toml(), warnings, notes);
        Ok((py.get_type::<Self>().getattr("_unpickle")?, state))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.to_toml() == other.to_toml()
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.to_toml().hash(&mut hasher);
        hasher.finish()
    }

    fn __repr__(&self) -> String {
        format!("<flashlane.Device from {}>", self.name)
    }
}

fn shared(py: Python<'_>, objects: &[Py<PyAny>]) -> Vec<Py<PyAny>> {
    objects.iter().map(|it| it.clone_ref(py)).collect()
}

fn borrowed(overrides: &Overrides) -> Vec<(&str, &str)> {
    overrides.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
}

#[pyfunction]
pub fn presets() -> Vec<(&'static str, &'static str)> {
    PRESETS.iter().map(|preset| (preset.name, preset.summary())).collect()
}

#[pyfunction]
pub fn key_values<'py>(py: Python<'py>, key: &str) -> PyResult<Bound<'py, PyAny>> {
    if let Some(default) = parameter_default(key) {
        return default.map_err(exception).and_then(|_| to_python(py, &serde_json::json!([])));
    }
    to_python(py, &find_key(key).map_err(exception)?.values().cloned().collect())
}

#[pyfunction]
pub fn keys_page() -> String {
    reference_page()
}
