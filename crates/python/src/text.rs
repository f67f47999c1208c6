//! The engine's text decoder and TOML parser, so that Python reads files as Rust does.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt};
use toml::de::{DeTable, DeValue};

use crate::errors::exception;

/// The path to each key and string, with the byte at which it starts.
type Offsets = Vec<(Vec<String>, usize)>;

#[pyfunction]
pub fn decode_text(file: &str, content: &[u8]) -> PyResult<String> {
    flashlane_base::text::decode(file, content, "not-text").map_err(exception)
}

#[pyfunction]
pub fn parse_toml<'py>(py: Python<'py>, text: &str) -> PyResult<(Bound<'py, PyAny>, Offsets)> {
    let root = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        PyValueError::new_err((error.message().trim().to_owned(), offset))
    })?;
    let mut offsets = Vec::new();
    let values = to_python(py, &DeValue::Table(root.into_inner()), 0, &[], &mut offsets)?;
    Ok((values, offsets))
}

fn to_python<'py>(
    py: Python<'py>,
    value: &DeValue,
    offset: usize,
    path: &[String],
    offsets: &mut Offsets,
) -> PyResult<Bound<'py, PyAny>> {
    let below = |name: &str| [path, &[name.to_owned()]].concat();
    match value {
        DeValue::String(text) => {
            offsets.push((below(text), offset));
            text.as_ref().into_bound_py_any(py)
        }
        DeValue::Integer(number) => {
            (py.get_type::<PyInt>().call1((number.as_str(), number.radix())))
                .map_err(|_| PyValueError::new_err(("not a whole number", offset)))
        }
        DeValue::Float(number) => (py.get_type::<PyFloat>().call1((number.as_str(),)))
            .map_err(|_| PyValueError::new_err(("not a number", offset))),
        DeValue::Boolean(flag) => flag.into_bound_py_any(py),
        DeValue::Datetime(time) => time.to_string().into_bound_py_any(py),
        DeValue::Array(items) => (items.iter())
            .map(|item| to_python(py, item.get_ref(), item.span().start, path, offsets))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            let dict = PyDict::new(py);
            for (key, value) in entries {
                let path = below(key.get_ref());
                offsets.push((path.clone(), key.span().start));
                let value = to_python(py, value.get_ref(), value.span().start, &path, offsets)?;
                dict.set_item(key.get_ref().as_ref(), value)?;
            }
            Ok(dict.into_any())
        }
    }
}
