//! The two ways in which Flashlane fails.

use std::any::Any;

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

create_exception!(flashlane, InputError, PyValueError, "A device, workload or option is wrong.");
create_exception!(flashlane, SimulationError, PyRuntimeError, "A simulation could not finish.");

pub fn input_error(error: impl ToString) -> PyErr {
    InputError::new_err(error.to_string())
}

pub fn workload_error(error: flashlane_workload::Error) -> PyErr {
    match error {
        flashlane_workload::Error::Input(message) => input_error(message),
        flashlane_workload::Error::Failed(why) => SimulationError::new_err(why.to_string()),
        flashlane_workload::Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

pub fn panic_error(payload: &(dyn Any + Send)) -> PyErr {
    let detail = payload.downcast_ref::<String>().map(String::as_str);
    let detail = detail.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no detail");
    SimulationError::new_err(format!(
        "the simulator stopped on a fault of its own ({detail}); please report it with the input"
    ))
}

/// A panic reaches users as an exception. Python's development mode prints it too.
pub fn silence_panics(py: Python<'_>) -> PyResult<()> {
    if !py.import("sys")?.getattr("flags")?.getattr("dev_mode")?.is_truthy()? {
        std::panic::set_hook(Box::new(|_| {}));
    }
    Ok(())
}
