//! The engine's errors, warnings and notes, as the classes of `flashlane.diagnostics`.

use std::any::Any;
use std::io;
use std::path::Path;

use flashlane_base::{Diagnostic, Error, RemedyPart, Setting, printable};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("flashlane.diagnostics")?.getattr(name)
}

fn to_python<'py>(py: Python<'py>, diagnostic: &Diagnostic) -> PyResult<Bound<'py, PyAny>> {
    let Diagnostic { code, place, subject, problem, remedy } = diagnostic;
    let text = |words: &str| pyo3::types::PyString::new(py, &printable(words)).into_any();
    let setting = |it: &Setting| class(py, "Setting")?.call1((it.key, &it.value));
    let problem = match subject {
        Some(subject) => {
            PyTuple::new(py, [setting(subject)?, text(": "), text(problem)])?.into_any()
        }
        None => text(problem),
    };
    let mut arguments = vec![text(code), problem];
    for part in remedy {
        arguments.push(match part {
            RemedyPart::Words(words) => text(words),
            RemedyPart::Setting(it) => setting(it)?,
        });
    }
    let place = place.as_ref().map(|place| {
        let (unit, number) = place.position.unzip();
        class(py, "Place")?.call1((&place.file, unit, number))
    });
    let named = [("place", place.transpose()?)].into_py_dict(py)?;
    class(py, "Diagnostic")?.call(PyTuple::new(py, arguments)?, Some(&named))
}

/// Warnings or notes, as strings that keep their code, place and remedy.
pub fn diagnostics(py: Python<'_>, diagnostics: &[Diagnostic]) -> PyResult<Vec<Py<PyAny>>> {
    diagnostics.iter().map(|it| Ok(to_python(py, it)?.unbind())).collect()
}

/// The exception for an error. It needs the interpreter, so supervised work returns the error.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let (name, diagnostic) = match error.into() {
        Error::Input(diagnostic) => ("InputError", diagnostic),
        Error::Failed(diagnostic) => ("SimulationError", diagnostic),
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
    };
    Python::attach(|py| {
        let made = to_python(py, &diagnostic).and_then(|it| class(py, name)?.call1((it,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// An `OSError` with its `errno` and `filename`, which PyO3's own conversion leaves out.
pub fn os_error(error: io::Error, path: Option<&Path>) -> PyErr {
    let Some(number) = error.raw_os_error() else { return error.into() };
    Python::attach(|py| {
        match py.import("os").and_then(|os| os.call_method1("strerror", (number,))) {
            Ok(reason) => {
                let path = path.map(|path| path.as_os_str().to_owned());
                PyOSError::new_err((number, reason.unbind(), path))
            }
            Err(failure) => failure,
        }
    })
}

pub fn panic_error(payload: &(dyn Any + Send)) -> PyErr {
    // A Python policy ends a run by unwinding with a `PyErr` or an `Error`.
    if let Some(error) = payload.downcast_ref::<PyErr>() {
        return Python::attach(|py| error.clone_ref(py));
    }
    if let Some(error) = payload.downcast_ref::<Error>() {
        return exception(error.clone());
    }
    let detail = payload.downcast_ref::<String>().map(String::as_str);
    let detail = detail.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no detail");
    let problem = format!("the simulator stopped on a fault of its own ({detail})");
    let diagnostic = Diagnostic::new("panic", problem).remedy("please report it with the input");
    exception(Error::failed(diagnostic))
}

/// A panic reaches users as an exception. Python's development mode prints it too.
pub fn silence_panics(py: Python<'_>) -> PyResult<()> {
    if !py.import("sys")?.getattr("flags")?.getattr("dev_mode")?.is_truthy()? {
        std::panic::set_hook(Box::new(|_| {}));
    }
    Ok(())
}
