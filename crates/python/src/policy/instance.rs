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

/// A float holds every whole number up to here.
const MOST_MEMORY_BYTES: f64 = 1e15;

pub struct Instance {
    object: Py<PyAny>,
    pub name: String,
    peak_bytes: Option<u64>,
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
    /// `facts` are the attributes that its kind has beyond those of every policy.
    pub fn new(class: &Py<PyAny>, name: &str, setup: &PluginSetup<'_>, facts: Value) -> Instance {
        Python::attach(|py| {
            let create = || {
                let [parameters, facts] =
                    [json!(setup.parameters), facts].map(|it| to_python(py, &it));
                let arguments = (parameters?, facts?, setup.logical_pages, setup.seed);
                class.call_method1(py, "_create", arguments)
            };
            let object = create().unwrap_or_else(|it| raised(py, name, it));
            Instance { object, name: name.into(), peak_bytes: None }
        })
    }

    /// Whether the user's class has this optional method.
    pub fn defines(&self, method: &str) -> bool {
        self.ask(|it| it.call_method1("_defines", (method,))?.extract())
    }

    /// The controller's memory that the policy says it takes.
    pub fn memory_bytes(&self) -> Option<u64> {
        let now = self.defines("memory_bytes").then(|| {
            self.ask(|policy| {
                let answer = policy.call_method0("memory_bytes")?;
                match answer.extract::<f64>() {
                    Ok(bytes @ 0.0..MOST_MEMORY_BYTES) => Ok(bytes.ceil() as u64),
                    _ => self.refuse("memory_bytes", &answer, "a number of bytes, from 0 to 10^15"),
                }
            })
        });
        now.max(self.peak_bytes)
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
        Instance { object: self.ask(copy), name: self.name.clone(), peak_bytes: self.peak_bytes }
    }
}

impl Reporter for Instance {
    fn on_start(&mut self) {
        self.ask(|it| it.call_method0("on_start").map(drop));
    }

    fn note_peak_memory(&mut self) {
        self.peak_bytes = self.memory_bytes();
    }

    fn statistics(&mut self) -> (String, Value) {
        let text: String = self.ask(|it| it.call_method0("_statistics_as_json")?.extract());
        let mut figures: Value = serde_json::from_str(&text).unwrap_or_default();
        if let Some(bytes) = self.memory_bytes() {
            figures["memory_bytes"] = bytes.into();
        }
        (self.name.clone(), figures)
    }
}
