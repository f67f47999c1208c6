//! Long work runs on a thread of its own, without the GIL, while the caller watches for Ctrl-C.
//! So even work that is blocked, as on a silent pipe, can be left at once.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use pyo3::ffi;
use pyo3::prelude::*;

use crate::errors::panic_error;

const POLL: Duration = Duration::from_millis(100);
/// How long stopped work gets to let go of its memory and files before it is left behind.
const GRACE: Duration = Duration::from_millis(300);
const STACK_BYTES: usize = 8 << 20;

/// A phase's name, the work done in it, and its total if known.
type Step = (&'static str, u64, Option<u64>);

/// The worker's line to its supervisor.
#[derive(Default)]
pub struct Watch {
    step: Mutex<Option<Step>>,
    stop: AtomicBool,
    /// The worker's identity, while it may be running a user's Python.
    python_thread: Mutex<Option<u64>>,
}

impl Watch {
    /// Notes how far the work is. False means stop.
    pub fn report(&self, phase: &'static str, done: u64, total: Option<u64>) -> bool {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner) = Some((phase, done, total));
        !self.stop.load(Ordering::Relaxed)
    }

    /// Runs work that calls Python, so that it can be stopped even in an endless loop there.
    pub fn in_python<T>(&self, work: impl FnOnce() -> T) -> T {
        let note = |it| *self.python_thread.lock().unwrap_or_else(PoisonError::into_inner) = it;
        note(
            Python::attach(|py| py.import("threading")?.call_method0("get_ident")?.extract()).ok(),
        );
        let ended = catch_unwind(AssertUnwindSafe(work));
        note(None);
        ended.unwrap_or_else(|payload| resume_unwind(payload))
    }

    fn interrupt_python(&self, _: Python<'_>) {
        if let Some(thread) = *self.python_thread.lock().unwrap_or_else(PoisonError::into_inner) {
            #[expect(unsafe_code, reason = "a C interface")]
            // SAFETY: the GIL is held, and the exception is one of the interpreter's own.
            let _ = unsafe {
                ffi::PyThreadState_SetAsyncExc(thread as _, ffi::PyExc_KeyboardInterrupt)
            };
        }
    }

    fn step(&self) -> Option<Step> {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `work`, calling `progress(phase, done, total)` ten times a second. An exception from that
/// or from a signal handler stops the work and is raised.
pub fn supervise<T: Send + 'static>(
    py: Python<'_>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Watch) -> T + Send + 'static,
) -> PyResult<T> {
    let watch = Arc::new(Watch::default());
    let (sender, results) = mpsc::channel();
    let workers_watch = Arc::clone(&watch);
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        // Nobody listens if the caller has left.
        let _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&workers_watch))));
    })?;
    py.detach(move || {
        loop {
            if let Ok(result) = results.recv_timeout(POLL) {
                // A thread that starts before this one has ended gets a heap of its own to hoard.
                let _ = worker.join();
                return result.map_err(|payload| panic_error(&*payload));
            }
            let polled = Python::attach(|py| {
                py.check_signals()?;
                match (&progress, watch.step()) {
                    (Some(progress), Some(step)) => progress.call1(py, step).map(drop),
                    _ => Ok(()),
                }
            });
            if let Err(error) = polled {
                watch.stop.store(true, Ordering::Relaxed);
                Python::attach(|py| watch.interrupt_python(py));
                let _ = results.recv_timeout(GRACE);
                return Err(error);
            }
        }
    })
}
