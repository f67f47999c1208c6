//! The line between a running server and the thread that watches it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flashlane_base::Diagnostic;
use serde::Serialize;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Status {
    pub capacity_bytes: u64,
    pub connections: usize,
    pub requests: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub late_share: Option<f64>,
}

#[derive(Default)]
pub struct Control {
    stop: AtomicBool,
    status: Mutex<Option<Status>>,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl Control {
    /// Asks the server to end, with its result.
    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// `None` while the drive is being prepared.
    pub fn status(&self) -> Option<Status> {
        *locked(&self.status)
    }

    pub(crate) fn publish(&self, status: Status) {
        *locked(&self.status) = Some(status);
    }

    /// Adds a warning that cannot wait for the result, unless there is one of its kind.
    pub fn warn(&self, warning: Diagnostic) {
        let mut warnings = locked(&self.warnings);
        if warnings.iter().all(|it| it.code != warning.code) {
            warnings.push(warning);
        }
    }

    /// Those warnings so far, in order.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        locked(&self.warnings).clone()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
