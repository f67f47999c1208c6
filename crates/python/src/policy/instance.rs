//! One run's object of a policy's class, and what becomes of its mistakes.

use std::panic::resume_unwind;

use flashlane_base::keys::excerpt;
use flashlane_base::{Diagnostic, Error};
use flashlane_policy::plugin::PluginSetup;
use flashlane_policy::report::{Reporter, fail};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::errors::exception;
use crate::json::to_python;

pub struct Instance {
    object: Py<PyAny>,
    pub name: String,
}

/// Ends the run with an error whose cause is the policy's exception. Ctrl-C stays what it is.
fn raised(py: Python<'_>, name: &str, cause: PyErr) -> ! {
    if !cause.is_instance_of::<PyException>(py) {
        resume_unwind(Box::new(cause));
    }
    let problem = format!("the policy {name} raised {cause}");
    let error = exception(Error::failed(Diagnostic::new("policy-raised", problem)));
    error.set_cause(py, Some(cause));
    resume_unwind(Box::new(error))
}

impl Instance {
    pub fn new(class: &Py<PyAny>, name: &str, setup: &PluginSetup<'_>) -> Instance {
        Python::attach(|py| {
            let made = to_python(py, &json!(setup.parameters)).and_then(|parameters| {
                class.call_method1(py, "_create", (parameters, setup.logical_pages, setup.seed))
            });
            Instance { object: made.unwrap_or_else(|it| raised(py, name, it)), name: name.into() }
        })
    }

    /// Runs some of the policy's code.
    #[inline]
    pub fn ask<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> T {
        Python::attach(|py| {
            work(self.object.bind(py)).unwrap_or_else(|it| raised(py, &self.name, it))
        })
    }

    #[cold]
    pub fn refuse(&self, method: &str, answer: &Bound<'_, PyAny>, wanted: &str) -> ! {
        let answer = answer.repr().map(|it| excerpt(&it.to_string())).unwrap_or_default();
        let problem = format!("the policy {} gave {answer} from {method}", self.name);
        fail(Error::failed(
            Diagnostic::new("bad-policy-answer", problem).remedy(format!("it must give {wanted}")),
        ))
    }

    /// An answer that has to be one of `count` things.
    #[inline]
    pub fn index(&self, method: &str, answer: &Bound<'_, PyAny>, thing: &str, count: u32) -> u32 {
        answer.extract().ok().filter(|&it| it < count).unwrap_or_else(|| {
            self.refuse(method, answer, &format!("{thing}: a whole number from 0 to {}", count - 1))
        })
    }
}

/// A fork gets state of its own.
impl Clone for Instance {
    fn clone(&self) -> Instance {
        let copy = |it: &Bound<'_, PyAny>| {
            Ok(it.py().import("copy")?.call_method1("deepcopy", (it,))?.unbind())
        };
        Instance { object: self.ask(copy), name: self.name.clone() }
    }
}

impl Reporter for Instance {
    fn on_start(&mut self) {
        self.ask(|it| it.call_method0("on_start").map(drop));
    }

    fn statistics(&mut self) -> (String, Value) {
        let text: String = self.ask(|it| it.call_method0("_statistics_as_json")?.extract());
        (self.name.clone(), serde_json::from_str(&text).unwrap_or_default())
    }
}
